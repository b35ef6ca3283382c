"""Replaces torch.cuda with one MI355X."""

import collections
import contextlib
import inspect
import itertools
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

import torch

from .. import hip, journal, rocm, settings
from ..stand_in import StandIn, gap_on_failure
from . import memory, modes, profiler, streams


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
    uuid="00000000-0000-0000-0000-000000000000",
    is_integrated=0,
    is_multi_gpu_board=0,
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
    **dict.fromkeys(["init", "empty_cache", "ipc_collect", "_sleep", "set_per_process_memory_fraction"], None),
    **dict.fromkeys(["reset_peak_memory_stats", "reset_max_memory_allocated", "reset_accumulated_memory_stats"], None),
    "memory_stats": collections.defaultdict(int),
    "memory_summary": "The emulator keeps no statistics of memory.",
    "can_device_access_peer": False,
}


class _DeviceContext(contextlib.nullcontext[None]):
    def __init__(self, device: Any) -> None:
        super().__init__()


class _GeneratorType(type(torch.Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, torch._C.Generator)


class _Generator(torch.Generator, metaclass=_GeneratorType):
    """A CPU's generator, whatever device it names, so its numbers are not a GPU's."""

    def __new__(cls, device: Any = "cpu") -> "_Generator":
        return super().__new__(cls)

    def __init__(self, device: Any = "cpu") -> None:
        self._device = torch.device(device)

    @property
    def device(self) -> torch.device:  # type: ignore[override]
        return self._device


class _LegacyType:
    is_cuda = True

    def __init__(self, on_host: Any) -> None:
        self._on_host, self.dtype = on_host, on_host.dtype

    def __call__(self, *args: Any) -> Any:
        return self._on_host(*args).cuda()

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._on_host) and value.is_cuda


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
        manual_seed=_alias(torch.default_generator.manual_seed),
        manual_seed_all=_alias(torch.default_generator.manual_seed),
        seed=_alias(torch.default_generator.seed),
        initial_seed=_alias(torch.default_generator.initial_seed),
        get_rng_state=lambda device=None: torch.get_rng_state(),
        get_rng_state_all=lambda: [torch.get_rng_state()],
        set_rng_state=lambda new_state, device=None: torch.set_rng_state(new_state),
        set_rng_state_all=lambda new_states: torch.set_rng_state(*new_states),
        default_generators=(torch.default_generator,),
        set_device=_set_device,
    )
    # The constructors of the legacy types, such as torch.cuda.FloatTensor, go straight to the driver.
    for name in ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short"):
        replacements[f"{name}Tensor"] = _LegacyType(getattr(torch, f"{name}Tensor"))
    for module in (torch.cuda.memory, torch.cuda.random):
        vars(module).update({name: replacements[name] for name in replacements.keys() & vars(module).keys()})
    vars(torch.cuda).update(replacements, _lazy_call=_answer(None))
    vars(torch.cuda.graphs).update({name: replacements[name] for name in ("CUDAGraph", "graph", "graph_pool_handle")})
    vars(torch.cuda.streams).update({name: replacements[name] for name in ("Stream", "Event", "ExternalStream")})
    vars(torch.accelerator).update(
        {name: _alias(replacements[name]) for name in replacements.keys() & torch.accelerator.__all__ if name.islower()}
    )
    vars(torch.accelerator).update(current_device_index=_answer(0), current_accelerator=_answer(torch.device("cuda")))
    vars(torch.cuda.nvtx).update(range_push=_answer(0), range_pop=_answer(0), mark=_answer(None))
    _replace_driver_calls()
    vars(torch).update(Generator=_Generator, compile=_uncompiled)
    torch.Tensor.record_stream = memory.record_stream  # type: ignore[method-assign, assignment]
    # TorchScript would run operators out of our modes' sight. Disabled, it hands back the Python function.
    torch.jit._state.disable()
    torch.serialization.register_package(0, _location_of_storage, _restore_storage)
    profiler.install()
    modes.enter()
    _extend_modes_to_threads()
    # A user's `backward` is called from inside one of torch's functions, where the outer layer is off.
    vars(torch.autograd)["_engine_run_backward"] = _with_outer_layer(torch.autograd.graph._engine_run_backward)
    # A second run must meet the same data.
    torch.default_generator.manual_seed(0)
    if not settings.report_dir():
        # A submission's operators are small, and the cores belong to the emulator.
        torch.set_num_threads(1)


def _set_device(device: Any) -> None:
    modes.is_gpu(device)


def _with_outer_layer(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        with modes.Calls():
            return function(*args, **kwargs)

    return call


def _location_of_storage(storage: Any) -> str | None:
    if not memory.is_device_address(storage.data_ptr()):
        return None
    streams.current_stream().synchronize()
    return "cuda:0"


def _restore_storage(storage: Any, location: str) -> Any:
    if not location.startswith("cuda"):
        return None
    with modes.suspended():
        raw = torch.empty(0, dtype=torch.uint8).set_(storage)
        memory.move(raw, memory.Place.DEVICE)
        return raw.untyped_storage()


def _answer(value: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: value


def _alias(function: Callable[..., Any]) -> Callable[..., Any]:
    """torch's compiler refuses to be imported if two of the names that it has rules for are one object."""
    return lambda *args, **kwargs: function(*args, **kwargs)


def _replace_driver_calls() -> None:
    """Some programs call these directly to save time."""
    for name, member in list(vars(torch._C).items()):
        if name.startswith(("_cuda_", "_accelerator_")) and inspect.isbuiltin(member):
            setattr(torch._C, name, gap_on_failure(member, f"torch._C.{name}"))
    vars(torch._C).update(
        _cuda_getCurrentRawStream=lambda device: streams.current_stream().cuda_stream,
        _cuda_getDevice=_answer(0),
        _cuda_synchronize=_alias(streams.synchronize),
    )


def _refuse_real_device() -> None:
    """Each function of torch.cuda that has no stand-in comes here. So does the mere mention of the device in C++."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    if inside := list(itertools.takewhile(lambda frame: frame.f_globals["__name__"].startswith("torch.cuda"), frames)):
        raise journal.gap(f"torch.cuda.{inside[-1].f_code.co_name} has no stand-in.")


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
