"""Makes the emulator the GPU of torch, Triton, torch's C++ extensions and aiter."""

import importlib
from pathlib import Path

from . import imports

#: Each package, and the module of ours whose `install` adapts it.
_ADAPTERS = {
    "torch": ".cuda.api",
    "triton": ".triton_driver",
    "torch.utils.cpp_extension": ".extensions.loader",
}


def install(aiter: Path | None = None) -> None:
    """From here on, "cuda" is an emulated MI355X. `aiter` is a checkout to use in place of MXVERIFY_AITER_DIR.

    Nothing heavy is imported: each package is adapted when the program imports it.
    """
    from . import aiter_support, rocm, settings

    rocm.install()
    aiter_support.install(aiter or settings.aiter())
    for package, adapter in _ADAPTERS.items():
        imports.after(package, lambda _, name=adapter: importlib.import_module(name, __name__).install())  # type: ignore[misc]
