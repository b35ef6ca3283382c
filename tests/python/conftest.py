import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

SUBMISSIONS = Path(__file__).parent / "submissions"


@dataclass
class Outcome:
    exit_code: int
    #: All that was printed, with its line breaks and indents made single spaces.
    text: str
    target: dict

    def findings(self, severity):
        return [finding for finding in self.target["findings"] if finding["severity"] == severity]

    def kinds(self, severity):
        return {finding["kind"] for finding in self.findings(severity)}

    def message(self, kind):
        return "\n".join(finding["message"] for finding in self.target["findings"] if finding["kind"] == kind)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    yield folder
    # A fork server ends with its socket.
    shutil.rmtree(folder / "servers", ignore_errors=True)


@pytest.fixture
def mxverify(tmp_path, cache):
    def run(*arguments, **environment):
        # With the same variables, tests share a fork server.
        usual = {"MXVERIFY_CACHE_DIR": str(cache), "MXVERIFY_KEEP_WARM": "60", "PYTEST_CURRENT_TEST": ""}
        return subprocess.run(
            [os.environ["MXVERIFY"], *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **usual, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return run


@pytest.fixture
def check(tmp_path, mxverify):
    """Checks a file or a source text: on one small case, unless `arguments` name a suite or a shape."""

    def run(submission, *arguments, **environment):
        if isinstance(submission, str):
            (tmp_path / "submission.py").write_text(submission)
            submission = "submission.py"
        if not {"--suite", "--shape"} & set(arguments):
            arguments += ("--shape", "4x64x256", "--values", "normal")
        result = mxverify("check", submission, "--json", "report.json", *arguments, **environment)
        print(result.stdout)
        target = json.loads((tmp_path / "report.json").read_text())["targets"][0]
        return Outcome(result.returncode, " ".join(result.stdout.split()), target)

    return run


@pytest.fixture
def source():
    """One of our submissions, with parts replaced and code added at its end."""

    def read(name, replace=None, append=""):
        text = (SUBMISSIONS / f"{name}.py").read_text()
        for old, new in (replace or {}).items():
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        return text + append

    return read


@pytest.fixture
def aiter():
    if not os.environ.get("MXVERIFY_AITER_DIR"):
        pytest.skip("MXVERIFY_AITER_DIR names no checkout of ROCm/aiter")
    return Path(os.environ["MXVERIFY_AITER_DIR"])
