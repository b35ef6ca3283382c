"""Operators that torch has on a GPU and lacks on a CPU, in terms of those that it has there."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_map_only

from . import memory

#: They move elements without reading them, so for a one-byte type they can work on bytes.
_MOVERS = {
    "cat",
    "clone",
    "copy_",
    "_to_copy",
    "flip",
    "gather",
    "index",
    "index_put_",
    "index_select",
    "repeat",
    "roll",
}
_MOVERS |= {"stack", "zero_", "zeros_like", "index_copy_", "where"}


def function_for(operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> Callable[..., Any]:
    name = operator.overloadpacket.__name__
    if name in ("mm", "bmm", "addmm", "baddbmm") and operator._overloadname == "dtype":
        return _with_output_type(operator.overloadpacket)
    if name == "histc" and operator._overloadname == "default" and not args[0].is_floating_point():
        return lambda tensor, *rest, **named: operator(tensor.double(), *rest, **named).to(tensor.dtype)
    if name in _MOVERS:
        types = {each.dtype for each in memory.tensors_in(args) if each.is_floating_point() or name == "copy_"}
        types |= {kwargs["dtype"]} if kwargs.get("dtype") else set()
        if len(types) == 1 and (dtype := types.pop()).is_floating_point and dtype.itemsize == 1:
            return _on_bytes(operator, dtype)
    return operator


def _with_output_type(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def multiply(*args: Any, **kwargs: Any) -> Tensor:
        *operands, dtype = args
        wide = torch.promote_types(dtype, torch.float32)
        return product(*(operand.to(wide) for operand in operands), **kwargs).to(dtype)

    return multiply


def _on_bytes(operator: OpOverload, dtype: torch.dtype) -> Callable[..., Tensor]:
    def move(*args: Any, **kwargs: Any) -> Tensor:
        kwargs.pop("dtype", None)
        as_bytes = tree_map_only(Tensor, lambda each: each.view(torch.uint8) if each.dtype == dtype else each, args)
        result = operator(*as_bytes, **kwargs)
        if operator.overloadpacket.__name__.endswith("_"):
            return args[0]  # type: ignore[no-any-return]
        # A view would keep the bytes' tensor as its base, and that one does not move to the device.
        return torch.empty(0, dtype=dtype).set_(result.untyped_storage(), 0, result.shape, result.stride())

    return move if operator._overloadname not in ("out", "self_out", "Tensor_out") else operator
