"""Files that cannot be checked, or that misbehave."""

import pytest


@pytest.mark.parametrize(
    ("text", "exit_code", "kind", "words"),
    [
        ("def custom_kernel(data:\n", 3, "build-failed", "SyntaxError"),
        ("x = 1\n", 3, "unsupported", "no custom_kernel"),
        ("import migraphx\n", 3, "unsupported", "migraphx"),
        ("import sys\nsys.exit(0)\n", 1, "crash", "SystemExit"),
        ("def custom_kernel(data):\n    return {}[data[0].shape]\n", 1, "crash", "submission.py:2"),
        ("def custom_kernel(data):\n    return data[0]\n", 1, "mismatch", "[4, 256], not [4, 64]"),
        ("import ctypes\ndef custom_kernel(data):\n    ctypes.string_at(0)\n", 1, "crash", "submission.py"),
        ("import triton\nopen(triton.__file__, 'a')\n", 1, "crash", "Permission denied"),
    ],
)
def test_never_passes(check, text, exit_code, kind, words):
    outcome = check(text)
    assert outcome.exit_code == exit_code
    assert words in outcome.message(kind)


def test_files_that_it_writes_stay_in_the_scratch_folder(check, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    text = "import os\nfor path in ('litter', __file__ + '.litter', '~/litter'):\n"
    text += "    open(os.path.expanduser(path), 'w')\nprint('wrote all')\n"
    assert "wrote all" in check(text, HOME=str(home)).text
    assert not list(tmp_path.rglob("*litter"))


def test_missing_interpreter_is_named(check):
    outcome = check("", MXVERIFY_PYTHON="/no/such/python")
    assert outcome.exit_code == 3
    assert "/no/such/python" in outcome.text


def test_doctor_says_whether_python_can_run_a_submission(mxverify):
    assert "with torch and Triton" in mxverify("doctor").stdout
    assert "lacks torch or Triton" in mxverify("doctor", MXVERIFY_PYTHON="false").stdout
