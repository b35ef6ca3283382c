"""Makes the emulator the GPU of torch, Triton, torch's C++ extensions and aiter."""

from pathlib import Path


def install(aiter: Path | None = None) -> None:
    """From here on, "cuda" is an emulated MI355X. `aiter` is a checkout to use in place of MXVERIFY_AITER_DIR."""
    from . import rocm, settings, triton_driver
    from .aiter_support import checkout, modelled
    from .cuda import api
    from .extensions import loader

    for part in (rocm, api, triton_driver, loader):
        part.install()
    checkout.install(folder) if (folder := aiter or settings.aiter()) else modelled.install()
