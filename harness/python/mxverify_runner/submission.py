"""Imports a submission and calls its custom_kernel."""

import ast
import importlib.abc
import importlib.machinery
import importlib.util
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import triton

import mxverify_torch
from mxverify_torch import journal, settings
from mxverify_torch.aiter_support import modelled

from . import handlers, scratch
from .blame import MissingPackages
from .gemm_task import GemmTask
from .moe_task import MoeTask
from .settings import FILE, SCRATCH
from .target import Message, Target


class Submission(Target):
    name = "custom_kernel"

    def __init__(self) -> None:
        super().__init__()
        self._module = types.ModuleType("submission")
        self._task = MoeTask() if MoeTask.is_meant_by(FILE.read_bytes()) else GemmTask(self.tensors)

    def load(self) -> Message | None:
        _install_stand_ins()
        if isinstance(self._task, MoeTask):
            sys.meta_path.insert(0, _MoeReference())
        if not self.attempt(self._import, importing=True):
            return None
        if not callable(getattr(self._module, "custom_kernel", None)):
            journal.gap("The file defines no custom_kernel(data). FILE::FUNCTION checks any other function.")
            return None
        return self._task.exported()

    def dtype_of(self, buffer: Message) -> torch.dtype:
        return self._task.dtypes.get(buffer["name"]) or super().dtype_of(buffer)

    def prepare(self, request: Message, tensors: dict[str, torch.Tensor], changed: set[str]) -> Callable[[], Any]:
        data = self._task.data(request["sizes"], tensors, changed)
        return lambda: self._module.custom_kernel(data)

    def after_call(self, returned: Any) -> None:
        self._task.after_call(returned)

    def _import(self) -> None:
        source = FILE.read_bytes()
        if not settings.aiter() and scratch.RUNNER_AITER.encode() in source:
            raise modelled.needs_checkout(f"files in {scratch.RUNNER_AITER}")
        # What an entry writes beside itself lands in the scratch folder, while tracebacks name the real file.
        copy = SCRATCH / "submission.py"
        copy.write_bytes(source)
        self._module.__file__ = str(copy)
        sys.modules["submission"] = self._module
        sys.argv = [str(copy)]
        tree = ast.parse(source, FILE)
        handlers.observe(tree, vars(self._module), self._blame.caught)
        exec(compile(tree, FILE, "exec", dont_inherit=True), vars(self._module))
        for name in _unused_kernels(tree):
            journal.note(f"The Triton kernel {name} is defined but never used, so it never runs.")


class _MoeReference(importlib.abc.MetaPathFinder):
    """Each task has a module called `reference`."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        file = Path(__file__).parent / "task_modules/moe_reference.py"
        return importlib.util.spec_from_file_location(name, file) if name == "reference" else None


def _install_stand_ins() -> None:
    aiter = settings.aiter()
    mxverify_torch.install(aiter and scratch.copy_aiter(aiter))
    sys.meta_path.append(MissingPackages())
    sys.path.insert(0, str(Path(__file__).parent / "task_modules"))
    # As on the leaderboard, it is there before aiter can put its own `utils` ahead on the path.
    importlib.import_module("utils")
    scratch.redirect_runner_paths()
    installed = [Path(package.__path__[0]).parent for package in (torch, triton)]
    scratch.protect([*installed, settings.SHARE_DIR, *([aiter] if aiter else [])])


def _unused_kernels(tree: ast.Module) -> list[str]:
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return [
        node.name
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
        and node.name not in used
        and any(ast.unparse(decorator).split("(")[0].endswith("jit") for decorator in node.decorator_list)
    ]
