"""`mxverify run` puts this folder on PYTHONPATH, so that every Python that the program starts has the emulator."""

import contextlib
import importlib
import os
import sys

_folder = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _folder]
# The environment may have a module of this name too, which this one hides.
_this = sys.modules.pop(__name__)
with contextlib.suppress(ModuleNotFoundError):
    importlib.import_module(__name__)
sys.modules.setdefault(__name__, _this)

# If the program starts `mxverify check`, that has its own way in.
if importlib.import_module("mxverify_torch.settings").report_dir():
    importlib.import_module("mxverify_torch").install()
