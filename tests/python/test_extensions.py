"""HIP from load_inline, hipRTC and hipcc, and who is blamed when it does not build."""

import re
import uuid
from pathlib import Path

SWALLOWED = """
import subprocess
from pathlib import Path
from torch.utils.cpp_extension import load_inline

KERNEL = '''
__global__ void broken(float* x) {
  *x = BODY;
}
'''
try:
    BUILD
except Exception:
    pass
"""
INLINE = 'load_inline("broken", "", KERNEL, no_implicit_headers=True)'
HIPCC = 'Path("k.hip").write_text(KERNEL); subprocess.run(["/opt/rocm/bin/hipcc", "--genco", "k.hip"], check=True)'
#: At a smaller N, aiter would launch a kernel that is wrong, so the model does not answer for it.
WIDE = ("--shape", "4x256x256", "--values", "normal")

BUILDS_IN_TMP = """
import ctypes, os, subprocess
os.makedirs("FOLDER")
open("FOLDER/k.hip", "w").write('extern "C" int answer() { return 6 * 7; }')
subprocess.run("cd FOLDER && hipcc -shared -fPIC FOLDER/k.hip -o FOLDER/a.so && mv FOLDER/a.so FOLDER/b.so", shell=True)
print("the library says", ctypes.CDLL("FOLDER/b.so").answer())
"""


def swallowing(source, build, body):
    return source("triton_gemm", append=SWALLOWED.replace("BUILD", build).replace("BODY", body))


def test_load_inline_runs_and_is_built_once(check, source, cache):
    outcome = check(source("inline_copy"), *WIDE)
    assert (outcome.exit_code, outcome.target["findings"]) == (0, [])
    assert "copy_elements" in outcome.target["kernels"][0]
    assert "refused: got Float[2, 3]" in outcome.text
    before = {path: path.stat().st_mtime_ns for path in (cache / "objects").iterdir()}

    text = source("inline_copy", {"if (i < count)": "if (i <= count)"})
    line = text[: text.index("if (i <=")].count("\n") + 1
    outcome = check(text, *WIDE)
    assert outcome.exit_code == 1
    assert f"submission.py:{line}" in outcome.message("out-of-bounds")
    after = {path: path.stat().st_mtime_ns for path in (cache / "objects").iterdir()}
    assert before.items() < after.items() and len(after) == len(before) + 1


STATIC_VARIABLE = """
import ctypes
from torch.utils.cpp_extension import load_inline
KERNEL = '''
#include <hip/hip_runtime.h>
static __device__ int given;
static __global__ void fetch(int* x) { *x = given + EXTRA; }
extern "C" void put(int* x, int value) {
  (void)hipMemcpyToSymbol(HIP_SYMBOL(given), &value, sizeof value);
  fetch<<<1, 1>>>(x);
}
'''
flags = ["-include", "FOLDER/extra.h", "-UMXV_HIP_ALL_STD_HEADERS"]
library = load_inline("put", "", KERNEL, extra_cuda_cflags=flags, no_implicit_headers=True, is_python_module=False)
x = torch.zeros(1, dtype=torch.int32, device="cuda")
ctypes.CDLL(library).put(ctypes.c_void_p(x.data_ptr()), 40)
print("got", x.item())
"""


def test_the_two_sides_share_static_variables_and_each_sides_headers_count(check, source, tmp_path):
    text = source("triton_gemm", append=STATIC_VARIABLE.replace("FOLDER", str(tmp_path)))
    for extra in (1, 2):
        (tmp_path / "extra.h").write_text(
            f"#if __HIP_DEVICE_COMPILE__\n#define EXTRA {extra}\n#else\n#define EXTRA 0\n#endif"
        )
        assert f"got {40 + extra}" in check(text).text


BINDINGS = """
from torch.utils.cpp_extension import load_inline
sources = ["double mix(int a, size_t b, float c, bool d) { return a + 10.0 * b + 100 * c + 1000 * d; }",
           "void bump(torch::Tensor& x) { x.add_(1); }"]
plain = load_inline("plain", sources, functions=["mix", "bump"])
rich = load_inline("rich", "std::pair<int, std::string> pair(std::string s) { return {2, s}; }", functions="pair")
x = torch.zeros(1, device="cuda")
print("got", plain.mix(-1, 2, 3, True), plain.bump(x), x.item(), rich.pair("two"))
for arguments in [(1.5, 2, 3, True), (2**31, 2, 3, True), (1, -2, 3, True), (1, 2, "3", True), (1, 2, 3)]:
    try:
        print("let through:", plain.mix(*arguments))
    except TypeError:
        pass
"""


