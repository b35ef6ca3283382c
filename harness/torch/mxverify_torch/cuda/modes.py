"""The two layers between a program and torch.

The outer one sees calls as the program makes them. It speaks of "cuda" outward and of the CPU inward, and decides
where results belong. The inner one sees every operator, and puts new tensors there.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch._ops import OpOverload
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from .. import journal
from . import memory, streams
from .host_work import HostWork

GPU = torch.device("cuda", 0)
CPU = torch.device("cpu")

_ALLOCATORS = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
_SAME_DEVICE = {"cat", "stack", "mm", "matmul", "bmm", "addmm", "gather", "index_select"}
_OVERWRITERS = {"copy_", "fill_", "zero_"}

_thread = threading.local()


def enter() -> None:
    """Turns both layers on for the rest of this thread's life."""
    torch._C._push_on_torch_function_stack(_Calls())
    torch._C._push_on_torch_dispatch_stack(_Operators())


@contextlib.contextmanager
def active() -> Iterator[None]:
    with _Calls(), _Operators():
        yield


@contextlib.contextmanager
def suspended() -> Iterator[None]:
    with torch._C.DisableTorchFunction(), _disable_current_modes():  # type: ignore[no-untyped-call]
        yield


def is_gpu(device: Any) -> bool:
    return isinstance(device, int) or torch.device(device).type == "cuda"


@contextlib.contextmanager
def _results_go(to_device: bool) -> Iterator[None]:
    outer = getattr(_thread, "to_device", False)
    _thread.to_device = to_device
    try:
        yield
    finally:
        _thread.to_device = outer


def _to(tensor: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Tensor:
    device, dtype, _, memory_format = torch._C._nn._parse_to(*args, **kwargs)
    was_on_device = memory.is_on_device(tensor)
    if args and isinstance(args[0], Tensor):
        to_device = memory.is_on_device(args[0])
    else:
        to_device = was_on_device if device is None else is_gpu(device)
    with _results_go(to_device):
        copy = copy or to_device != was_on_device
        return tensor.to(dtype or tensor.dtype, copy=copy, memory_format=memory_format or torch.preserve_format)


def _numpy(tensor: Tensor, force: bool = False) -> Any:
    if tensor.numel() and memory.is_on_device(tensor) and not force:
        raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
    return _to(tensor, CPU).numpy(force=force)


_ANSWERS: dict[Any, Callable[..., Any]] = {
    vars(torch._C.TensorBase)["device"].__get__: lambda tensor: GPU if memory.is_on_device(tensor) else CPU,
    vars(torch._C.TensorBase)["is_cuda"].__get__: memory.is_on_device,
    vars(torch._C.TensorBase)["is_cpu"].__get__: lambda tensor: not memory.is_on_device(tensor),
    Tensor.get_device: lambda tensor: 0 if memory.is_on_device(tensor) else -1,
    Tensor.to: _to,
    Tensor.cuda: lambda tensor, *args, **kwargs: _to(tensor, GPU),
    Tensor.cpu: lambda tensor, *args, **kwargs: _to(tensor, CPU),
    Tensor.__deepcopy__: lambda tensor, memo: _to(tensor, tensor.dtype, copy=True),
    Tensor.pin_memory: lambda tensor, *args, **kwargs: tensor.clone(),
    Tensor.record_stream: lambda tensor, stream: None,
    Tensor.numpy: _numpy,
    Tensor.tolist: lambda tensor: _to(tensor, CPU).tolist(),
}
#: These make their result without calling an operator that the inner layer sees.
_CONSTRUCTORS = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor}


class _Calls(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func in _ANSWERS:
            return _ANSWERS[func](*args, **kwargs)
        if kwargs.get("pin_memory"):
            kwargs["pin_memory"] = False
        if kwargs.get("device") is None and _device.CURRENT_DEVICE and func in _device._device_constructors():
            kwargs["device"] = _device.CURRENT_DEVICE
        if kwargs.get("device") is None:
            to_device = any(map(memory.is_on_device, memory.tensors_in((args, kwargs))))
        elif to_device := is_gpu(kwargs["device"]):
            kwargs["device"] = CPU
        with _results_go(to_device and func not in _CONSTRUCTORS):
            result = func(*args, **kwargs)
        return _to(result, GPU if to_device else CPU) if func in _CONSTRUCTORS else result


class _Operators(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operator imports torch's compiler, which takes seconds."""
        return False

    def __torch_dispatch__(self, func: OpOverload, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func.namespace != "aten":
            return _run_custom_operator(func, args, kwargs)
        try:
            result = _run_operator(func, args, kwargs, getattr(_thread, "to_device", False))
        except NotImplementedError as error:
            raise journal.gap(f"torch cannot run {func} on a CPU: {str(error).split('. ')[0]}.") from error
        except RuntimeError as error:
            if "not resizable" in str(error):
                raise journal.gap(f"{func} would enlarge a tensor in place, which has no stand-in.") from error
            raise
        if streams.is_capturing():
            streams.keep_for_graph(result)
        return result


def _run_custom_operator(operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Its body is the user's or aiter's code, so both layers come back on."""
    key = DispatchKey.CUDA if operator.has_kernel_for_dispatch_key(DispatchKey.CUDA) else DispatchKey.CPU
    with active():
        return operator.redispatch(torch._C.DispatchKeySet(key), *args, **kwargs)


def _run_operator(operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any], to_device: bool) -> Any:
    name = operator.overloadpacket.__name__
    if name.startswith("_scaled_mm"):
        raise journal.gap(f"torch.{name} runs a kernel of hipBLASLt, which is not available to the emulator.")
    if torch.Tag.inplace_view in operator.tags or name in _ALLOCATORS:
        result = operator(*args, **kwargs)
        if (name in _ALLOCATORS or name == "resize_") and to_device and not memory.is_on_device(result):
            memory.move_to_device(result, keep_contents=False)
        return result

    reads: list[Tensor] = []
    writes: list[Tensor] = []
    ignores_values = torch.Tag.nondeterministic_seeded in operator.tags or name.startswith("new_") or "_like" in name
    for index, parameter in enumerate(operator._schema.arguments):
        tensors = list(memory.tensors_in(args[index] if index < len(args) else kwargs.get(parameter.name)))
        is_written = parameter.alias_info is not None and parameter.alias_info.is_write
        if is_written:
            writes += tensors
        if not ignores_values and not (is_written and (parameter.is_out or name in _OVERWRITERS)):
            reads += tensors
    if torch.Tag.pointwise in operator.tags or name in _SAME_DEVICE:
        _require_one_device(reads)
    return HostWork(operator, args, kwargs, reads, writes).run(to_device)


def _require_one_device(tensors: Sequence[Tensor]) -> None:
    if len({memory.is_on_device(tensor) for tensor in tensors if tensor.dim() and tensor.numel()}) > 1:
        raise RuntimeError("Expected all tensors to be on the same device, but found two devices, cuda:0 and cpu!")
