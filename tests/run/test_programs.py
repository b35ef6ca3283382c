"""`mxverify run` on HIP programs: verdicts, reports, streams, signals and build systems."""

import json
import os
import signal
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
#: It needs a function that only HIP's own headers have, and one that only ROCm's math library has.
BEYOND_COMPACT = r"""
#include <hip/hip_runtime.h>

__global__ void invert(float x) { printf("%.4f\n", __hip_ds_swizzlef_N<0>(erfinvf(x))); }

int main() {
  invert<<<1, 1>>>(0.5F);
  return hipDeviceSynchronize();
}
"""


@pytest.fixture(scope="module")
def reverse(run, folder):
    """Built by CMake, which finds the stand-in for ROCm by itself."""
    outcome = run("sh", "-c", 'cmake -S "$0" -B built && cmake --build built && built/reverse', PROGRAMS)
    assert (outcome.exit_code, outcome.report["launches"]) == (0, 1)
    return folder / "built/reverse"


def test_right_program_passes_with_its_own_arguments_and_input(run, reverse):
    outcome = run("--", reverse, "echo", "[1,2]", "--json", "--", "", "check", stdin="x")
    assert (outcome.exit_code, outcome.stdout) == (0, "<echo><[1,2]><--json><--><><check>x")
    assert (outcome.report["verdict"], outcome.report["exit_status"], outcome.report["findings"]) == ("pass", 0, [])
    assert "reverse" in outcome.report["kernels"][0]


def test_fault_in_a_child_fails_the_run_whatever_the_parent_makes_of_it(run, reverse, line_of):
    outcome = run("sh", "-c", f"{reverse} overshoot 2>/dev/null; true")
    assert outcome.exit_code == 1
    assert ("out-of-bounds", line_of("programs/reverse.hip", "// stores")) in outcome.errors()
    assert "out-of-bounds at reverse.hip" in outcome.stderr


def test_program_reports_by_itself_outside_a_run(reverse):
    result = subprocess.run([reverse, "race"], capture_output=True, text=True)
    assert result.returncode == 1 and "lds-race" in result.stderr


@pytest.mark.parametrize(
    ("options", "fault", "exit_code"),
    [
        ([], "race", 1),
        (["--no-sanitize"], "race", 0),
        ([], "idle", 3),
        ([], "exit", 1),
        ([], "near-load", 0),
        (["--strict"], "near-load", 1),
    ],
)
def test_exit_codes(run, reverse, options, fault, exit_code):
    assert run(*options, reverse, fault).exit_code == exit_code


def test_known_failure_passes_until_it_is_mended(run, reverse, folder):
    (folder / "known").write_text("reverse lds-*  # a comment\n")
    assert run("--known-failures", "known", reverse, "race").exit_code == 0
    assert run("--known-failures", "known", reverse, "overshoot").exit_code == 1
    assert "no longer fails" in run("--known-failures", "known", reverse).stderr


def test_reports_keep_the_command_as_text(run, reverse, folder):
    run("--junit", "out.xml", "--html", "out.html", reverse, "race", "<script>&")
    suite = ElementTree.parse(folder / "out.xml").find("testsuite")
    assert "<script>&" in suite.get("name") and suite.find("testcase/failure").get("message") == "lds-race"
    page = (folder / "out.html").read_text()
    assert "lds-race" in page and "<script>&" not in page


def test_sarif_points_at_the_racing_line(run, reverse, folder):
    outcome = run("--sarif", "out.sarif", reverse, "race")
    result = json.loads((folder / "out.sarif").read_text())["runs"][0]["results"][0]
    assert (result["ruleId"], result["level"]) == ("lds-race", "error")
    line = result["locations"][0]["physicalLocation"]["region"]["startLine"]
    assert line == outcome.report["findings"][0]["locations"][0]["line"] > 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "needs a command"),
        (["no-such-program"], "cannot run no-such-program"),
        (["missing.hip"], "missing.hip is not a file"),
        (["--frobnicate", "true"], "no option --frobnicate"),
        (["--aiter", ".", "true"], "not a checkout"),
        (["--test-budget", "many", "true"], "many"),
        (["--html", "no/such/folder.html", "true"], "no/such/folder.html"),
    ],
)
def test_bad_arguments(run, arguments, words):
    outcome = run(*arguments)
    assert outcome.exit_code == 2 and words in outcome.stderr


def test_source_that_does_not_build_is_unchecked(run, folder):
    (folder / "broken.cpp").write_text("#include <hipblas/hipblas.h>\n")
    outcome = run("broken.cpp")
    assert (outcome.exit_code, outcome.report["exit_status"]) == (3, None)
    assert "hipblas.h" in outcome.stderr


def test_real_headers_and_math_are_the_second_try(run, folder):
    (folder / "beyond.hip").write_text(BEYOND_COMPACT)
    outcome = run("beyond.hip")
    assert (outcome.exit_code, outcome.stdout) == (0, "0.4769\n")
    assert "HIP's own headers" in outcome.report["notes"][0] and "ROCm's math library" in outcome.report["notes"][0]


def test_program_that_was_linked_to_rocm_binds_to_the_emulator(run, folder):
    (folder / "rocm").mkdir()
    (folder / "stub.c").write_text("int hipGetDeviceCount(int* count) { return *count = 0; }")
    (folder / "stub.map").write_text("hip_4.2 { global: *; };")
    (folder / "user.c").write_text(
        "int hipGetDeviceCount(int*); int main() { int n; hipGetDeviceCount(&n); return n; }"
    )
    for command in (
        "cc -shared stub.c -Wl,-soname,libamdhip64.so.7,--version-script,stub.map -o rocm/libamdhip64.so.7",
        f"cc user.c rocm/libamdhip64.so.7 -Wl,--disable-new-dtags,-rpath,{folder}/rocm -o user",
    ):
        subprocess.run(command.split(), cwd=folder, check=True)
    assert subprocess.run([folder / "user"]).returncode == 0
    outcome = run("./user")
    assert outcome.report["exit_status"] == 1 and "version information" not in outcome.stderr


def test_interrupt_reaches_the_program_and_leaves_no_process(environment):
    script = "trap 'echo interrupted; exit' INT; setsid sleep 600 & echo $!; wait"
    command = [os.environ["MXVERIFY"], "run", "sh", "-c", script]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, preexec_fn=restore) as process:
        stray = int(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "interrupted\n"
    assert process.returncode == -signal.SIGINT
    assert not Path(f"/proc/{stray}").exists()
