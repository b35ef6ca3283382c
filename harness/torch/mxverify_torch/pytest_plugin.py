"""Makes what the emulator finds the outcome of the test that caused it. `mxverify run` loads it into every pytest."""

import contextlib
import json
import linecache
import os
import time
from collections.abc import Generator, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import pytest

from . import budget, hip, run_log, settings
from .run_log import Record

Wrapper = Generator[None, Any, None]

_OVER_BUDGET = "mxverify: the test needs more work than --test-budget allows"
_STARTED = "MXVERIFY_PYTEST_STARTED"


def pytest_configure(config: pytest.Config) -> None:
    if folder := settings.report_dir():
        # The workers of pytest-xdist inherit it, and so sort their tests into one run.
        if not hasattr(config, "workerinput") or _STARTED not in os.environ:
            os.environ[_STARTED] = f"{time.monotonic_ns():020}"
        config.pluginmanager.register(_Plugin(folder, json.loads(os.environ.get("MXVERIFY_PYTEST") or "{}")))


class _Test:
    """What has happened during one test, in this process and in those that it started."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.outcome = "passed"
        self.is_over_budget = False
        self._folder = folder
        self._readers: dict[Path, run_log.Reader] = {}
        self._findings: list[Record] = []

    def catch_up(self) -> None:
        for path in self._folder.rglob("*.jsonl"):
            reader = self._readers.setdefault(path, run_log.Reader(path))
            for activity in reader.new_activities():
                self._findings += activity["findings"]
                self.is_over_budget |= activity["over_budget"]

    def take_findings(self) -> list[Record]:
        self.catch_up()
        findings, self._findings = self._findings, []
        return list({(each["kind"], each["severity"], each["site"]): each for each in findings}.values())

    def skip(self) -> None:
        self.is_over_budget = True
        pytest.skip(_OVER_BUDGET)

    def skip_if_cut_short(self) -> None:
        self.catch_up()
        if self.is_over_budget:
            self.skip()


class _Plugin:
    def __init__(self, folder: Path, options: Record) -> None:
        self._folder = folder
        self._budget: int = options.get("budget", 0)
        self._is_strict: bool = options.get("strict", False)
        self._known_failures: list[list[str]] = options.get("known_failures", [])
        self._started = os.environ[_STARTED]
        self._positions: dict[pytest.Item, int] = {}
        self._test: _Test

    def pytest_report_header(self) -> str:
        return "mxverify: the GPU is an emulated MI355X"

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[Any]) -> None:
        """Each worker's launches, and torch's operators, would otherwise take all the cores."""
        share = max(1, len(os.sched_getaffinity(0)) // len(specs))
        os.environ.setdefault("OMP_NUM_THREADS", str(share))
        emulator = json.loads(os.environ.get("MXVERIFY_SETTINGS") or "{}")
        os.environ["MXVERIFY_SETTINGS"] = json.dumps(emulator | {"threads": emulator.get("threads") or share})

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._positions = {item: position for position, item in enumerate(session.items)}

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        with self._logging_apart(item) as folder:
            self._test = _Test(item.nodeid, folder)
            with budget.limited(self._budget, self._test.skip), hip.explaining_errors(self._test.skip_if_cut_short):
                yield
            (folder / "outcome").write_text(self._test.outcome)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Wrapper:
        """Work that nobody waited for is still this test's."""
        yield
        hip.finish()

    pytest_runtest_teardown = pytest_runtest_call

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Wrapper:
        report = (yield).get_result()
        test = self._test
        findings = test.take_findings()
        errors = [finding for finding in findings if self._fails(finding)]
        gaps = [finding for finding in findings if finding["kind"] == "unsupported"]
        if errors or gaps:
            _fail(report, _text_of([*errors, *gaps]))
            report.mxverify_unchecked = not errors
        elif _OVER_BUDGET in str(report.longrepr) or (test.is_over_budget and report.when != "teardown"):
            # Whatever the test made of half a result means nothing.
            report.outcome, report.longrepr = "skipped", (str(item.path), (item.location[1] or 0) + 1, _OVER_BUDGET)
            vars(report).pop("wasxfail", None)
            test.outcome = "over-budget"
        if report.failed or (report.skipped and test.outcome == "passed"):
            test.outcome = report.outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        return ("failed", "U", "UNCHECKED") if getattr(report, "mxverify_unchecked", False) else None

    def _fails(self, finding: Record) -> bool:
        kind, name = finding["kind"], self._test.name
        is_error = finding["severity"] == "error" or (self._is_strict and kind != "build-failed")
        is_known = any(
            (name == target or fnmatchcase(name, target)) and fnmatchcase(kind, kinds)
            for target, kinds in self._known_failures
        )
        return is_error and not is_known and kind != "unsupported"

    @contextlib.contextmanager
    def _logging_apart(self, item: pytest.Item) -> Iterator[Path]:
        """harness/run/gather.cpp reads these folders, whose names put them in the order of collection."""
        hip.finish()
        position = self._positions.get(item, len(self._positions))
        folder = self._folder / f"{self._started}-{position:010}-{time.monotonic_ns():020}-{os.getpid()}"
        folder.mkdir()
        (folder / "test").write_text(item.nodeid, errors="replace")
        os.environ["MXVERIFY_REPORT_DIR"] = str(folder)
        try:
            yield folder
        finally:
            os.environ["MXVERIFY_REPORT_DIR"] = str(self._folder)


def _fail(report: Any, text: str) -> None:
    if report.failed and hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("mxverify", text)
        if crash := report.longrepr.reprcrash:
            crash.message = f"{text.splitlines()[0]}\n{crash.message}"
    else:
        report.longrepr = f"{text}\n\n{report.longrepr}" if report.failed else text
    report.outcome = "failed"
    vars(report).pop("wasxfail", None)


def _text_of(findings: list[Record]) -> str:
    lines = []
    for finding in findings:
        label = "could not check" if finding["kind"] == "unsupported" else finding["kind"]
        lines.append(f"mxverify: {label}: {finding['message']}")
        for place in finding.get("locations", []):
            source = linecache.getline(place["file"], place["line"]).strip()
            lines.append(f"  {place['file']}:{place['line']}: {place['what']}" + (f"\n    {source}" if source else ""))
    return "\n".join(lines)
