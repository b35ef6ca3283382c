"""The process that keeps torch imported between checks: when it may serve, and that nobody can tell."""

import json
import os
import select
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    "NoNewPrivs:\t1" in Path("/proc/self/status").read_text(), reason="a confined process leaves no server"
)

#: A worker whose libraries are one small module.
WORKER = """
import json, os, sys
del sys.path[0]
from mxverify_runner import fork_server
assert not fork_server.start(lambda: __import__("library"))
import library
def parent(pid):
    return int(open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()[1])
server = library.importer != os.getpid() and parent(os.getppid())
file = os.environ["MXVERIFY_RUNNER_FILE"]
print(json.dumps({"server": server, "answer": library.answer, "seen": library.seen, "place": [os.getcwd(), file]}))
"""
LIBRARY = """
import ctypes, os
importer, answer, seen = os.getpid(), 1, [os.getcwd(), os.environ.get("MXVERIFY_RUNNER_FILE")]
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "native.so"))
"""
INSTALLED = Path(os.environ.get("MXVERIFY", "bin/mxverify")).parents[1]


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.library = folder / "packages/library/__init__.py"
        self.library.parent.mkdir(parents=True)
        self.library.write_text(LIBRARY)
        shutil.copy(INSTALLED / "lib/mxverify/libmxv_bind.so", self.library.with_name("native.so"))
        # The name is longer than a socket's address.
        self.cache = folder / ("cache" * 25)
        self.scratch = folder / "scratch"
        self.scratch.mkdir()

    def work(self, prefix=(), file="a.py", cwd="/", settled=True, **variables):
        """Returns once nothing holds the worker's output open."""
        newest = max(path.stat().st_ctime_ns for path in (self.folder / "packages").rglob("*"))
        while settled and self.scratch.stat().st_ctime_ns <= newest:
            self.scratch.touch()
        environment = {
            "PYTHONPATH": f"{INSTALLED}/share/mxverify/python:{self.folder}/packages",
            "MXVERIFY_CACHE_DIR": str(self.cache),
            "MXVERIFY_SCRATCH_DIR": str(self.scratch),
            "MXVERIFY_RUNNER_FILE": file,
        }
        command = [*prefix, sys.executable, "-B", "-c", WORKER]
        return json.loads(subprocess.check_output(command, env=environment | variables, cwd=cwd, timeout=120))


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    shutil.rmtree(machine.cache, ignore_errors=True)


def ends(pid):
    try:
        process = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    with open(process) as file:
        return bool(select.select([file], [], [], 60)[0])


def test_later_workers_are_forks_in_their_own_place(machine, tmp_path):
    assert not machine.work()["server"]
    second = machine.work(file="b.py", cwd=tmp_path)
    assert second["server"] and second["place"] == [str(tmp_path), "b.py"]
    assert second["seen"] == ["/", None]
    assert (machine.cache / "servers").stat().st_mode & 0o077 == 0
    shutil.rmtree(machine.cache)
    assert ends(second["server"])


def rewrite(path, contents):
    """Keeps its size and date."""
    before = path.stat()
    path.write_bytes(contents)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(path):
    os.replace(shutil.copy2(path, path.with_name("draft")), path)


@pytest.mark.parametrize(
    ("change", "answer"),
    [
        (lambda library: rewrite(library, LIBRARY.replace(", 1,", ", 2,").encode()), 2),
        (lambda library: replace(library.with_name("native.so")), 1),
        (lambda library: (library.parents[1] / "new_package").mkdir(), 1),
    ],
    ids=["module", "shared library", "new package"],
)
def test_a_changed_file_ends_the_server(machine, change, answer):
    machine.work()
    server = machine.work()["server"]
    change(machine.library)
    after = machine.work()
    assert (after["server"], after["answer"]) == (False, answer)
    assert server and ends(server)


@pytest.mark.parametrize(
    "change",
    ["export TRITON_INTERPRET=1", "export PYTHONPATH=$PYTHONPATH:/other", "umask 0071", "ulimit -n 99", "trap '' USR1"],
)
def test_a_worker_in_other_surroundings_is_not_served(machine, change):
    machine.work()
    assert not machine.work(prefix=["/bin/sh", "-c", f'{change}; exec "$@"', "sh"])["server"]


def test_the_shells_own_variables_do_not_count(machine):
    machine.work()
    assert machine.work(prefix=["/bin/sh", "-c", 'exec "$@"', "sh"], OLDPWD="/usr")["server"]


def test_a_check_that_make_starts_is_served(machine):
    """posix_spawn leaves glibc's own signals ignored, until the process starts a thread."""
    machine.library.write_text(LIBRARY + "import threading; threading.Thread().start()")
    spawn = [sys.executable, "-c", "import os, sys; os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ); os.wait()"]
    machine.work(prefix=spawn)
    assert machine.work(prefix=spawn)["server"]


def test_no_server_is_left_if_unwanted_or_confined_or_a_file_changes_meanwhile(machine):
    machine.work(MXVERIFY_KEEP_WARM="0")
    machine.work(MXVERIFY_REPORT_DIR="/reports")
    machine.work(prefix=[shutil.which("setpriv"), "--no-new-privs"])
    machine.library.touch()
    machine.work(settled=False)
    assert not list(machine.cache.glob("servers/*"))


def test_an_idle_server_ends(machine):
    # On a busy machine it may end before it has served.
    servers = (machine.work(MXVERIFY_KEEP_WARM="1")["server"] for _ in range(100))
    assert ends(next(filter(None, servers)))


ENTRY = """
import os, subprocess, sys, torch, triton
print("forked:", os.path.samefile(f"/proc/{os.getppid()}/exe", sys.executable), "marked:", hasattr(torch, "mark"))
torch.mark = True
def custom_kernel(data):
    """


@pytest.fixture
def forked(check):
    """Checks an entry with that body, in a fork of the server."""

    def run(body, *arguments):
        outcome = check(ENTRY + body, *arguments)
        if "forked: False" in outcome.text:
            outcome = check(ENTRY + body, *arguments)
        assert "forked: True marked: False" in outcome.text
        return outcome

    return run


def test_a_forks_end_is_reported_as_it_was(forked):
    assert "exited with status 7" in forked("os._exit(7)").message("crash")
    assert "signal 6" in forked("os.abort()").message("crash")


def test_a_fork_is_held_to_the_memory_limit(forked):
    outcome = forked("kept = b'x' * (900 << 20); os.system('sleep 600')", "--memory-limit", "800M")
    assert "more than 800 MiB" in outcome.message("crash")


def test_what_a_fork_starts_ends_with_it_and_its_litter_is_its_own(forked):
    outcome = forked("print('child', subprocess.Popen(['sleep', '600']).pid, triton.knobs.cache.dump_dir)")
    child, dumps = outcome.text.split("child ")[1].split()[:2]
    assert ends(int(child))
    assert "mxverify-scratch-" in dumps and not Path(dumps).parents[1].exists()
