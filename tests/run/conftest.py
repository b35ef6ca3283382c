import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

collect_ignore = ["suite"]


@dataclass
class Outcome:
    exit_code: int
    stdout: str
    stderr: str
    report: dict

    def errors(self, test=None):
        """The kind of each error, with its first line, outside any test or in the one whose name ends so."""
        return {
            (finding["kind"], finding["locations"][0]["line"] if finding["locations"] else None)
            for finding in self.findings(test)
            if finding["severity"] == "error"
        }

    def findings(self, test=None):
        return [each for each in self.report["findings"] if (each["test"] or "").rpartition("::")[2] == (test or "")]

    def outcome_of(self, test):
        return next(each["outcome"] for each in self.report["tests"] if each["name"].endswith(f"::{test}"))


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="session")
def environment(folder):
    return {**os.environ, "MXVERIFY_CACHE_DIR": str(folder / "cache"), "TRITON_CACHE_DIR": str(folder / "triton")}


@pytest.fixture(scope="session")
def run(folder, environment):
    def run(*arguments, stdin="", **variables):
        report = folder / "report.json"
        report.unlink(missing_ok=True)
        command = [os.environ["MXVERIFY"], "run", "--json", report, *arguments]
        result = subprocess.run(
            command, cwd=folder, env=environment | variables, input=stdin, capture_output=True, text=True
        )
        print(result.stdout, result.stderr)
        contents = json.loads(report.read_text()) if report.exists() else {}
        return Outcome(result.returncode, result.stdout, result.stderr, contents)

    return run


@pytest.fixture(scope="session")
def line_of():
    """The number of the line that holds a marker."""

    def find(file, marker):
        lines = Path(__file__).parent.joinpath(file).read_text().splitlines()
        (number,) = [number for number, line in enumerate(lines, start=1) if marker in line]
        return number

    return find
