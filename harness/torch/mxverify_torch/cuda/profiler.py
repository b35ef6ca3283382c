"""torch.profiler, with the emulator's launches as the events of the GPU."""

from typing import Any

import torch
from torch._C._autograd import DeviceType
from torch.autograd.profiler_util import FunctionEvent
from torch.profiler import ProfilerActivity

from .. import hip, journal, run_log

#: Only so that a longer kernel shows a longer time, and none shows zero.
_INSTRUCTIONS_PER_MICROSECOND = 1e6


def install() -> None:
    profile: Any = torch.autograd.profiler.profile
    construct, start, stop = profile.__init__, profile._start_trace, profile.__exit__
    parse = profile._parse_kineto_results

    def construct_for_cpu(self: Any, *args: Any, use_cuda: bool = False, use_device: Any = None, **kwargs: Any) -> None:
        construct(self, *args, **{**kwargs, "use_cpu": True})
        self.wants_kernels, self.run_log, self.launches = use_cuda or use_device == "cuda", None, []

    def start_watching(self: Any) -> None:
        if self.wants_kernels:
            if not (file := run_log.own_file()):
                raise journal.gap("torch.profiler sees kernels only under `mxverify run`.")
            journal.note("It profiles its kernels. Emulated times mean nothing.")
            self.run_log = run_log.Reader(file)
            _new_launches(self.run_log)
        start(self)

    def stop_watching(self: Any, *exception: Any) -> None:
        if self.run_log:
            torch.cuda.synchronize()
            self.launches = _new_launches(self.run_log)
        stop(self, *exception)
        self.use_device = "cuda" if self.wants_kernels else None

    def parse_with_kernels(self: Any, *args: Any, **kwargs: Any) -> Any:
        return parse(self, *args, **kwargs) + _events_of(self.launches)

    # Without this, a profile that names no activities would leave the GPU out.
    vars(torch.profiler.profiler)["supported_activities"] = lambda: {ProfilerActivity.CPU, ProfilerActivity.CUDA}
    profile.__init__, profile._start_trace, profile.__exit__ = construct_for_cpu, start_watching, stop_watching
    profile._parse_kineto_results = parse_with_kernels


def _new_launches(reader: run_log.Reader) -> list[run_log.Record]:
    hip.finish()
    return [launch for activity in reader.new_activities() for launch in activity["launches"]]


def _events_of(launches: list[run_log.Record]) -> list[FunctionEvent]:
    events, now = [], 0.0
    for index, launch in enumerate(launches):
        start, now = now, now + 1 + launch["instructions"] / _INSTRUCTIONS_PER_MICROSECOND
        name = torch._C._demangle(launch["kernel"])
        details = {"stack": [], "use_device": "cuda", "device_type": DeviceType.CUDA, "trace_name": name}
        events.append(FunctionEvent(-1 - index, name, 0, start, now, **details))  # type: ignore[no-untyped-call]
    return events
