"""Imports a submission and calls its custom_kernel."""

import ast
import importlib
import sys
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import triton

import mxverify_torch
from mxverify_torch import journal, settings
from mxverify_torch.aiter_support import modelled
from mxverify_torch.cuda import memory
from mxverify_torch.journal import Event

from . import handlers, scratch
from .blame import Blame, MissingPackages
from .inputs import Inputs
from .settings import SCRATCH, SUBMISSION
from .worker_library import Buffer


class Submission:
    def __init__(self) -> None:
        self.inputs = Inputs()
        self._module = types.ModuleType("submission")
        self._blame = Blame()
        #: Keeps the last output alive while the checker reads it.
        self._result: torch.Tensor | None = None

    def load(self) -> bool:
        _install_stand_ins()
        if not self._attempt(self._import, importing=True):
            return False
        if not callable(getattr(self._module, "custom_kernel", None)):
            journal.gap("The file defines no custom_kernel(data).")
            return False
        return True

    def call(self, buffers: Sequence[Buffer], m: int, n: int, k: int) -> int | None:
        """The address of the output, or None if the journal says why there is none."""
        self._result = None
        data = self.inputs.tuple_of(buffers, m, n, k)
        returned: list[Any] = []
        if not self._attempt(lambda: returned.append(self._module.custom_kernel(data)), importing=False):
            return None
        if self.inputs.discard_b_if_changed():
            journal.add(Event("error", "custom_kernel changed B, which is an input.", "input-modified", "B"))
        if fault := _fault_of(returned[0], m, n):
            journal.add(Event("error", f"custom_kernel returned {fault}.", "mismatch", "what is returned"))
            return None
        result: torch.Tensor = returned[0].contiguous()
        self._result = result
        return result.data_ptr()

    def _attempt(self, action: Callable[[], None], importing: bool) -> bool:
        error = None
        try:
            if not self._blame.is_stuck():
                action()
        except BaseException as raised:
            error = raised
        sys.stdout.flush()
        return self._blame.settle(error, importing)

    def _import(self) -> None:
        source = SUBMISSION.read_bytes()
        if not settings.aiter() and scratch.RUNNER_AITER.encode() in source:
            raise modelled.needs_checkout(f"files in {scratch.RUNNER_AITER}")
        # What an entry writes beside itself lands in the scratch folder, while tracebacks name the real file.
        copy = SCRATCH / "submission.py"
        copy.write_bytes(source)
        self._module.__file__ = str(copy)
        sys.modules["submission"] = self._module
        sys.argv = [str(copy)]
        tree = ast.parse(source, SUBMISSION)
        handlers.observe(tree, vars(self._module), self._blame.caught)
        exec(compile(tree, SUBMISSION, "exec", dont_inherit=True), vars(self._module))
        for name in _unused_kernels(tree):
            journal.note(f"The Triton kernel {name} is defined but never used, so it never runs.")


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


def _fault_of(result: Any, m: int, n: int) -> str | None:
    if not isinstance(result, torch.Tensor):
        return f"{type(result).__name__}, not a tensor"
    if result.shape != (m, n):
        return f"a tensor of shape {list(result.shape)}, not {[m, n]}"
    if result.dtype != torch.bfloat16:
        return f"a tensor of {result.dtype}, not torch.bfloat16"
    return None if memory.is_on_device(result) else "a tensor on the CPU"


def _unused_kernels(tree: ast.Module) -> list[str]:
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return [
        node.name
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
        and node.name not in used
        and any(ast.unparse(decorator).split("(")[0].endswith("jit") for decorator in node.decorator_list)
    ]
