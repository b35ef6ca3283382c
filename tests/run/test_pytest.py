"""`mxverify run pytest` on the suite in suite/, which runs once for most of these."""

import os
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

SUITE = Path(__file__).parent / "suite"
PYTEST = ["pytest", "-p", "no:cacheprovider", "--rootdir", SUITE]


@pytest.fixture(scope="module")
def suite(run, folder):
    (folder / "known").write_text("*::test_overrun_that_is_known out-of-bounds\n")
    options = ["--test-budget", "3000000", "--known-failures", "known"]
    return run(*options, *PYTEST, "--junit-xml", "pytest.xml", SUITE, PYTHONDONTWRITEBYTECODE="1")


@pytest.mark.parametrize(
    "test",
    ["test_overrun[1]", "test_overrun[2]", "test_overrun_that_is_expected_to_fail", "test_overrun_in_a_child"],
)
def test_finding_fails_the_test_that_caused_it(suite, line_of, test):
    assert (suite.exit_code, suite.outcome_of(test)) == (1, "failed")
    assert suite.errors(test) == {("out-of-bounds", line_of("suite/kernels.py", "# stores"))}


def test_pytests_own_report_gives_the_line(suite, folder, line_of):
    failure = ElementTree.parse(folder / "pytest.xml").find(".//testcase[@name='test_overrun[1]']/failure")
    assert f"kernels.py:{line_of('suite/kernels.py', '# stores')}" in failure.text


@pytest.mark.parametrize(
    ("test", "kind"),
    [
        ("test_device_assertion[False]", "crash"),
        ("test_unwritten_decides", "uninitialized"),
        ("test_operator_after_side_stream[False]", "stream-race"),
        ("test_tensor_dies_while_side_stream_uses_it[False]", "stream-race"),
        ("test_copy_that_does_not_block[False]", "host-access"),
    ],
)
def test_torch_hides_no_fault(suite, test, kind):
    assert suite.outcome_of(test) == "failed" and {kind for kind, _ in suite.errors(test)} == {kind}


def test_right_tests_pass(suite):
    twins = [each["name"] for each in suite.report["tests"] if each["name"].endswith("[True]")]
    idioms = [each["name"] for each in suite.report["tests"] if each["name"].startswith("test_idioms")]
    others = ["test_right", "test_right_after_the_budget_ran_out", "test_unwritten_padding_is_cut_off"]
    assert (len(twins), len(idioms)) == (4, 8)
    for name in [*twins, *idioms, *others, "test_overrun_that_is_known"]:
        test = name.rpartition("::")[2]
        assert (test, suite.outcome_of(test), suite.errors(test)) == (test, "passed", set())


def test_unsupported_is_no_pass_even_if_caught(suite):
    assert suite.outcome_of("test_unsupported_is_caught") == "failed"
    assert suite.report["unchecked_reasons"] == ["torch.cuda.current_blas_handle has no stand-in."]


def test_budget_skips_and_counts(suite):
    assert suite.outcome_of("test_huge_tensor") == suite.outcome_of("test_long_kernels") == "over-budget"
    assert "2 skipped" in suite.stdout and "2 of 28 tests skipped as over --test-budget" in suite.stderr


def test_xdist_and_a_run_that_the_budget_empties(run):
    pytest.importorskip("xdist")
    outcome = run("--test-budget", "100000", *PYTEST, "-n1", "-k", "long", SUITE, PYTHONDONTWRITEBYTECODE="1")
    assert (outcome.exit_code, outcome.report["exit_status"], outcome.report["over_budget"]) == (3, 0, 1)


def test_workers_report_in_the_order_of_collection(run, tmp_path):
    pytest.importorskip("xdist")
    # The second test of one worker starts after all those of the other.
    (tmp_path / "test_order.py").write_text(
        "import time, pytest\n"
        "@pytest.mark.parametrize('number', range(8))\n"
        "def test_number(number): time.sleep(0.5 if number == 0 else 0)\n"
    )
    outcome = run("pytest", "-p", "no:cacheprovider", "-n2", "--rootdir", tmp_path, tmp_path)
    assert [test["name"] for test in outcome.report["tests"]] == [f"test_order.py::test_number[{n}]" for n in range(8)]


@pytest.mark.parametrize(("threads", "variables"), [(0, {}), (0, {"OMP_NUM_THREADS": "3"}), (5, {})])
def test_workers_share_the_cores_unless_told_otherwise(run, environment, tmp_path, threads, variables):
    pytest.importorskip("xdist")
    share = threads or max(1, len(os.sched_getaffinity(0)) // 2)
    for_torch = (environment | variables).get("OMP_NUM_THREADS", share)
    (tmp_path / "test_threads.py").write_text(
        "import json, os\n"
        "def test_threads():\n"
        f"    assert os.environ['OMP_NUM_THREADS'] == '{for_torch}'\n"
        f"    assert json.loads(os.environ['MXVERIFY_SETTINGS'])['threads'] == {share}\n"
    )
    command = ["pytest", "-p", "no:cacheprovider", "-n2", "--rootdir", tmp_path, tmp_path]
    outcome = run("--threads", str(threads), *command, **variables)
    assert outcome.outcome_of("test_threads") == "passed"
