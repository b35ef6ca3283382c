"""Starts the worker for one Python file."""

import gc
import os
import sys


def _import_libraries() -> None:
    """What every file needs. None of these may act on the working folder, or on a variable of the one check."""
    import contextlib
    import importlib

    for name in ("mxverify_torch.hip", "torch", "triton"):
        importlib.import_module(name)
    ours = ("cuda.api", "triton_driver", "aiter_support.modelled", "extensions.loader")
    # Triton imports Gluon at the first launch. Whoever needs one that fails will meet the error again.
    for name in (*(f"mxverify_torch.{each}" for each in ours), "triton.experimental.gluon"):
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    gc.freeze()


def _main() -> None:
    # Importing torch makes many objects that live for good. Looking for garbage among them is time lost.
    gc.disable()
    # A file in the working folder must not be taken for a library, least of all by the server.
    searches_folder = not getattr(sys.flags, "safe_path", False)
    if searches_folder:
        del sys.path[0]
    import faulthandler

    from . import fork_server

    faulthandler.enable(all_threads=False)
    import_error = fork_server.start(_import_libraries)
    from .worker import Worker

    if searches_folder:
        sys.path.insert(0, os.getcwd())
    gc.enable()
    Worker(import_error).serve()


if __name__ == "__main__":
    _main()
