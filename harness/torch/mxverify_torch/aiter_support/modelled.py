"""The `aiter` package for a run without a checkout."""

import functools
import importlib.abc
import importlib.machinery
from types import ModuleType
from typing import Any

import torch

from .. import journal
from . import HOW_TO_GET, moe_operators, operators


def _members(*names: str) -> dict[str, Any]:
    return {name: getattr(operators, name) for name in names}


_DTYPES = {
    "fp4x2": torch.float4_e2m1fn_x2,
    "fp8_e8m0": torch.float8_e8m0fnu,
    "fp8": torch.float8_e4m3fn,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "fp32": torch.float32,
    "u32": torch.uint32,
    "i32": torch.int32,
    "i16": torch.int16,
    "i8": torch.int8,
}
_ENUMS = _members("ActivationType", "QuantType")
_GEMMS = _members("gemm_a4w4", "gemm_a4w4_asm", "gemm_a4w4_blockscale")
_MODULES = {
    "aiter": _ENUMS | _GEMMS,
    "aiter.fused_moe": {"fused_moe": moe_operators.fused_moe},
    "aiter.ops": {},
    "aiter.ops.enum": _ENUMS,
    "aiter.ops.gemm_op_a4w4": _GEMMS,
    "aiter.ops.gemm_op_common": _members("get_padded_m"),
    "aiter.ops.shuffle": _members("shuffle_weight"),
    "aiter.ops.triton": {},
    "aiter.ops.triton.quant": _members("dynamic_mxfp4_quant"),
    "aiter.ops.triton.quant.quant": _members("dynamic_mxfp4_quant"),
    "aiter.utility": {},
    "aiter.utility.dtypes": _DTYPES,
    "aiter.utility.fp4_utils": _members("e8m0_shuffle"),
}


def needs_checkout(what: str) -> journal.Gap:
    return journal.gap(f"The file needs {what}, which is not modelled. {HOW_TO_GET}")


def _missing_member(module: str, name: str) -> ModuleType:
    if name.startswith("__"):
        raise AttributeError(name)
    path = "aiter.utility.dtypes" if (module, name) == ("aiter", "dtypes") else f"{module}.{name}"
    return importlib.import_module(path)


class _Loader(importlib.abc.Loader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_MODULES[module.__name__], __getattr__=functools.partial(_missing_member, module.__name__))


def spec_of(name: str) -> importlib.machinery.ModuleSpec:
    if name not in _MODULES:
        raise needs_checkout(name)
    return importlib.machinery.ModuleSpec(name, _Loader(), is_package=True)
