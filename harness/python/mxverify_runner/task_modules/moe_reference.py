"""The MoE task's baseline, which submissions fall back on."""

from typing import Any

import aiter
import torch
from aiter.fused_moe import fused_moe
from utils import make_match_reference


def ref_kernel(data: Any) -> torch.Tensor:
    x, *_, w13, w2, w13_scale, w2_scale, weights, ids, _config = data
    scales = {"w1_scale": w13_scale, "w2_scale": w2_scale}
    y: torch.Tensor = fused_moe(x, w13, w2, weights, ids, quant_type=aiter.QuantType.per_1x32, **scales)
    return y


check_implementation = make_match_reference(ref_kernel, rtol=0.05, atol=0.05)
