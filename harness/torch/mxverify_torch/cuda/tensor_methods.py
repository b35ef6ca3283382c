"""The members of a tensor whose answer depends on its device. torch itself takes every tensor for a CPU's."""

import contextlib
import ctypes
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from .. import hip
from . import definedness, memory
from .memory import Place
from .plain_torch import without_operator_layer

GPU = torch.device("cuda", 0)
CPU = torch.device("cpu")

_DLPACK_ROCM = 10
_thread = threading.local()


def is_gpu(device: Any) -> bool:
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if device.type == "cuda" and device.index:
        raise RuntimeError(f"HIP error: invalid device ordinal. The emulator is one GPU, so there is no {device}.")
    return bool(device.type == "cuda")


def results_go_to_device() -> bool:
    return getattr(_thread, "to_device", False)


@contextlib.contextmanager
def results_go(to_device: bool) -> Iterator[None]:
    outer, _thread.to_device = results_go_to_device(), to_device
    try:
        yield
    finally:
        _thread.to_device = outer


def to(tensor: Tensor, *args: Any, copy: bool = False, **kwargs: Any) -> Tensor:
    device, dtype, non_blocking, memory_format = torch._C._nn._parse_to(*args, **kwargs)
    was_on_device = memory.is_on_device(tensor)
    if args and isinstance(args[0], Tensor):
        to_device = memory.is_on_device(args[0])
    else:
        to_device = was_on_device if device is None else is_gpu(device)
    dtype, memory_format = dtype or tensor.dtype, memory_format or torch.preserve_format
    with results_go(to_device):
        may_use_pinned = non_blocking or memory.place_of(tensor) is Place.PINNED
        if may_use_pinned and to_device != was_on_device and not tensor.requires_grad:
            result = torch.empty_like(tensor, dtype=dtype, memory_format=memory_format)
            return (result if to_device else pinned(result)).copy_(tensor, non_blocking=non_blocking)
        device = CPU if to_device else device
        return tensor.to(device, dtype, copy=copy or to_device != was_on_device, memory_format=memory_format)


def pinned(fresh: Tensor) -> Tensor:
    with without_operator_layer(), torch.no_grad():
        memory.move(fresh, Place.PINNED)
    return fresh


def _on_host(tensor: Tensor, what: str) -> Tensor:
    """For values that leave torch, and so our sight."""
    copy = to(tensor, CPU)
    definedness.report_use([copy], what)
    return copy


def _numpy(tensor: Tensor, force: bool = False) -> Any:
    if memory.is_on_device(tensor) and not force:
        raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
    return _on_host(tensor, "the conversion to NumPy").numpy(force=force)


def _text(tensor: Tensor, **options: Any) -> str:
    """A debugger or pytest may print any tensor, so this is no use of its values, and no wait."""
    if memory.is_on_device(tensor):
        hip.finish()
    with without_operator_layer():
        text = tensor.__repr__(**options)  # type: ignore[no-untyped-call]
    suffix = ", device='cuda:0'" if memory.is_on_device(tensor) else ""
    return re.sub(r"(,\s+(dtype|requires_grad|grad_fn)=.*)?\)$", rf"{suffix}\g<0>", text, count=1, flags=re.DOTALL)


def _type(tensor: Tensor, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    if dtype is None:
        return tensor.type().replace("torch.", "torch.cuda.") if memory.is_on_device(tensor) else tensor.type()
    if isinstance(dtype, torch.dtype):
        return to(tensor, dtype)
    legacy_type = torch._utils._import_dotted_name(dtype) if isinstance(dtype, str) else dtype  # type: ignore[no-untyped-call]
    return to(tensor, GPU if legacy_type.is_cuda else CPU, legacy_type.dtype)


def _dlpack(tensor: Tensor, *, stream: Any = None, **options: Any) -> Any:
    """Kernel libraries such as FlyDSL take their arguments in this form, and read the device from the capsule."""
    capsule = tensor.__dlpack__(**options)
    if memory.is_on_device(tensor):
        is_versioned = "versioned" in repr(capsule)
        name = b"dltensor_versioned" if is_versioned else b"dltensor"
        unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        # DLTensor's device follows its data pointer. The versioned form puts four words before it.
        header = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
        ctypes.c_int32.from_address(header + (40 if is_versioned else 8)).value = _DLPACK_ROCM
    return capsule


def _array_interface(tensor: Tensor) -> dict[str, Any]:
    if not memory.is_on_device(tensor):
        raise AttributeError("Can't get __cuda_array_interface__ on a tensor that is not on the GPU.")
    is_raw = tensor.dtype == torch.bfloat16
    return {
        "typestr": "<V2" if is_raw else torch.empty(0, dtype=tensor.dtype).numpy().dtype.str,
        "shape": tuple(tensor.shape),
        "strides": None if tensor.is_contiguous() else tuple(step * tensor.element_size() for step in tensor.stride()),
        "data": (tensor.data_ptr(), False),
        "version": 2,
    }


def _deep_copy(tensor: Tensor, memo: dict[int, Any]) -> Tensor:
    with results_go(memory.is_on_device(tensor)):
        if not memory.is_on_device(tensor):
            return tensor.__deepcopy__(memo)  # type: ignore[no-untyped-call, no-any-return]
        # Like torch, this copies the whole storage: a kernel may reach beyond a view, into its padding.
        raw = tensor.detach().new_empty(0, dtype=torch.uint8).set_(tensor.untyped_storage()).clone()
        copy = raw.new_empty(0, dtype=tensor.dtype)
        copy.set_(raw.untyped_storage(), tensor.storage_offset(), tensor.shape, tensor.stride())
        vars(copy).update(vars(tensor))
        return copy.requires_grad_(tensor.requires_grad)


def _getter(name: str) -> Any:
    return vars(torch._C.TensorBase)[name].__get__


ANSWERS: dict[Any, Callable[..., Any]] = {
    _getter("device"): lambda tensor: GPU if memory.is_on_device(tensor) else tensor.device,
    _getter("is_cuda"): memory.is_on_device,
    _getter("is_cpu"): lambda tensor: tensor.is_cpu and not memory.is_on_device(tensor),
    Tensor.get_device: lambda tensor: 0 if memory.is_on_device(tensor) else -1,
    Tensor.to: to,
    Tensor.type: _type,
    Tensor.type_as: lambda tensor, other: to(tensor, other),
    Tensor.cuda: lambda tensor, device=None, *args, **kwargs: to(tensor, device or GPU, None, *args, **kwargs),
    Tensor.cpu: lambda tensor, **kwargs: to(tensor, CPU, **kwargs),
    Tensor.pin_memory: lambda tensor, *args, **kwargs: pinned(tensor.clone()),
    Tensor.is_pinned: lambda tensor, *args: memory.place_of(tensor) is Place.PINNED,
    Tensor.numpy: _numpy,
    Tensor.tolist: lambda tensor: _on_host(tensor, "the conversion to a list").tolist(),
    Tensor.__array__: lambda tensor, dtype=None: _numpy(tensor).astype(dtype or _numpy(tensor).dtype, copy=False),
    vars(Tensor)["__cuda_array_interface__"].__get__: _array_interface,
    Tensor.__deepcopy__: _deep_copy,
    Tensor.__dlpack__: _dlpack,
    Tensor.__dlpack_device__: lambda tensor: (_DLPACK_ROCM, 0) if memory.is_on_device(tensor) else (1, 0),
    Tensor.__repr__: _text,
}
