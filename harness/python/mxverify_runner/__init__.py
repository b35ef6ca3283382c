"""The worker process of `mxverify check submission.py`: runs a leaderboard entry with its kernels on the emulator."""
