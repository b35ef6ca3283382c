"""Calls a function of the user's own, in a file that imports its neighbours as it would under `python`."""

import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

import torch

import mxverify_torch
from mxverify_torch import settings

from .settings import FILE, FUNCTION
from .target import Message, Target
from .worker_library import BadInput

# The values of `protocol::Argument::Kind`.
_BUFFER, _INTEGER, _STREAM = 0, 1, 2


class Function(Target):
    name = FUNCTION
    _function: Callable[..., Any]
    _required: list[inspect.Parameter]

    def load(self) -> Message | None:
        os.environ.setdefault("TRITON_CACHE_DIR", str(settings.cache() / "triton" / "functions"))
        sys.path[0] = str(FILE.parent)
        mxverify_torch.install(settings.aiter())
        sys.argv = [str(FILE)]
        specification = importlib.util.spec_from_file_location(FILE.stem, FILE)
        assert specification and specification.loader
        loader, module = specification.loader, importlib.util.module_from_spec(specification)
        sys.modules.setdefault(FILE.stem, module)
        if not self.attempt(lambda: loader.exec_module(module), importing=True):
            return None
        found: Any = module
        for part in FUNCTION.split("."):
            found = getattr(found, part, None)
        if not callable(found) or hasattr(found, "warmup"):
            own = [name for name, value in vars(module).items() if inspect.isfunction(value)]
            what = "is a kernel, so name the function that launches it" if found else f"is not in {FILE.name}"
            raise BadInput(f"{FUNCTION} {what}. The file's functions are: {', '.join(own) or 'none'}")
        self._function = found
        parameters = inspect.signature(found).parameters.values()
        # As with pytest's fixtures, a parameter that has a default keeps it.
        self._required = [
            each
            for each in parameters
            if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        takes_any_number = any(each.kind == each.VAR_POSITIONAL for each in parameters)
        return {
            "symbol": FUNCTION,
            "parameters": [each.name.lower() for each in self._required],
            "most_parameters": 1 << 16 if takes_any_number else len(parameters),
        }

    def prepare(self, request: Message, tensors: dict[str, torch.Tensor], changed: set[str]) -> Callable[[], Any]:
        def value_of(argument: Message) -> Any:
            if argument["kind"] == _BUFFER:
                return tensors[argument["name"]]
            if argument["kind"] == _STREAM:
                return torch.cuda.current_stream()
            return argument["value"] if argument["kind"] == _INTEGER else None

        values = [value_of(argument) for argument in request["arguments"]]
        keywords = {each.name: values.pop() for each in reversed(self._required) if each.kind == each.KEYWORD_ONLY}
        return lambda: self._function(*values, **keywords)
