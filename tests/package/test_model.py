import tracemalloc

import ml_dtypes
import mxverify
import numpy as np
import pytest

SHUFFLED = {"scale_layout": "aiter_e8m0_shuffle", "weight_layout": "aiter_weight_16x16"}


@pytest.fixture(scope="module")
def problem():
    return mxverify.generate_problem(19, 48, 448)


@pytest.fixture(scope="module")
def product(problem):
    """By NumPy. These sums are exact in float32."""
    a, b = mxverify.dequantize(problem.a_q, problem.a_scale), mxverify.dequantize(problem.b_q, problem.b_scale)
    return a @ b.T


def bf16(x):
    return x.astype(ml_dtypes.bfloat16)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16, np.float32])
def test_quantize_gives_the_codes_of_the_specification(dtype):
    x = np.zeros((2, 3, 32), dtype)
    x[1, 2, :4] = [12, -1, 5, 0.5]
    data, scale = mxverify.quantize(x)
    assert (data.shape, scale.shape) == ((2, 3, 16), (2, 3, 1))
    assert (list(data[1, 2, :2]), scale[1, 2, 0]) == ([0x97, 0x04], 128)
    assert list(mxverify.dequantize(data, scale)[1, 2, :4]) == [12, -1, 4, 0]
    assert list(mxverify.quantize(x, "aiter_pre975")[0][1, 2, :2]) == [0x97, 0x15]


def test_strided_and_misaligned_arrays_give_the_same_codes(problem):
    misaligned = np.frombuffer(b"\0" + problem.a.tobytes(), problem.a.dtype, offset=1).reshape(problem.a.shape)
    for a in (np.asfortranarray(problem.a), misaligned):
        assert np.array_equal(mxverify.quantize(a)[0], problem.a_q)


def test_neither_input_nor_output_is_copied():
    x = np.ones((1024, 1024), ml_dtypes.bfloat16)
    tracemalloc.start()
    mxverify.quantize(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 100


def test_a_layout_puts_bytes_where_its_formula_says():
    x = np.zeros((33, 14), np.uint8)
    x[17, 13] = 1
    shuffled = mxverify.to_layout(x, "aiter_e8m0_shuffle", pad_byte=0)
    assert shuffled.shape == (256, 16)
    assert list(np.flatnonzero(shuffled)) == [256 + 64 + 4 + 2 + 1]


@pytest.mark.parametrize("layout", mxverify.layouts())
@pytest.mark.parametrize("shape", [(64, 64), (2, 64, 64)])
def test_from_layout_undoes_to_layout(layout, shape):
    x = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert np.array_equal(mxverify.from_layout(mxverify.to_layout(x, layout), layout, shape), x)


def test_gemm_takes_every_form_of_its_inputs(problem, product):
    p = problem
    for c in (
        mxverify.gemm(p.a, p.b_q, p.b_scale),
        mxverify.gemm(p.a.astype(np.float32), p.b_q.reshape(48, 14, 16), p.b_scale),
        mxverify.gemm(p.a, p.b_shuffle, p.b_scale_sh, **SHUFFLED),
        mxverify.gemm(p.a_q, p.b_q, p.b_scale, a_scale=p.a_scale_sh, a_scale_layout=p.scale_layout),
    ):
        assert c.dtype == ml_dtypes.bfloat16
        assert np.array_equal(c, bf16(product))


def test_bounds_meet_only_where_sums_are_exact(problem):
    assert np.array_equal(*mxverify.gemm_bounds(problem.a, problem.b_q, problem.b_scale))
    lowest, highest = mxverify.gemm_bounds(problem.a, problem.b_q, problem.b_scale, bf16_partials=4)
    assert (lowest < highest).all()


@pytest.mark.parametrize("values", mxverify.value_classes())
def test_float32_sums_pass_on_every_kind_of_value(values):
    p = mxverify.generate_problem(5, 16, 128, values, seed=3)
    a, b = mxverify.dequantize(p.a_q, p.a_scale), mxverify.dequantize(p.b_q, p.b_scale)
    mxverify.assert_gemm_close(bf16(a @ b.T), p.a, p.b_q, p.b_scale)


def test_one_wrong_bit_fails(problem, product):
    c = bf16(product)
    c.view(np.uint16)[18, 47] ^= 1
    with pytest.raises(AssertionError, match=r"(?s)1 of 912 outputs.*C\[18, 47\]"):
        mxverify.assert_gemm_close(c, problem.a, problem.b_q, problem.b_scale)


def test_the_failure_message_is_the_diagnosis(problem, product):
    truncated = (product.view(np.uint32) >> 16).astype(np.uint16).view(ml_dtypes.bfloat16)
    with pytest.raises(AssertionError, match=r"(?s)output-truncated.*would have accepted"):
        mxverify.assert_gemm_close(truncated, problem.a, problem.b_shuffle, problem.b_scale_sh, **SHUFFLED)


def test_each_diagnosis_names_its_cause(problem, product):
    p = problem
    assert mxverify.diagnose_gemm(bf16(product), p.a, p.b_q, p.b_scale)
    away = mxverify.gemm(p.a, p.b_q, p.b_scale, convention="aiter_pre975")
    for diagnosis, cause in (
        (mxverify.diagnose_gemm(away, p.a, p.b_q, p.b_scale), "aiter_pre975"),
        (mxverify.diagnose_quant(p.a, *mxverify.quantize(p.a, "torchao_ceil")), "torchao_ceil"),
        (mxverify.diagnose_layout(p.b_scale, p.b_scale_sh), "aiter_e8m0_shuffle"),
    ):
        assert not diagnosis
        assert cause in diagnosis.matches
        assert diagnosis.cause in str(diagnosis)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p: mxverify.quantize(p.a.tolist()), TypeError, "not list"),
        (lambda p: mxverify.quantize(p.a.astype(np.float64)), mxverify.InputError, "float64"),
        (lambda p: mxverify.quantize(p.a.astype(np.float32).astype(">f4")), mxverify.InputError, "big-endian"),
        (lambda p: mxverify.quantize(p.a[:0]), mxverify.InputError, "no matrix"),
        (lambda p: mxverify.quantize(p.a[:, :40]), mxverify.InputError, "32"),
        (lambda p: mxverify.quantize(p.a, "aitre"), mxverify.InputError, "aitre.*aiter"),
        (lambda p: mxverify.dequantize(p.b_q, p.a_scale), mxverify.InputError, "scale"),
        (lambda p: mxverify.from_layout(p.b_scale, p.scale_layout, (48, 14)), mxverify.InputError, "bytes"),
        (lambda p: mxverify.gemm(p.a, p.b_q.T, p.b_scale), mxverify.InputError, "a row 224 bytes"),
        (lambda p: mxverify.gemm(p.a, p.b_q, p.b_scale.T), mxverify.InputError, r"must be \[48, 14\]"),
        (lambda p: mxverify.gemm(p.a, p.b_q, p.b_scale_sh), mxverify.InputError, "scale_layout"),
        (lambda p: mxverify.gemm(p.a, p.b_q, p.b_scale, layout="row_major"), TypeError, "'layout'"),
        (lambda p: mxverify.assert_gemm_close(p.a, p.a, p.b_q, p.b_scale), mxverify.InputError, "19"),
        (lambda p: mxverify.load_fixtures("no such folder"), mxverify.InputError, "no such folder"),
    ],
)
def test_bad_input_is_refused_by_name(problem, call, error, message):
    with pytest.raises(error, match=message):
        call(problem)