def test_arguments_convert_with_and_without_pybind11(check, source):
    outcome = check(source("triton_gemm", append=BINDINGS))
    assert outcome.exit_code == 0 and "got 1319.0 None 1.0 (2, 'two')" in outcome.text
    assert "let through" not in outcome.text


def test_hiprtc_through_ctypes_runs_and_a_failed_build_is_reported(check, source):
    text = source("rtc_copy", append="\ntry:\n    build(b'nonsense')\nexcept AssertionError:\n    pass\n")
    outcome = check(text, *WIDE)
    assert (outcome.exit_code, outcome.target["kernels"]) == (0, ["copy_elements"])
    assert "nonsense" in outcome.message("build-failed")


def test_swallowed_compile_error_is_a_warning(check, source):
    text = swallowing(source, INLINE, "no_such_name")
    line = text[: text.index("no_such_name")].count("\n") + 1
    outcome = check(text)
    assert (outcome.exit_code, outcome.kinds("warning")) == (0, {"build-failed"})
    assert f"submission.py:{line}" in outcome.message("build-failed")
    assert "fallback" in outcome.message("build-failed")


def test_swallowed_error_of_hipcc_is_a_warning(check, source):
    outcome = check(swallowing(source, HIPCC, '0; asm volatile("v_no_such_instruction")'))
    assert (outcome.exit_code, outcome.kinds("warning")) == (0, {"build-failed"})


def test_missing_library_is_our_gap(check, source):
    outcome = check(swallowing(source, INLINE, "0;\n#include <hipblaslt/hipblaslt.h>\n"))
    assert (outcome.exit_code, outcome.kinds("warning"), outcome.kinds("error")) == (3, {"unsupported"}, set())
    assert "hipblaslt.h" in outcome.message("unsupported")


def test_what_only_real_hip_has_builds_at_the_second_try(check, source):
    build = INLINE.replace("KERNEL,", '"#include <hip/hip_runtime.h>" + KERNEL, is_python_module=False,')
    outcome = check(swallowing(source, build, "sizeof(hipMipmappedArray_t)"))
    assert (outcome.exit_code, outcome.kinds("warning")) == (0, set())
    assert "HIP's own headers" in outcome.text


def test_build_in_tmp_works_and_does_not_outlive_the_check(check, source):
    folder = f"/tmp/mxverify-test-{uuid.uuid4().hex}"
    outcome = check(source("triton_gemm", append=BUILDS_IN_TMP.replace("FOLDER", folder)))
    assert outcome.exit_code == 0
    assert "the library says 42" in outcome.text
    assert not Path(folder).exists()


def test_rocms_own_clang_builds_hip_and_its_errors_are_reported(check, source):
    build = HIPCC.replace('bin/hipcc", "--genco"', 'llvm/bin/clang++", "-include", "hip/hip_runtime.h", "-c"')
    text = swallowing(source, build + "; print('built', Path('k.o').exists())", "0")
    assert "built True" in check(text).text
    assert "no_such_name" in check(swallowing(source, build, "no_such_name")).message("build-failed")


def test_a_hip_file_that_needs_hipcc_is_compiled_only_when_it_changes(mxverify, tmp_path):
    log, clang = tmp_path / "log", tmp_path / "clang++"
    real = re.search(r"/\S*clang\+\+\S*", mxverify("doctor").stdout)[0]
    clang.write_text(f'#!/bin/sh\necho "$@" >>{log}\nexec {real} "$@"\n')
    clang.chmod(0o755)
    (tmp_path / "k.hip").write_text('#include "k.h"\n__attribute__((device, used)) float f(float x) { return F(x); }\n')

    def compiles(header):
        log.write_text("")
        (tmp_path / "k.h").write_text(header)
        output = mxverify("check", "k.hip", MXVERIFY_CLANG=str(clang)).stdout
        return "k.hip" in log.read_text(), "HIP's own" in output

    assert compiles("#define F j0f") == (True, True)
    assert compiles("#define F j0f") == (False, True)
    assert compiles("#define F fabsf") == (True, False)
