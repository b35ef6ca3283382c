"""Triton kernels, and the faults of the Python around them."""

import pytest

STALE_CACHE = """
scales = {}

def custom_kernel(data):
    a, b, b_q, _, b_scale_sh = data
    key = KEY
    if key not in scales:
        scales[key] = (data, unshuffled(b_scale_sh, *b.shape))
    return multiply(a, b_q, scales[key][1])
"""

FALLS_BACK = """
fallback = custom_kernel
try:
    int("warm-up")
except:
    pass

def custom_kernel(data):
    try:
        {}["planned"]
    except KeyError:
        pass
    try:
        return gemm[(1,)](data[0])
    except Exception:
        return fallback(data)
"""

AUTOTUNED = {
    "@triton.jit": '@triton.autotune([triton.Config({"TILE_N": n}) for n in (16, 32, 64)], key=["n"])\n@triton.jit',
    ", TILE_N=32)": ")",
}


def test_right_kernel_passes_and_the_report_says_what_ran(check, source):
    outcome = check(source("triton_gemm", append="\n@triton.jit\ndef forgotten(x):\n    pass\n"))
    assert (outcome.exit_code, outcome.target["findings"]) == (0, [])
    assert outcome.target["kernels"] == ["gemm"]
    assert "aiter.dynamic_mxfp4_quant" in outcome.text
    assert "forgotten is defined but never used" in outcome.text


def test_store_past_a_tensor_names_the_line_and_replays(check, source, mxverify):
    text = source("triton_gemm", {", mask=rows[:, None] < m": ""})
    line = text[: text.index("tl.store")].count("\n") + 1
    outcome = check(text)
    assert (outcome.exit_code, outcome.kinds("error")) == (1, {"out-of-bounds"})
    assert f"submission.py:{line}" in outcome.message("out-of-bounds")
    assert "bfloat16 tensor [4, 64]" in outcome.message("out-of-bounds")
    assert mxverify("replay", outcome.findings("error")[0]["replay"]).returncode == 1


def test_fresh_memory_is_poisoned(check, source):
    outcome = check(source("triton_gemm", {"mask=rows[:, None] < m": "mask=rows[:, None] < m - 1"}))
    assert outcome.exit_code == 1
    assert "unwritten-output" in outcome.kinds("error")


@pytest.mark.parametrize("key", ["b_scale_sh.data_ptr()", "id(b_scale_sh)"])
def test_copy_kept_by_a_bare_address_is_stale(check, source, key):
    outcome = check(source("triton_gemm", append=STALE_CACHE.replace("KEY", key).replace("= (data,", "= (None,")))
    assert (outcome.exit_code, outcome.kinds("error")) == (1, {"stale-state"})


def test_copy_that_holds_its_key_alive_draws_a_warning(check, source):
    outcome = check(source("triton_gemm", append=STALE_CACHE.replace("KEY", "b_scale_sh.data_ptr()")))
    assert (outcome.exit_code, outcome.kinds("warning")) == (0, {"stale-state"})


def test_copy_kept_by_identity_and_version_is_not_stale(check, source):
    outcome = check(source("triton_gemm", append=STALE_CACHE.replace("KEY", "id(b_scale_sh), b_scale_sh._version")))
    assert (outcome.exit_code, outcome.target["findings"]) == (0, [])


def test_autotuned_kernel_passes(check, source):
    outcome = check(source("triton_gemm", AUTOTUNED))
    assert outcome.exit_code == 0
    assert "ran 3 configurations" in outcome.text


def test_one_wrong_configuration_of_an_autotuner_fails(check, source):
    outcome = check(source("triton_gemm", AUTOTUNED | {"range(k // 64)": "range(k // 64 - (TILE_N == 32))"}))
    assert (outcome.exit_code, outcome.kinds("error")) == (1, {"mismatch"})
    assert "TILE_N: 32" in outcome.text


def test_compile_error_fails_the_shape(check, source):
    outcome = check(source("triton_gemm", {"tl.bfloat16)": "tl.no_such_type)"}))
    assert (outcome.exit_code, outcome.kinds("error")) == (1, {"build-failed"})
    assert "no_such_type" in outcome.message("build-failed")


def test_swallowed_exception_is_reported(check, source):
    text = source("triton_gemm", append=FALLS_BACK)
    line = text[: text.index("gemm[(1,)]")].count("\n") + 1
    outcome = check(text)
    assert (outcome.exit_code, outcome.kinds("warning")) == (0, {"crash"})
    assert "TypeError" in outcome.message("crash") and f"submission.py:{line}" in outcome.message("crash")
    assert "On import: It caught ValueError" in outcome.text and "KeyError" not in outcome.text
