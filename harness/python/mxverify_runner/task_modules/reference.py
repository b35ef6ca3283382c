"""The task's input generator and baseline, which submissions use to warm up and to fall back on."""

import aiter
import torch
from aiter.ops.shuffle import shuffle_weight
from aiter.ops.triton.quant import dynamic_mxfp4_quant
from aiter.utility.fp4_utils import e8m0_shuffle
from task import input_t, output_t
from utils import make_match_reference


def _quant_mxfp4(x: torch.Tensor, shuffle: bool = True) -> tuple[torch.Tensor, torch.Tensor]:
    data, scale = dynamic_mxfp4_quant(x)
    return data.view(torch.float4_e2m1fn_x2), (e8m0_shuffle(scale) if shuffle else scale).view(torch.float8_e8m0fnu)


def generate_input(m: int, n: int, k: int, seed: int) -> input_t:
    generator = torch.Generator().manual_seed(seed)
    a, b = (torch.randn(rows, k, generator=generator).to("cuda", torch.bfloat16) for rows in (m, n))
    b_q, b_scale_sh = _quant_mxfp4(b)
    return a, b, b_q, shuffle_weight(b_q), b_scale_sh


def ref_kernel(data: input_t) -> output_t:
    a_q, a_scale_sh = _quant_mxfp4(data[0].contiguous())
    c: output_t = aiter.gemm_a4w4(a_q, data[3], a_scale_sh, data[4])
    return c


check_implementation = make_match_reference(ref_kernel, rtol=0.01, atol=0.01)
