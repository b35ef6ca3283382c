"""ROCm/aiter: the real package if there is one, and otherwise its common calls, modelled."""

import importlib
import importlib.abc
import logging
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from .. import imports, settings

COMMIT = "f3be04a12a"
HOW_TO_GET = (
    f"Get aiter with `git clone https://github.com/ROCm/aiter && git -C aiter checkout {COMMIT}`, "
    "and pass `--aiter aiter`."
)


def install(checkout: Path | None) -> None:
    os.environ.update(GPU_ARCHS="gfx950", CU_NUM="256", AITER_REBUILD="0")
    os.environ.setdefault("AITER_JIT_DIR", str(settings.scratch() / "aiter"))
    if checkout:
        sys.path.insert(0, str(checkout))
        os.environ["AITER_META_DIR"] = str(checkout)
    else:
        sys.meta_path.append(_ModelledPackage())
    if not settings.report_dir():
        # aiter sets up its logger unless that has a handler, and for this alone imports torch's compiler.
        logging.getLogger("aiter").addHandler(logging.StreamHandler())
    imports.after("aiter.jit.core", lambda core: importlib.import_module(".checkout", __name__).adapt(core))


def is_real() -> bool:
    return bool(getattr(sys.modules.get("aiter"), "__file__", None))


class _ModelledPackage(importlib.abc.MetaPathFinder):
    """As a late finder, it is asked only if aiter is not installed."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "aiter" or is_real():
            return None
        from . import modelled

        return modelled.spec_of(name)
