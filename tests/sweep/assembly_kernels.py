"""Runs aiter's assembly kernels that use rare instructions, and its HIP quantiser, against plain torch.

It needs `mxverify run --aiter DIR pytest`, with a checkout as recent as e4048607a5.
"""

import aiter
import pytest
import torch
from aiter import dtypes
from aiter.ops import mha_v4
from aiter.ops.shuffle import shuffle_weight
from aiter.ops.triton.quant import dynamic_mxfp4_quant
from aiter.utility import fp4_utils

torch.set_default_device("cuda")


def relative_error(actual, expected):
    return ((actual.float() - expected).norm() / expected.norm()).item()


def test_scalar_stores_and_atomics_in_split_k_gemm():
    """Small integers make every partial sum exact. The second call needs the counters that the first has reset."""
    a, b = (torch.randint(-1, 2, (rows, 512)).bfloat16() for rows in (32, 128))
    for _ in range(2):
        out = torch.empty(32, 128, dtype=torch.bfloat16)
        aiter.gemm_a16w16_asm(a, b, out, splitK=2, kernelName="_ZN5aiter39bf16gemm_fp32bf16_tn_32x64_splitk_cleanE")
        assert torch.equal(out.float(), a.float() @ b.float().T)


@pytest.mark.parametrize(("format_", "tolerance"), [("FP8", 0.08), ("MXFP4", 0.25)])
def test_sparse_mfma_and_byte_conversion_in_attention(format_, tolerance):
    """The tolerance is that of the quantisation. Only the MXFP4 kernel uses v_cvt_pk_u8_f32.

    There is one tile of keys. With more, the kernels refill V in LDS while other waves may still read it.
    """
    q, k, v = (torch.randn(1, length, 1, 128).bfloat16() for length in (256, 128, 128))
    chosen = mha_v4.native_fp8_format() if format_ == "FP8" else mha_v4.AttentionFormat.MXFP4
    out = mha_v4.mha_v4(q, k, v, chosen, chosen, mha_v4.native_fp8_format())
    q, k, v = (each[0, :, 0].float() for each in (q, k, v))
    error = relative_error(out[0, :, 0], (q @ k.T / 128**0.5).softmax(-1) @ v)
    print(f"relative error {error:.4f}")
    assert error < tolerance


def quantised(x):
    codes, scales = dynamic_mxfp4_quant(x.bfloat16())
    values = fp4_utils.mxfp4_to_f32(codes) * fp4_utils.e8m0_to_f32(scales).repeat_interleave(32, dim=1)
    return codes, scales.contiguous(), values


def test_vskip_in_fused_moe():
    """The kernel that skips stores for the padding of a block of tokens must agree with its twin that masks them."""
    tokens, hidden, inter = 5, 1024, 256
    (x, x_scale, x_values), (w1, w1_scale, w1_values), (w2, w2_scale, w2_values) = (
        quantised(torch.randn(rows, columns) / 8)
        for rows, columns in ((tokens, hidden), (2 * inter, hidden), (hidden, inter))
    )
    # One expert, and one block of 32 slots. A slot's top byte is its rank among the token's experts.
    slots = torch.tensor([*range(tokens), *[1 << 24 | tokens] * (32 - tokens)], dtype=torch.int32)
    weights = (slots < tokens).float()
    counts = torch.tensor([32, tokens], dtype=torch.int32)
    sorted_scale = torch.zeros(32, hidden // 32, dtype=torch.uint8)
    sorted_scale[:tokens] = x_scale
    packed = [shuffle_weight(w[None], (16, 16)).view(dtypes.fp4x2) for w in (w1, w2)]
    scales = [fp4_utils.e8m0_shuffle(each).view(dtypes.fp8_e8m0) for each in (sorted_scale, w1_scale, w2_scale)]

    outputs = []
    for variant in ("vs", "novs"):
        name = f"fmoe_bf16_pertokenMXfp4_g1u1_{variant}_silu_2tg_32x256"
        outputs.append(out := torch.zeros(tokens, hidden, dtype=torch.bfloat16))
        routing = (slots, weights, torch.zeros(1, dtype=torch.int32), counts, 1)
        scale_rows = (scales[0], scales[1].view(1, -1), scales[2].view(1, -1))
        aiter.fmoe_g1u1(out, x.view(dtypes.fp4x2), *packed, *routing, *scale_rows, f"_ZN5aiter{len(name)}{name}E")
    gate, up = (x_values @ w1_values.T).chunk(2, dim=1)
    error = relative_error(outputs[0], quantised(torch.nn.functional.silu(gate) * up)[2] @ w2_values.T)
    print(f"relative error {error:.4f}")
    assert torch.equal(*outputs) and error < 0.15


def test_hip_quantiser_built_from_source():
    """Halves of at most 2 are exact in FP4 under any rule for the scale."""
    x = torch.randint(-4, 5, (8, 256)).bfloat16() / 2
    codes, scales = aiter.get_hip_quant(aiter.QuantType.per_1x32)(x, quant_dtype=dtypes.fp4x2)
    assert torch.equal(
        fp4_utils.mxfp4_to_f32(codes) * fp4_utils.e8m0_to_f32(scales).repeat_interleave(32, dim=1), x.float()
    )
