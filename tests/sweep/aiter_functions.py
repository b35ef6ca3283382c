"""Glue for aiter's Triton GEMMs and quantiser: `mxverify check aiter_functions.py::NAME --aiter CHECKOUT`."""

import torch
from aiter.ops.triton.gemm.basic.gemm_a8wfp4 import gemm_a8wfp4
from aiter.ops.triton.gemm.basic.gemm_a16wfp4 import gemm_a16wfp4
from aiter.ops.triton.gemm.basic.gemm_afp4wfp4 import gemm_afp4wfp4
from aiter.ops.triton.gemm.batched.batched_gemm_a16wfp4 import _get_config, batched_gemm_a16wfp4
from aiter.ops.triton.gemm.batched.batched_gemm_afp4wfp4 import batched_gemm_afp4wfp4
from aiter.ops.triton.quant import dynamic_mxfp4_quant


def afp4wfp4(a_q, b_q, a_scale, b_scale):
    return gemm_afp4wfp4(a_q, b_q, a_scale, b_scale)


def a16wfp4(a, b_q, b_scale):
    """Despite its name, the kernel quantises A to MXFP4."""
    return gemm_a16wfp4(a, b_q, b_scale)


def a8wfp4(a_q, a_scale, b_q, b_scale, c):
    """Its A is no MX format: each row has one float32 scale. That is an MX matrix only where K is 32."""
    gemm_a8wfp4(a_q.view(torch.float8_e4m3fn), b_q, c, a_scale.view(torch.float8_e8m0fnu).float(), b_scale)


def batched_afp4wfp4(batch, a_q, b_q, a_scale, b_scale, c):
    batched_gemm_afp4wfp4(a_q, b_q, a_scale, b_scale, y=c)


def batched_a16wfp4(batch, a, b_q, b_scale):
    return batched_gemm_a16wfp4(a, b_q, b_scale)


def batched_a16wfp4_split(batch, m, n, k, a, b_q, b_scale):
    return batched_gemm_a16wfp4(a, b_q, b_scale, config=_get_config(m, n, k // 2)[0] | {"NUM_KSPLIT": 2})


def quant(x):
    return dynamic_mxfp4_quant(x)
