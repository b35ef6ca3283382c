"""The Python half of the stand-in for torch's C++ API. include/torch_stand_in/python.h calls these by name."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..cuda import memory, modes, streams

#: C++ takes their last argument by position, and Python only by keyword.
_TAKE_ALPHA = {"add", "add_", "sub", "sub_"}


class _Options(dict[str, Any]):
    pass


def constant(name: str) -> Any:
    return getattr(torch, name)


def options(dtype: torch.dtype | None, device: str | None) -> _Options:
    return _Options({key: value for key, value in (("dtype", dtype), ("device", device)) if value is not None})


def make_slice(start: int | None, stop: int | None, step: int | None) -> slice:
    return slice(start, stop, step)


def attribute(tensor: Tensor, name: str) -> Any:
    return getattr(tensor, name)


def storage(tensor: Tensor) -> tuple[int, int]:
    return memory.address_of(tensor), tensor.untyped_storage().nbytes()


def text(value: Any) -> str:
    return str(value).removeprefix("torch.")


def method(name: str, tensor: Tensor | None, args: list[Any]) -> Any:
    if tensor is None:
        raise RuntimeError(f"{name}() was called on an undefined Tensor")
    if hasattr(tensor, name):
        return _call(getattr(tensor, name), name, args)
    return function(name, [tensor, *args])


def function(name: str, args: list[Any]) -> Any:
    if name.endswith("_out"):
        return _call(getattr(torch, name.removesuffix("_out")), name, args[1:], out=args[0])
    return _call(getattr(torch, name, None) or getattr(torch.ops.aten, name), name, args)


def get_item(tensor: Tensor, indices: list[Any]) -> Tensor:
    return tensor[tuple(indices)]


def set_item(tensor: Tensor, indices: list[Any], value: Any) -> None:
    tensor[tuple(indices)] = value


def from_blob(pointer: int, sizes: list[int], strides: list[int] | None, given: _Options) -> Tensor:
    dtype = given.get("dtype", torch.float32)
    strides = strides or list(torch.empty(sizes, device="meta").stride())
    size = (1 + sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))) * dtype.itemsize
    if modes.is_gpu(given.get("device", "cpu")):
        raw = memory.wrap(pointer, size)
    else:
        raw = torch.frombuffer((ctypes.c_uint8 * size).from_address(pointer), dtype=torch.uint8)
    return raw.view(dtype).as_strided(sizes, strides)


def current_stream() -> int:
    return streams.current_stream().cuda_stream


def synchronize() -> None:
    torch.cuda.synchronize()


def new_stream() -> int:
    return streams.Stream().cuda_stream


def set_stream(handle: int) -> None:
    streams.set_stream(streams.Stream(handle=handle))


def define_operator(namespace: str, schema: str, implementation: Callable[..., Any]) -> None:
    """An operator of TORCH_LIBRARY is a plain function here, since there is only one device to dispatch to."""
    name = schema.partition("(")[0].rpartition(":")[2].strip()
    operator = functools.partial(implementation)
    vars(operator)["default"] = operator
    setattr(getattr(torch.ops, namespace), name, operator)


def _call(callee: Callable[..., Any], name: str, args: Sequence[Any], **kwargs: Any) -> Any:
    positional = []
    for argument in args:
        if isinstance(argument, _Options):
            kwargs.update(argument)
        elif isinstance(argument, torch.dtype) and name != "view":
            kwargs["dtype"] = argument
        elif isinstance(argument, torch.memory_format):
            kwargs["memory_format"] = argument
        else:
            positional.append(argument)
    while positional and positional[-1] is None:
        positional.pop()
    operands = 1 if isinstance(getattr(callee, "__self__", None), Tensor) else 2
    if name in _TAKE_ALPHA and len(positional) > operands:
        kwargs["alpha"] = positional.pop()
    if name == "to" and kwargs:
        kwargs.update(zip(("non_blocking", "copy"), positional, strict=False))
        positional = []
    return callee(*positional, **kwargs)
