"""torch.autocast("cuda").

torch casts only tensors that it knows to be on a GPU. So the same casts are registered under a dispatch key that
nothing else uses, and that is on while autocast is. Which operator gets which cast is read from torch's own header.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch._ops import OpOverload
from torch.utils._pytree import tree_map_only

from .. import journal
from . import memory

_KEY = DispatchKey.AutocastPrivateUse1  # type: ignore[attr-defined]
Policy = Callable[[OpOverload, tuple[Any, ...], dict[str, Any]], Any]


@contextlib.contextmanager
def applied() -> Iterator[None]:
    _registered()
    included = torch._C._dispatch_tls_local_include_set().add(_KEY)
    with torch._C._ForceDispatchKeyGuard(included, torch._C._dispatch_tls_local_exclude_set().remove(_KEY)):
        yield


def _is_eligible(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and tensor.dtype != torch.float64 and memory.is_on_device(tensor)


def _call_as(dtype: torch.dtype, operator: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    args, kwargs = tree_map_only(Tensor, lambda each: each.to(dtype) if _is_eligible(each) else each, (args, kwargs))
    return operator(*args, **kwargs)


def _narrow(operator: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return _call_as(torch.get_autocast_dtype("cuda"), operator, args, kwargs)


def _widest(operator: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    has_float = any(each.dtype == torch.float32 and _is_eligible(each) for each in memory.tensors_in((args, kwargs)))
    return _call_as(torch.float32, operator, args, kwargs) if has_float else _narrow(operator, args, kwargs)


def _float_unless_told(operator: OpOverload, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if any(isinstance(each, torch.dtype) for each in (*args, *kwargs.values())):
        return operator(*args, **kwargs)
    return _call_as(torch.float32, operator, args, kwargs)


_POLICIES: dict[str, Policy] = {
    "LOWER_PRECISION_FP": _narrow,
    "FP32": functools.partial(_call_as, torch.float32),
    "FP32_SET_OPT_DTYPE": _float_unless_told,
    "PROMOTE": _widest,
}


def _cast(policy: Policy, operator: OpOverload, /, *args: Any, **kwargs: Any) -> Any:
    with torch._C._ExcludeDispatchKeyGuard(DispatchKeySet(_KEY)), torch._C.DisableTorchFunction():  # type: ignore[no-untyped-call]
        return policy(operator, args, kwargs)


@functools.cache
def _registered() -> list[torch.library.Library]:
    """The registrations last as long as what this returns."""
    header = Path(torch.__path__[0], "include/ATen/autocast_mode.h")
    lists = dict(
        re.findall(r"#define AT_FORALL_(\w+)\(_\)((?:.*\\\n)*.*)", header.read_text() if header.exists() else "")
    )
    if not _POLICIES.keys() <= lists.keys():
        raise journal.gap(f"torch.autocast has no stand-in for this torch: {header} does not list its operators.")
    others, aten = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
    others.fallback(torch.library.fallthrough_kernel, _KEY.name)  # type: ignore[no-untyped-call]
    for title, policy in _POLICIES.items():
        for name, overload in re.findall(r"_\((\w+)(?:, (\w+))?\)", lists[title]):
            operator = getattr(getattr(torch.ops.aten, name), overload or "default")
            aten.impl(operator, functools.partial(_cast, policy, operator), _KEY.name)  # type: ignore[no-untyped-call]
    return [others, aten]
