import mxverify
import numpy as np
import pytest
from mxverify._arrays import as_values

torch = pytest.importorskip("torch")


def test_tensors_come_back_as_tensors_in_the_leaderboards_types():
    torch.manual_seed(0)
    a = torch.randn(4, 128, dtype=torch.bfloat16, requires_grad=True)
    b_q, b_scale = mxverify.quantize(torch.randn(32, 128))
    expected = (mxverify.dequantize(*mxverify.quantize(a)) @ mxverify.dequantize(b_q, b_scale).T).bfloat16()

    b_q, b_scale = b_q.view(torch.float4_e2m1fn_x2), b_scale.view(torch.float8_e8m0fnu)
    assert torch.equal(mxverify.gemm(a, b_q, b_scale), expected)
    mxverify.assert_gemm_close(expected.T.contiguous().T, a, b_q, b_scale)
    with pytest.raises(AssertionError, match="constant-factor"):
        mxverify.assert_gemm_close(expected * 4, a, b_q, b_scale)


def test_a_tensor_is_not_copied():
    x = torch.ones(4, 64, dtype=torch.bfloat16)[1:]
    assert as_values(x, "x")[0].ctypes.data == x.data_ptr()


def test_a_lazily_negated_tensor_keeps_its_sign():
    x = torch.complex(torch.ones(1, 32), torch.ones(1, 32)).conj().imag
    assert np.all(mxverify.dequantize(*mxverify.quantize(x)).numpy() == -1)
