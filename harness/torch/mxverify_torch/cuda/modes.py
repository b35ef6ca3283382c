"""The two layers between a program and torch.

The outer one sees calls as the program makes them. It speaks of "cuda" outward and of the CPU inward, and decides
where results belong. The inner one sees every operator, and puts new tensors there.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch._ops import OpOverload
from torch.overrides import TorchFunctionMode
from torch.utils import _device
from torch.utils._python_dispatch import TorchDispatchMode

from .. import journal
from . import autocast, memory, operators, streams, tensor_methods
from .plain_torch import suspended
from .tensor_methods import CPU, GPU, is_gpu

__all__ = ["CPU", "GPU", "Calls", "active", "enter", "is_gpu", "suspended"]

#: pytest leaves these layers out of its tracebacks.
__tracebackhide__ = True
#: These make their result without calling an operator that the inner layer sees.
_CONSTRUCTORS = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor}
_REAL_DEVICE = re.compile(r"CUDA driver|NVIDIA driver|No (CUDA|HIP) GPUs|no CUDA-capable|not compiled with CUDA")
#: torch frees a mode as it pops it, unless something else holds it too.
_entered: list[Any] = []


def enter() -> None:
    """Turns both layers on for the rest of this thread's life."""
    _entered.extend([calls := Calls(), operators_layer := _Operators()])
    torch._C._push_on_torch_function_stack(calls)
    torch._C._push_on_torch_dispatch_stack(operators_layer)


@contextlib.contextmanager
def active() -> Iterator[None]:
    with Calls(), _Operators():
        yield


class Calls(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        try:
            return self._call(func, args, dict(kwargs or {}))
        except (RuntimeError, AssertionError) as error:
            if not isinstance(error, journal.Gap) and _REAL_DEVICE.search(str(error)):
                raise journal.gap(f"torch's {func.__name__} went to a real GPU here, and has no stand-in.") from error
            raise

    @staticmethod
    def _call(func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if func in tensor_methods.ANSWERS:
            return tensor_methods.ANSWERS[func](*args, **kwargs)
        if is_pinned := kwargs.get("pin_memory"):
            kwargs["pin_memory"] = False
        if kwargs.get("device") is None and _device.CURRENT_DEVICE and func in _device._device_constructors():
            kwargs["device"] = _device.CURRENT_DEVICE
        if kwargs.get("device") is None:
            to_device = any(map(memory.is_on_device, memory.tensors_in((args, kwargs))))
        elif to_device := is_gpu(kwargs["device"]):
            kwargs["device"] = CPU
        if func in _CONSTRUCTORS:
            result = _construct(func, args, kwargs, to_device)
        else:
            is_cast = to_device and torch.is_autocast_enabled("cuda")
            with tensor_methods.results_go(to_device), autocast.applied() if is_cast else contextlib.nullcontext():
                result = func(*args, **kwargs)
        return tensor_methods.pinned(result) if is_pinned else result


def _construct(constructor: Any, args: Sequence[Any], kwargs: dict[str, Any], to_device: bool) -> Tensor:
    requires_grad = kwargs.pop("requires_grad", False)
    data = args[-1] if args else None
    with tensor_methods.results_go(to_device and isinstance(data, Tensor) and memory.is_on_device(data)):
        result: Tensor = constructor(*args, **kwargs)
    if to_device != memory.is_on_device(result):
        result = tensor_methods.to(result, GPU if to_device else CPU)
    return result.requires_grad_() if requires_grad else result


class _Operators(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operator imports torch's compiler, which takes seconds."""
        return False

    def __torch_dispatch__(self, func: OpOverload, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if any(type_.__torch_dispatch__ is not Tensor.__torch_dispatch__ for type_ in types):
            # A subclass comes back here with the plain tensors that it holds.
            return NotImplemented
        if func.namespace != "aten":
            return _run_custom_operator(func, args, kwargs)
        if func.is_view and func.has_kernel_for_dispatch_key(DispatchKey.CompositeImplicitAutograd):
            # In inference mode, `reshape` and its kin arrive whole, and they may copy.
            with self:
                return func._op_dk(DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        try:
            with torch._C.DisableTorchFunction():  # type: ignore[no-untyped-call]
                result = operators.run(func, args, kwargs, tensor_methods.results_go_to_device())
        except NotImplementedError as error:
            if not tensor_methods.results_go_to_device():
                raise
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
    tensors = list(memory.tensors_in((args, kwargs)))
    is_for_gpu = not tensors or any(map(memory.is_on_device, tensors))
    has_gpu_body = operator.has_kernel_for_dispatch_key(DispatchKey.CUDA)
    with active():
        key = DispatchKey.CUDA if is_for_gpu and has_gpu_body else DispatchKey.CPU
        return operator.redispatch(torch._C.DispatchKeySet(key), *args, **kwargs)
