"""Has Triton compile for gfx950 and launch on the emulator."""

import ctypes
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import triton
from triton.backends.amd.driver import HIPDriver, make_tensordesc_arg
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from . import autotuning, hip, journal, settings
from .cuda import memory, modes, streams
from .stand_in import StandIn

_INTEGER_BYTES = {"1": 1, "8": 1, "16": 2, "32": 4, "64": 8}
_FLOAT_FORMATS = {"fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}
_NULL = bytes(8)
_REGISTER_COUNT = 4
_REACHABLE = (memory.Place.DEVICE, memory.Place.PINNED)


class _Driver(StandIn, real=HIPDriver):
    pass


class _Launcher:
    """Has the members of Triton's HIPLauncher, since some callers use them directly to save time."""

    profile_scratch_size = 0
    profile_scratch_align = 1

    def __init__(self, source: Any, metadata: Any) -> None:
        self._types = tuple(source.signature.values())
        self.launch_cooperative_grid = getattr(metadata, "launch_cooperative_grid", False)

    def __call__(self, x: int, y: int, z: int, stream: int, function: int, *rest: Any) -> None:
        self.launch(self.launch_cooperative_grid, x, y, z, stream, function, None, *rest)

    def launch(self, cooperative: bool, x: int, y: int, z: int, stream: int, function: int, *rest: Any) -> None:
        _, (warps, _, lds), launch_metadata, enter_hook, exit_hook, *values = rest
        if len(values) != len(self._types):
            raise TypeError(f"the kernel takes {len(self._types)} arguments ({len(values)} given)")
        # The last two are Triton's global and profiling scratch buffers.
        arguments = [*_encode(self._types, values), _NULL, _NULL]
        if enter_hook is not None:
            enter_hook(launch_metadata)
        if x * y * z > 0:
            hip.launch(function, (x, y, z), warps * hip.WAVE_SIZE, lds, stream, arguments, cooperative)
        if exit_hook is not None:
            exit_hook(launch_metadata)


def _encode(type_: Any, value: Any) -> Iterator[bytes]:
    if isinstance(type_, tuple):
        for member_type, member in zip(type_, value, strict=True):
            yield from _encode(member_type, member)
    elif type_.startswith("tensordesc"):
        rank = len(value.shape)
        types = ("*", *["i64"] * 2 * rank, "i1", *["i32"] * rank, *["i64"] * rank)
        yield from _encode(types, make_tensordesc_arg(value, None, None))
    elif type_.startswith("*"):
        if isinstance(value, torch.Tensor) and value.numel() and memory.place_of(value) not in _REACHABLE:
            raise ValueError("Pointer argument cannot be accessed from Triton (cpu tensor?)")
        yield struct.pack("Q", value.data_ptr() if hasattr(value, "data_ptr") else value or 0)
    elif type_ == "bf16":
        yield struct.pack("<f", value)[2:]
    elif type_ in _FLOAT_FORMATS:
        yield struct.pack(_FLOAT_FORMATS[type_], value)
    elif type_ != "constexpr":
        yield (int(value) % 2**64).to_bytes(8, "little")[: _INTEGER_BYTES[type_[1:]]]


def _load_binary(name: str, image: bytes, lds: int, device: int) -> tuple[int, int, int, int, int]:
    module, function = hip.load_kernel(image, name)
    registers = ctypes.c_int()
    hip.call("hipFuncGetAttribute", ctypes.byref(registers), _REGISTER_COUNT, function)
    return module, function, registers.value, 0, 1024


def _device_properties(device: int) -> dict[str, Any]:
    return {
        "arch": "gfx950",
        "max_shared_mem": hip.LDS_BYTES,
        "max_num_regs": 131072,
        "max_threads_per_sm": 2048,
        "multiprocessor_count": hip.COMPUTE_UNITS,
        "warpSize": hip.WAVE_SIZE,
    }


def _run_once(kernel_call: Callable[[], Any], *args: Any, quantiles: Any = None, **kwargs: Any) -> Any:
    """Stands for a benchmark, which would mean nothing here and take hours."""
    kernel_call()
    return [1.0] * len(quantiles) if quantiles and len(quantiles) > 1 else 1.0


def _report_compile_errors() -> None:
    compile_kernel = JITFunction._do_compile

    def reporting(kernel: Any, *args: Any) -> Any:
        try:
            with modes.suspended():
                return compile_kernel(kernel, *args)
        except Exception as error:
            if not autotuning.tolerates(error):
                vars(error)["build_error"] = journal.build_failed(f"The Triton kernel {kernel.__name__}", _why(error))
            raise

    JITFunction._do_compile = reporting


def _why(error: BaseException) -> str:
    """An error inside a called function is the cause of one at the call."""
    while error.__cause__ and isinstance(error.__cause__, triton.CompilationError):
        error = error.__cause__
    lines = f"{error}\n{error.__cause__ or ''}".strip().splitlines()
    return "\n".join(lines[-4:])


def install() -> None:
    driver = _Driver(
        utils=SimpleNamespace(load_binary=_load_binary, get_device_properties=_device_properties),
        launcher_cls=_Launcher,
        is_active=lambda: True,
        get_current_target=lambda: GPUTarget("hip", "gfx950", hip.WAVE_SIZE),
        get_current_device=lambda: 0,
        set_current_device=lambda device: None,
        get_device_capability=torch.cuda.get_device_capability,
        get_current_stream=lambda device=None: streams.current_stream().cuda_stream,
        get_active_torch_device=lambda: modes.GPU,
        get_device_interface=lambda: torch.cuda,
        get_empty_cache_for_benchmark=lambda: torch.empty(1, dtype=torch.int32, device=modes.GPU),
        clear_cache=lambda cache: None,
        get_benchmarker=lambda: _run_once,
    )
    vars(triton.runtime.driver).update(_default=driver, _active=driver)
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = _run_once
    # Triton would hash its 400 MB of compiler at every start.
    compiler = Path(triton._C.libtriton.__file__).stat()
    triton.runtime.cache.triton_key = lambda: f"{triton.__version__}-{compiler.st_size}-{compiler.st_mtime_ns}"
    if settings.report_dir():
        # Triton's key ignores the file, so findings would name the first file that ever held the same kernel.
        key_of = triton.compiler.ASTSource.hash
        triton.compiler.ASTSource.hash = lambda source: key_of(source) + source.fn.fn.__code__.co_filename
    _report_compile_errors()
    autotuning.install()
