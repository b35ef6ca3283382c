"""The input tuple of GPU MODE's amd-moe-mxfp4."""

import importlib
import inspect
import os
import re
import sys
from typing import ClassVar

import torch

from mxverify_torch import journal

from . import worker_library
from .settings import FILE
from .target import Message

_CODES = ("w13_q", "w2_q", "w13_shuffle", "w2_shuffle")
_SCALES = ("w13_scale", "w2_scale", "w13_scale_sh", "w2_scale_sh")


class MoeTask:
    export: ClassVar[Message] = {
        "symbol": "mxv_moe",
        "task": "amd-moe-mxfp4",
        "parameters": ["x", *_CODES[:2], *_SCALES[:2], *_CODES[2:], *_SCALES[2:], "topk_weights", "topk_ids"],
        # The task's own baseline rounds ties away, and adds its nine slots with bf16 atomics.
        "convention": "aiter_pre975",
        "bf16_partials": 9,
        "choices": {"shared-expert": "yes"},
    }
    dtypes: ClassVar[dict[str, torch.dtype]] = dict.fromkeys(_CODES, torch.float4_e2m1fn_x2) | dict.fromkeys(
        _SCALES, torch.float8_e8m0fnu
    )

    def __init__(self) -> None:
        self._data: tuple[object, ...] = ()
        self._compared: set[str] = set()

    @staticmethod
    def is_meant_by(source: bytes) -> bool:
        """Both tasks call their function custom_kernel, and the file must be told its task before it is imported."""
        return bool(re.search(rb"moe-mxfp4|topk_ids|topk_weights|total_top_k|d_expert|gate_up", source))

    def exported(self) -> Message:
        """Some of aiter's kernels leave x and h in bf16. An entry that picks them takes the reference along."""
        return (
            self.export | {"choices": self.export["choices"] | {"unquantized": "allowed"}}
            if _has_changed_aiter()
            else self.export
        )

    def data(self, sizes: dict[str, int], tensors: dict[str, torch.Tensor], changed: set[str]) -> tuple[object, ...]:
        for name in _CODES[2:]:
            vars(tensors[name])["is_shuffled"] = True
        operands = (
            tensors[name].flatten(0, 1) if name in _SCALES else tensors[name] for name in self.export["parameters"]
        )
        self._data = (
            *operands,
            config_of(sizes["m"], sizes["hidden"], sizes["inter"], sizes["experts"] - 1, sizes["top_k"] - 1),
        )
        return self._data

    def after_call(self, returned: object) -> None:
        """The leaderboard's reference is aiter's fused_moe, in the entry's process. An entry may have changed both."""
        data, self._data = self._data, ()
        if not _has_changed_aiter():
            return
        is_close = None
        if (config := repr(data[-1])) not in self._compared and isinstance(returned, torch.Tensor):
            self._compared.add(config)
            output = returned.float().clone()
            expected = importlib.import_module("reference").ref_kernel(data).float()
            is_close = output.shape == expected.shape and torch.allclose(output, expected, rtol=0.05, atol=0.05)
        journal.note(
            "It changes aiter's fused_moe, and so the leaderboard's reference, with which it was compared too."
        )
        worker_library.tell("is close", str(is_close))


def _has_changed_aiter() -> bool:
    module = sys.modules.get("aiter.fused_moe")
    functions = (inspect.unwrap(each) for each in vars(module).values() if callable(each)) if module else ()
    is_patched = any(getattr(each, "__module__", None) == "submission" for each in functions)
    sets_variable = any(name.startswith("AITER_") and name.encode() in FILE.read_bytes() for name in os.environ)
    return bool(module) and (is_patched or sets_variable)


def config_of(tokens: int, hidden: int, inter: int, routed: int, chosen: int, shared: int = 1) -> dict[str, int]:
    return {
        "d_hidden": hidden,
        "d_expert": inter,
        "d_hidden_pad": hidden,
        "d_expert_pad": inter,
        "n_routed_experts": routed,
        "n_shared_experts": shared,
        "n_experts_per_token": chosen,
        "total_top_k": chosen + shared,
        "bs": tokens,
    }
