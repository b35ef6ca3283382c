"""Saves a worker the seconds that importing torch and Triton takes.

A worker that has had to import them leaves a copy of itself behind, before it has read any file of the user's. That
copy is the server. A later worker hands its open files to a fork of the server, and only waits to end as that does.
"""

import contextlib
import fcntl
import hashlib
import marshal
import os
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from . import fingerprints

_USUAL_IDLE_SECONDS = 600
_SECONDS_TO_ANSWER = 5
_SECONDS_BETWEEN_LOOKS = 0.5
_MOST_DESCRIPTORS = 250
_MOST_BYTES = 1 << 18
_PR_SET_PDEATHSIG = 1


def start(import_libraries: Callable[[], None]) -> Exception | None:
    """Returns in a process that has called `import_libraries`, and gives what that raised."""
    descriptors = _open_descriptors()
    folder = os.getcwd()
    variables = {name: value for name, value in os.environ.items() if fingerprints.is_per_check(f"{name}={value}")}
    surroundings = None
    if _idle_seconds() > 0 and len(descriptors) <= _MOST_DESCRIPTORS:
        with contextlib.suppress(OSError):
            # Later workers are compared before their imports too. A first thread changes which signals are ignored.
            surroundings = fingerprints.surroundings(os.getpid())
            _hand_over(descriptors, marshal.dumps((descriptors, folder, variables)))

    # The scratch folder was made just before this process.
    started = os.stat(variables["MXVERIFY_SCRATCH_DIR"]).st_ctime_ns
    os.chdir("/")
    for name in variables:
        del os.environ[name]
    failure = None
    try:
        import_libraries()
    except Exception as error:
        failure = error
    if surroundings and not failure and (connection := _leave_server(descriptors, surroundings, started)):
        folder, variables = _take_over(connection)
    os.chdir(folder)
    os.environ.update(variables)
    return failure


def _idle_seconds() -> float:
    # `mxverify run` waits for every process that its program starts.
    if "MXVERIFY_REPORT_DIR" in os.environ:
        return 0
    try:
        return (
            0 if fingerprints.may_be_confined() else float(os.environ.get("MXVERIFY_KEEP_WARM") or _USUAL_IDLE_SECONDS)
        )
    except (OSError, ValueError):
        return 0


def _open_descriptors() -> list[int]:
    with contextlib.suppress(OSError):
        return [int(name) for name in os.listdir("/proc/self/fd") if os.path.lexists(f"/proc/self/fd/{name}")]
    return []


def _socket_path() -> str:
    kind = (os.uname().nodename, os.getuid(), sys.executable, sys.path, os.environ.get("LD_PRELOAD"))
    return os.path.join(
        os.environ["MXVERIFY_CACHE_DIR"], "servers", hashlib.sha256(repr(kind).encode()).hexdigest()[:32]
    )


def _at_path(action: Callable[[str], None], path: str) -> None:
    """A socket's address holds only 107 bytes."""
    folder = os.open(os.path.dirname(path), os.O_PATH)
    try:
        action(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
    finally:
        os.close(folder)


def _peer_of(connection: socket.socket) -> int:
    pid, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    if user != os.geteuid():
        raise PermissionError
    return int(pid)


def _hand_over(descriptors: list[int], request: bytes) -> None:
    """Returns only if no server takes the work."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.settimeout(_SECONDS_TO_ANSWER)
        _at_path(connection.connect, _socket_path())
        _peer_of(connection)
        if connection.recv(16) != b"ready":
            return
        connection.settimeout(None)
        socket.send_fds(connection, [request], descriptors)
        code = -signal.SIGKILL.value
        with contextlib.suppress(OSError, ValueError):
            code = int(connection.recv(16))
        if code < 0:
            with contextlib.suppress(OSError):
                signal.signal(-code, signal.SIG_DFL)
            os.kill(os.getpid(), -code)
        os._exit(code)


def _leave_server(descriptors: list[int], surroundings: list[object], started: int) -> socket.socket | None:
    """Returns nothing in this process. In each worker that the server makes, it returns that worker's connection."""
    try:
        child = os.fork()
    except OSError:
        return None
    if child:
        # With SIGCHLD ignored, there is no status to take.
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)
        return None
    try:
        nothing = os.open(os.devnull, os.O_RDWR)
        for number in descriptors:
            os.dup2(nothing, number) if number <= 2 else os.close(number)
        os.close(nothing)
        # A file that changed during the imports may have been read before or after.
        stamps = fingerprints.loaded_files()
        if fingerprints.are_older(stamps, started):
            listener = _listen()
            os.setsid()
            if not os.fork():
                return _serve(listener, surroundings, stamps)
    except BaseException:
        os._exit(1)
    os._exit(0)


