import re
import subprocess
import sys
from pathlib import Path

import mxverify
import numpy as np

ROOT = Path(__file__).parents[2]


def run(*arguments):
    return subprocess.run([sys.executable, "-m", "mxverify", *arguments], capture_output=True, text=True, check=False)


def test_the_command_is_the_native_program():
    assert re.search(r"\d+\.\d+\.\d+", run("--version").stdout)
    assert run("--no-such-flag").returncode == 2


def test_golden_files_are_written_verified_and_loaded(tmp_path):
    mxverify.generate_fixtures(tmp_path, shapes=[(3, 16, 64)], values=["ties"], seed=7)
    assert mxverify.verify_fixtures(tmp_path) == []
    assert run("fixtures", "verify", tmp_path).returncode == 0
    [loaded] = mxverify.load_fixtures(tmp_path).values()
    assert np.array_equal(loaded.b_shuffle, mxverify.generate_problem(3, 16, 64, "ties", seed=7).b_shuffle)

    [file] = tmp_path.glob("*.safetensors")
    data = file.read_bytes()
    file.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert file.name in mxverify.verify_fixtures(tmp_path)[0]


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
