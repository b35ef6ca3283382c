"""torch.cuda's streams, events and graphs, each backed by the emulator's own."""

import contextlib
import ctypes
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .. import hip, journal
from ..stand_in import StandIn
from .plain_torch import suspended

_NON_BLOCKING = 1
_RELAXED_CAPTURE = 2

_thread = threading.local()
#: What graphs refer to stays for good, as in a graph's private memory pool.
_graph_resources: list[Any] = []


class Stream(StandIn, real=torch.cuda.Stream):
    device = torch.device("cuda", 0)
    device_index = 0

    def __init__(self, device: Any = None, priority: int = 0, *, handle: int | None = None) -> None:
        self.cuda_stream = hip.create("hipStreamCreateWithFlags", _NON_BLOCKING) if handle is None else handle
        self.stream_id = self.cuda_stream
        self.priority = priority
        self._as_parameter_ = ctypes.c_void_p(self.cuda_stream)
        self._outer: list[Stream] = []

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.cuda_stream == self.cuda_stream

    def __hash__(self) -> int:
        return self.cuda_stream

    def __enter__(self) -> "Stream":
        self._outer.append(current_stream())
        set_stream(self)
        return self

    def __exit__(self, *exception: object) -> None:
        set_stream(self._outer.pop())

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return (0, -1)

    def synchronize(self) -> None:
        hip.call("hipStreamSynchronize", self.cuda_stream)

    def query(self) -> bool:
        self.synchronize()
        return True

    def is_capturing(self) -> bool:
        with self:
            return is_capturing()

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: "Event") -> None:
        hip.call("hipStreamWaitEvent", self.cuda_stream, event.cuda_event, 0)

    def wait_stream(self, stream: "Stream") -> None:
        self.wait_event(stream.record_event())


class Event(StandIn, real=torch.cuda.Event):
    def __init__(self, enable_timing: bool = False, *args: Any, **kwargs: Any) -> None:
        self.cuda_event = hip.create("hipEventCreate")

    def record(self, stream: Stream | None = None) -> None:
        hip.call("hipEventRecord", self.cuda_event, (stream or current_stream()).cuda_stream)

    def wait(self, stream: Stream | None = None) -> None:
        (stream or current_stream()).wait_event(self)

    def synchronize(self) -> None:
        hip.call("hipEventSynchronize", self.cuda_event)

    def query(self) -> bool:
        self.synchronize()
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        journal.note("It times its kernels. Emulated times mean nothing, so on a GPU it may choose differently.")
        milliseconds = ctypes.c_float()
        hip.call("hipEventElapsedTime", ctypes.byref(milliseconds), self.cuda_event, end_event.cuda_event)
        return milliseconds.value


class CUDAGraph(StandIn, real=torch.cuda.CUDAGraph):
    def __init__(self, keep_graph: bool = False) -> None:
        self._stream = 0
        self._graph = ctypes.c_void_p()
        self._executable = 0

    def capture_begin(self, pool: Any = None, capture_error_mode: str = "global") -> None:
        self._stream = current_stream().cuda_stream
        if not self._stream:
            raise RuntimeError("CUDA graphs must be captured on a non-default stream.")
        hip.call("hipStreamBeginCapture", self._stream, _RELAXED_CAPTURE)

    def capture_end(self) -> None:
        hip.call("hipStreamEndCapture", self._stream, ctypes.byref(self._graph))
        self.instantiate()

    def instantiate(self) -> None:
        self._executable = hip.create("hipGraphInstantiateWithFlags", self._graph, 0)

    def replay(self) -> None:
        if not self._executable:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        hip.call("hipGraphLaunch", self._executable, current_stream().cuda_stream)

    def reset(self) -> None:
        self._executable = 0

    def pool(self) -> tuple[int, int]:
        return graph_pool_handle()

    def raw_cuda_graph(self) -> int | None:
        return self._graph.value

    def raw_cuda_graph_exec(self) -> int:
        return self._executable


def default_stream(device: Any = None) -> Stream:
    return Stream(handle=0)


def current_stream(device: Any = None) -> Stream:
    return getattr(_thread, "stream", None) or default_stream()


def set_stream(stream: Stream) -> None:
    _thread.stream = stream


def graph_pool_handle() -> tuple[int, int]:
    return (0, 1)


@contextlib.contextmanager
def graph(
    cuda_graph: CUDAGraph, pool: Any = None, stream: Stream | None = None, capture_error_mode: str = "global"
) -> Iterator[None]:
    synchronize()
    with stream or Stream():
        cuda_graph.capture_begin()
        try:
            yield
        finally:
            cuda_graph.capture_end()


def is_capturing() -> bool:
    status = ctypes.c_int()
    if stream := current_stream().cuda_stream:
        hip.call("hipStreamIsCapturing", stream, ctypes.byref(status))
    return bool(status.value)


def refuse_during_capture() -> None:
    """For whatever makes the host wait for the GPU."""
    if is_capturing():
        raise RuntimeError("HIP error: operation not permitted when stream is capturing")


def synchronize(device: Any = None) -> None:
    refuse_during_capture()
    hip.call("hipDeviceSynchronize")


def keep_for_graph(resource: Any) -> None:
    _graph_resources.append(resource)


def record(work: Callable[[], Any]) -> None:
    """Adds work on the CPU to the graph that is being captured."""

    def replay(_: int) -> None:
        try:
            with suspended(), torch.inference_mode():
                work()
        except Exception as error:
            journal.gap(f"A torch operator in a graph could not be replayed: {error}")

    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(replay)
    keep_for_graph(callback)
    hip.call("hipLaunchHostFunc", current_stream().cuda_stream, callback, None)
