"""Makes the emulator the GPU of torch, Triton, torch's C++ extensions and aiter."""

import functools
import importlib
from pathlib import Path
from types import ModuleType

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
        imports.after(package, functools.partial(_adapt, adapter))


def _adapt(adapter: str, package: ModuleType) -> None:
    try:
        importlib.import_module(adapter, __name__).install()
    except (ImportError, AttributeError) as error:
        from . import journal

        version = getattr(package, "__version__", "")
        raise journal.gap(f"mxverify cannot work with {package.__name__} {version}: {error}") from error
