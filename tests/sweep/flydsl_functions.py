"""Glue for FlyDSL's MXFP4 GEMM. With a checkout of ROCm/FlyDSL on PYTHONPATH:

mxverify check flydsl_functions.py::preshuffle --multiple-of m=32,n=128,k=256
"""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch
from kernels.gemm.mxfp4_preshuffle import launch_gemm


def preshuffle(c, a_q, b_shuffle, a_scale_sh, b_scale_sh, m, n, k):
    pointers = [flyc.from_c_void_p(fx.Uint8, each.data_ptr()) for each in (c, a_q, b_shuffle, a_scale_sh, b_scale_sh)]
    launch_gemm(*pointers, m, n, torch.cuda.current_stream(), n, k, 32, 128, 256, "fp4", "bf16", "fp4", 1, *[-1] * 6, 0)
