"""What the checker tells the worker, beyond the settings of mxverify_torch."""

import os
from pathlib import Path

SUBMISSION = Path(os.environ["MXVERIFY_RUNNER_SUBMISSION"])
SCRATCH = Path.cwd()
os.environ["MXVERIFY_SCRATCH_DIR"] = str(SCRATCH)
