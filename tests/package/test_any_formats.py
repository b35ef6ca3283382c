import ml_dtypes
import mxverify
import numpy as np
import pytest

OUTPUTS = {"bf16": ml_dtypes.bfloat16, "f16": np.float16, "f32": np.float32}


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("b_format", mxverify.formats())
@pytest.mark.parametrize("a_format", [*mxverify.formats(), "bf16", "f16"])
def test_float32_matmul_passes_and_one_wrong_bit_fails(a_format, b_format, output):
    p = mxverify.exact_operands(4, 16, 128, a_format=a_format, b_format=b_format, output_type=output)
    form = {"a_format": a_format, "b_format": b_format, "bias": p.bias}
    if p.a_q is None:
        a, values = p.a, p.a.astype(np.float32)
    else:
        a, values = p.a_q, mxverify.dequantize(p.a_q, p.a_scale, format=a_format)
        form["a_scale"] = p.a_scale
    sums = values @ mxverify.dequantize(p.b_q, p.b_scale, format=b_format).T + p.bias.astype(np.float32)
    c = sums.astype(OUTPUTS[output])
    mxverify.assert_gemm_close(c, a, p.b_q, p.b_scale, **form)
    assert np.array_equal(mxverify.gemm(a, p.b_q, p.b_scale, output_type=output, **form), c)
    c[3:, 15:].view(np.uint8)[0, 0] ^= 1
    with pytest.raises(AssertionError, match=r"C\[3, 15\]"):
        mxverify.assert_gemm_close(c, a, p.b_q, p.b_scale, **form)


def test_a_kernel_may_quantise_a_itself():
    form = {"a_format": "mxfp8_e4m3", "convention": "torchao_floor"}
    p = mxverify.exact_operands(8, 16, 256, **form)
    mxverify.assert_gemm_close(
        mxverify.gemm(p.a_q, p.b_q, p.b_scale, a_scale=p.a_scale, **form), p.a, p.b_q, p.b_scale, **form
    )
    wrong = mxverify.gemm(p.a, p.b_q, p.b_scale, a_format="mxfp8_e4m3", convention="ocp_microxcaling_nearest")
    with pytest.raises(AssertionError, match="ties rounded away"):
        mxverify.assert_gemm_close(wrong, p.a, p.b_q, p.b_scale, **form)


def test_a_batch_is_judged_one_by_one():
    random = np.random.default_rng(0)
    a = random.standard_normal((3, 4, 64), np.float32)
    b_q, b_scale = mxverify.quantize(random.standard_normal((3, 16, 64), np.float32))
    c = np.stack([mxverify.gemm(*operands) for operands in zip(a, b_q, b_scale, strict=True)])
    mxverify.assert_gemm_close(c, a, b_q, b_scale)
    c[2] = c[1]
    with pytest.raises(AssertionError, match="In batch 2"):
        mxverify.assert_gemm_close(c, a, b_q, b_scale)


def test_the_type_of_the_codes_names_their_format():
    x = np.random.default_rng(0).standard_normal((8, 64), np.float32)
    data, scale = mxverify.quantize(x, format="mxfp8_e5m2")
    typed = data.view(ml_dtypes.float8_e5m2)
    assert mxverify.diagnose_quant(x, typed, scale)
    with pytest.raises(mxverify.InputError, match="not mxfp8_e4m3"):
        mxverify.dequantize(typed, scale, format="mxfp8_e4m3")


def test_nvfp4_is_refused_by_name():
    x = np.ones((4, 64), np.float32)
    data, scale = mxverify.quantize(x)
    for call in (
        lambda: mxverify.quantize(x, format="nvfp4"),
        lambda: mxverify.gemm(x, data, np.repeat(scale, 2, axis=1)),
        lambda: mxverify.dequantize(data, scale.view(ml_dtypes.float8_e4m3fn)),
    ):
        with pytest.raises(mxverify.InputError, match="NVFP4"):
            call()
