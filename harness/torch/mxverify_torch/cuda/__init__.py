"""The "cuda" device on a torch that has none. A device tensor is a CPU tensor whose storage the emulator allocated."""
