"""FILE.py::FUNCTION, on the kernels that `mxverify new` writes."""

import shlex

import pytest

WEIGHT_ONLY = ("--a-format", "bf16")
MIXED = ("--a-format", "mxfp8_e4m3", "--output-type", "f32")


def new_kernel(mxverify, formats):
    return shlex.split(mxverify("new", "gemm.py", *formats).stdout.split("mxverify check ")[1])


@pytest.mark.parametrize("formats", [WEIGHT_ONLY, MIXED], ids=["weight-only", "mixed"])
def test_a_starting_kernel_passes_without_a_word(mxverify, formats):
    result = mxverify("check", *new_kernel(mxverify, formats), "--shape", "17x32x192", "--strict")
    assert result.returncode == 0, result.stdout


def test_a_function_imports_its_neighbours_and_its_failure_replays(mxverify, tmp_path):
    target, *flags = new_kernel(mxverify, WEIGHT_ONLY)
    (tmp_path / "glue.py").write_text(
        f"from gemm import {target.split('::')[1]} as inner\n"
        "def outer(b_scale, b_q, a):\n"
        "    return inner(a, b_q, b_scale.roll(1, 1))\n"
    )
    result = mxverify("check", "glue.py::outer", *flags, "--shape", "2x16x128", "--values", "normal", "--out", "cases")
    assert result.returncode == 1, result.stdout
    assert mxverify("replay", next((tmp_path / "cases").iterdir())).returncode == 1


def test_a_parameter_with_no_known_name_is_bad_usage(mxverify, tmp_path):
    (tmp_path / "glue.py").write_text("def outer(a, weights, b_scale): ...\n")
    result = mxverify("check", "glue.py::outer")
    assert result.returncode == 2
    assert "weights" in result.stdout
    assert "b_scale_sh" in result.stdout


def test_hip_that_our_headers_cannot_build_gets_a_second_try(mxverify, tmp_path):
    mxverify("new", "kernel.hip")
    kernel = tmp_path / "kernel.hip"
    kernel.write_text(kernel.read_text().replace("(sums[i])", "(sums[i] * j0f(k / 1e9f))"))
    result = mxverify("check", "kernel.hip", "--shape", "2x16x64", "--values", "normal")
    assert result.returncode == 0, result.stdout
    assert "compact HIP headers lack" in " ".join(result.stdout.split())
