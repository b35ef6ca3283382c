"""Replaces torch.cuda with one MI355X."""

import contextlib
import inspect
import sys
import threading
from collections.abc import Callable
from typing import Any

import torch

from .. import hip, journal, rocm
from ..stand_in import StandIn, gap_on_failure
from . import modes, streams


class _Properties(StandIn, real=getattr(torch._C, "_CudaDeviceProperties", object)):
    pass


PROPERTIES = _Properties(
    name="AMD Instinct MI355X",
    gcnArchName="gfx950:sramecc+:xnack-",
    major=9,
    minor=5,
    multi_processor_count=hip.COMPUTE_UNITS,
    warp_size=hip.WAVE_SIZE,
    total_memory=hip.MEMORY_BYTES,
    shared_memory_per_block=hip.LDS_BYTES,
    shared_memory_per_multiprocessor=hip.LDS_BYTES,
    max_threads_per_block=1024,
    max_threads_per_multi_processor=2048,
    regs_per_multiprocessor=131072,
    L2_cache_size=4 << 20,
)

_CONSTANT_ANSWERS = {
    "is_available": True,
    "is_initialized": True,
    "is_bf16_supported": True,
    "device_count": 1,
    "current_device": 0,
    "get_device_name": PROPERTIES.name,
    "get_device_capability": (PROPERTIES.major, PROPERTIES.minor),
    "get_device_properties": PROPERTIES,
    "get_arch_list": ["gfx950"],
    "mem_get_info": (hip.MEMORY_BYTES, hip.MEMORY_BYTES),
    **dict.fromkeys(["memory_allocated", "memory_reserved", "max_memory_allocated", "max_memory_reserved"], 0),
    **dict.fromkeys(["init", "set_device", "empty_cache", "reset_peak_memory_stats", "_sleep"], None),
    "set_per_process_memory_fraction": None,
}


class _DeviceContext(contextlib.nullcontext[None]):
    def __init__(self, device: Any) -> None:
        super().__init__()


class _Generator(torch.Generator):
    def __new__(cls, device: Any = None) -> "_Generator":
        return super().__new__(cls)

    def __init__(self, device: Any = None) -> None:
        pass


def install() -> None:
    torch.version.hip, torch.version.cuda = rocm.HIP_VERSION, None
    replacements: dict[str, Any] = {name: _answer(value) for name, value in _CONSTANT_ANSWERS.items()}
    for name in "Stream Event CUDAGraph graph graph_pool_handle default_stream current_stream set_stream".split():
        replacements[name] = getattr(streams, name)
    replacements.update(
        _lazy_init=_refuse_real_device,
        device=_DeviceContext,
        device_of=_DeviceContext,
        synchronize=streams.synchronize,
        stream=lambda stream: stream or contextlib.nullcontext(),
        ExternalStream=lambda stream_ptr, device=None: streams.Stream(handle=stream_ptr),
        is_current_stream_capturing=streams.is_capturing,
        make_graphed_callables=_ungraphed,
        manual_seed=torch.default_generator.manual_seed,
        manual_seed_all=torch.default_generator.manual_seed,
    )
    vars(torch.cuda).update(replacements, _lazy_call=_answer(None))
    vars(torch.cuda.graphs).update({name: replacements[name] for name in ("CUDAGraph", "graph", "graph_pool_handle")})
    vars(torch.cuda.streams).update({name: replacements[name] for name in ("Stream", "Event", "ExternalStream")})
    vars(torch.accelerator).update(
        {name: replacements[name] for name in replacements.keys() & torch.accelerator.__all__}
    )
    vars(torch.accelerator).update(current_device_index=_answer(0))
    vars(torch.cuda.nvtx).update(range_push=_answer(0), range_pop=_answer(0), mark=_answer(None))
    _replace_driver_calls()
    vars(torch).update(Generator=_Generator, compile=_uncompiled)
    # TorchScript would run operators out of our modes' sight. Disabled, it hands back the Python function.
    torch.jit._state.disable()
    modes.enter()
    _extend_modes_to_threads()
    # A replay must meet the same warm-up data, and the cores belong to the emulator.
    torch.default_generator.manual_seed(0)
    torch.set_num_threads(1)


def _answer(value: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: value


def _replace_driver_calls() -> None:
    """Some programs call these directly to save time."""
    for name, member in list(vars(torch._C).items()):
        if name.startswith(("_cuda_", "_accelerator_")) and inspect.isbuiltin(member):
            setattr(torch._C, name, gap_on_failure(member, f"torch._C.{name}"))
    vars(torch._C).update(
        _cuda_getCurrentRawStream=lambda device: streams.current_stream().cuda_stream,
        _cuda_getDevice=torch.cuda.current_device,
        _cuda_synchronize=torch.cuda.synchronize,
    )


def _refuse_real_device() -> None:
    """Each function of torch.cuda that has no stand-in comes here. So does the mere mention of the device in C++."""
    caller = sys._getframe(1)
    if caller.f_globals["__name__"].startswith("torch.cuda"):
        raise journal.gap(f"torch.cuda.{caller.f_code.co_name} has no stand-in.")


def _uncompiled(model: Any = None, **options: Any) -> Any:
    journal.note("torch.compile was left out: the code ran eagerly, and Inductor's kernels were not checked.")
    return _uncompiled if model is None else model


def _ungraphed(callables: Any, *args: Any, **kwargs: Any) -> Any:
    raise journal.gap("torch.cuda.make_graphed_callables has no stand-in. torch.cuda.graph has.")


def _extend_modes_to_threads() -> None:
    start = threading.Thread.start

    def start_with_modes(thread: threading.Thread) -> None:
        vars(thread)["run"] = modes.active()(thread.run)
        start(thread)

    threading.Thread.start = start_with_modes  # type: ignore[method-assign, assignment]
