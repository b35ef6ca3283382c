"""The input tuple of GPU MODE's amd-moe-mxfp4."""

import re
from typing import ClassVar

import torch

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

    @staticmethod
    def is_meant_by(source: bytes) -> bool:
        """Both tasks call their function custom_kernel, and the file must be told its task before it is imported."""
        return bool(re.search(rb"moe-mxfp4|topk_ids|topk_weights|total_top_k|d_expert|gate_up", source))

    def data(self, sizes: dict[str, int], tensors: dict[str, torch.Tensor], changed: set[str]) -> tuple[object, ...]:
        for name in _CODES[2:]:
            vars(tensors[name])["is_shuffled"] = True
        operands = (
            tensors[name].flatten(0, 1) if name in _SCALES else tensors[name] for name in self.export["parameters"]
        )
        return (
            *operands,
            config_of(sizes["m"], sizes["hidden"], sizes["inter"], sizes["experts"] - 1, sizes["top_k"] - 1),
        )

    def after_call(self) -> None:
        """The checker guards all its inputs."""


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
