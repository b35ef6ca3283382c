"""Runs one of torch's operators as a GPU would: says what it reads and writes, and where its results belong."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tag, Tensor
from torch._ops import OpOverload

from .. import budget, hip, journal
from . import memory, streams, substitutes
from .host_work import HostWork
from .memory import Place

_ALLOCATORS = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
_SAME_DEVICE = {"cat", "stack", "mm", "matmul", "bmm", "addmm", "gather", "index_select"}
_OVERWRITERS = {"copy_", "fill_", "zero_", "normal_", "uniform_", "random_", "exponential_", "bernoulli_"}
_INDEXERS = {"index", "index_put_"}
_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "matmul"}
_RETURN_NUMBERS = {"_local_scalar_dense", "item", "is_nonzero", "equal", "allclose"}


def run(operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any], to_device: bool) -> Any:
    name = operator.overloadpacket.__name__
    if operator.is_view or (Tag.inplace_view in operator.tags and name != "resize_"):
        return operator(*args, **kwargs)
    tensors = list(memory.tensors_in((args, kwargs)))
    if budget.is_limited():
        _charge(name, args, tensors)
    if not to_device and not any(map(memory.place_of, tensors)):
        return operator(*args, **kwargs)
    if name.startswith("_scaled_") and name.endswith(("mm", "mm_v2")):
        raise journal.gap(f"torch.{name} runs a kernel of hipBLASLt, which is not available to the emulator.")
    if name in _ALLOCATORS or name == "resize_":
        result = operator(*args, **kwargs)
        if to_device and not result.is_meta and not memory.is_device_address(memory.address_of(result)):
            memory.move(result, Place.DEVICE, keep_contents=False)
        return result
    is_non_blocking = name == "copy_" and bool(kwargs.get("non_blocking") or args[2:] == (True,))
    if name == "copy_" and _copy_later(*args[:2]):
        if not is_non_blocking:
            streams.current_stream().synchronize()
        return args[0]

    reads, writes = _reads_and_writes(operator, args, kwargs)
    if Tag.pointwise in operator.tags or name in _SAME_DEVICE:
        _require_one_device(reads)
    if (
        name in _INDEXERS
        and not memory.is_on_device(tensors[0])
        and any(map(memory.is_on_device, memory.tensors_in(args[1])))
    ):
        raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor (cpu)")
    results_on_device = any(map(memory.is_on_device, writes)) if writes else to_device
    blocks = _makes_host_wait(operator, reads, results_on_device) and not (is_non_blocking and results_on_device)
    function = substitutes.function_for(operator, args, kwargs)
    title = "a conversion to a Python number" if name == "_local_scalar_dense" else f"torch's {name.strip('_')}"
    return HostWork(title, function, args, kwargs, reads, writes, blocks).run(to_device)


def _charge(name: str, args: Sequence[Any], tensors: Sequence[Tensor]) -> None:
    sizes = [tensor.numel() for tensor in tensors]
    if not tensors or name.startswith("new_"):
        sizes = [math.prod(argument) for argument in args if isinstance(argument, list)][:1]
    is_product = name in _PRODUCTS and tensors[-1].dim() > 1
    budget.charge(sizes, tensors[-2].numel() * tensors[-1].shape[-1] if is_product else 0)


def _reads_and_writes(
    operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[list[Tensor], list[Tensor]]:
    name = operator.overloadpacket.__name__
    ignores_values = name.startswith("new_") or name.endswith("_like")
    reads: list[Tensor] = []
    writes: list[Tensor] = []
    for index, parameter in enumerate(operator._schema.arguments):
        tensors = list(memory.tensors_in(args[index] if index < len(args) else kwargs.get(parameter.name)))
        is_written = parameter.alias_info is not None and parameter.alias_info.is_write
        if is_written:
            writes += tensors
        if not ignores_values and not (is_written and (parameter.is_out or name in _OVERWRITERS)):
            reads += tensors
    return reads, writes


def _makes_host_wait(operator: OpOverload, reads: Sequence[Tensor], results_on_device: bool) -> bool:
    name = operator.overloadpacket.__name__
    reads_device = any(tensor.numel() and memory.is_on_device(tensor) for tensor in reads)
    if not results_on_device or name in _RETURN_NUMBERS:
        return reads_device
    if name in ("copy_", "_to_copy"):
        return not reads_device and any(tensor.dim() and tensor.numel() for tensor in reads)
    if name == "index":
        return any(tensor.dtype == torch.bool for tensor in reads[1:])
    return reads_device and Tag.dynamic_output_shape in operator.tags


def _copy_later(target: Tensor, source: Tensor) -> bool:
    """A copy between the device and pinned memory is the runtime's own, so that a use which comes too early is seen."""
    is_plain = all(tensor.is_contiguous() and tensor.numel() for tensor in (target, source))
    is_plain = is_plain and (target.shape, target.dtype) == (source.shape, source.dtype)
    if not is_plain or {memory.place_of(target), memory.place_of(source)} != {Place.DEVICE, Place.PINNED}:
        return False
    hip.copy(target.data_ptr(), source.data_ptr(), source.nbytes, streams.current_stream().cuda_stream)
    return True


def _require_one_device(tensors: Sequence[Tensor]) -> None:
    if len({memory.is_on_device(tensor) for tensor in tensors if tensor.dim() and tensor.numel()}) > 1:
        raise RuntimeError("Expected all tensors to be on the same device, but found two devices, cuda:0 and cpu!")