def _listen() -> socket.socket:
    """Takes the place of any other server."""
    path = _socket_path()
    draft = f"{path}.{os.getpid()}"
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    _at_path(listener.bind, draft)
    listener.listen()
    os.replace(draft, path)
    return listener


def _serve(listener: socket.socket, surroundings: list[object], stamps: fingerprints.Stamps) -> socket.socket:
    """Returns only in a worker. It ends when it is idle or out of date, or when its socket is removed or replaced."""
    path = _socket_path()
    inode = os.stat(path).st_ino
    listener.settimeout(_SECONDS_BETWEEN_LOOKS)
    idle_seconds, last_use = _idle_seconds(), time.monotonic()
    while os.stat(path).st_ino == inode and time.monotonic() - last_use < idle_seconds:
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            continue
        if not fingerprints.are_current(stamps):
            break
        if _is_alike(connection, surroundings):
            last_use = time.monotonic()
            if not os.fork():
                listener.close()
                _fork_watched_worker(connection)
                return connection
        connection.close()
    if os.stat(path).st_ino == inode:
        os.unlink(path)
    os._exit(0)


def _is_alike(connection: socket.socket, surroundings: list[object]) -> bool:
    try:
        return fingerprints.surroundings(_peer_of(connection)) == surroundings
    except OSError:
        return False


def _fork_watched_worker(connection: socket.socket) -> None:
    """Returns only in the worker. Like the checker's own child, that has a process group, and outlives no parent."""
    import ctypes

    watcher = os.getpid()
    if worker := os.fork():
        _watch(worker, connection)
    os.setpgid(0, 0)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != watcher:
        os._exit(1)


def _watch(worker: int, connection: socket.socket) -> NoReturn:
    """Tells how the worker ends, and kills its group once nobody waits for it."""
    import select

    def tell_end() -> None:
        # It is left a zombie, so that its number still names its group.
        end = os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
        assert end
        with contextlib.suppress(OSError):
            connection.send(b"%d" % (end.si_status if end.si_code == os.CLD_EXITED else -end.si_status))

    telling = threading.Thread(target=tell_end)
    telling.start()
    hang_up = select.poll()
    hang_up.register(connection, select.POLLHUP)
    hang_up.poll()
    os.kill(worker, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(worker, signal.SIGKILL)
    telling.join()
    os.waitpid(worker, 0)
    os._exit(0)


def _take_over(connection: socket.socket) -> tuple[str, dict[str, str]]:
    """Gives the other process's open files the same numbers here, and returns its folder and variables."""
    with connection:
        connection.send(b"ready")
        request, received, _, _ = socket.recv_fds(connection, _MOST_BYTES, _MOST_DESCRIPTORS)
    numbers, folder, variables = marshal.loads(request)
    # Each is first moved clear of the numbers that are about to be overwritten.
    moved = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, max(numbers) + 1) for descriptor in received]
    for descriptor in received:
        os.close(descriptor)
    for descriptor, number in zip(moved, numbers, strict=True):
        os.dup2(descriptor, number)
        os.close(descriptor)
    return folder, variables
