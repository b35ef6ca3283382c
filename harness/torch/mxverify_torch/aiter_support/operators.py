"""aiter's operators as the model answers them. Names and parameters are aiter's."""

import enum
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import journal, model
from ..cuda import memory, modes
from ..cuda.host_work import HostWork
from ..journal import Event
from . import HOW_TO_GET, is_real, kernel_choice

ActivationType = enum.IntEnum("ActivationType", "No Silu Gelu Swiglu", start=-1)
QuantType = enum.IntEnum("QuantType", "No per_Tensor per_Token per_1x32 per_1x128 per_128x128", start=0)


def get_padded_m(M: int, N: int, K: int, gl: int) -> int:
    if gl == 0:
        step = 16 if M <= 256 else 32 if M <= 1024 else 64 if M <= 4096 else 128
        return -(-M // step) * step
    return 8192 if M > 8192 and N > 4096 else 1 << (M - 1).bit_length()


def require_asm_types(a: Tensor, out: Tensor) -> None:
    if a.dtype != torch.float4_e2m1fn_x2 or out.dtype != torch.bfloat16:
        raise RuntimeError(f"gemm_a4w4_asm takes float4_e2m1fn_x2 and gives bfloat16, not {a.dtype} and {out.dtype}")


def dynamic_mxfp4_quant(x: Tensor, scaling_mode: str = "even") -> tuple[Tensor, Tensor]:
    data, scale = _answer("dynamic_mxfp4_quant", model.quantize, x)
    # aiter's scales are column-major, which matters to a kernel that is handed their pointer.
    return data, scale.T.contiguous().T


def e8m0_shuffle(scale: Tensor) -> Tensor:
    report_modelled("e8m0_shuffle")
    with modes.suspended():
        sources = model.scale_sources(*scale.shape)
    # As in aiter, the padding is left as it was allocated.
    plain = torch.empty(scale.numel() + 1, dtype=torch.uint8, device=scale.device)
    plain[:-1] = scale.view(torch.uint8).flatten()
    return plain[sources].view(scale.dtype)


def shuffle_weight(x: Tensor, layout: tuple[int, int] = (16, 16), use_int4: bool = False) -> Tensor:
    if tuple(layout) != (16, 16) or use_int4 or x.dim() != 2 or x.element_size() != 1:
        raise journal.gap("aiter's shuffle_weight is modelled only for a matrix of bytes and layout (16, 16).")
    shuffled = _answer("shuffle_weight", lambda x: x.flatten()[model.weight_sources(*x.shape)], x.view(torch.uint8))
    return shuffled.view(x.dtype)  # type: ignore[no-any-return]


def gemm_a4w4(
    A: Tensor,
    B: Tensor,
    A_scale: Tensor,
    B_scale: Tensor,
    bias: Tensor | None = None,
    dtype: torch.dtype = torch.bfloat16,
    alpha: float = 1.0,
    beta: float = 0.0,
    bpreshuffle: bool = True,
) -> Tensor:
    rows = A.view(-1, A.shape[-1])
    out = torch.empty(len(rows), len(B), dtype=dtype, device=A.device)
    return _assembly_gemm("gemm_a4w4", rows, B, A_scale, B_scale, out, "", alpha, 0).view(*A.shape[:-1], len(B))


def gemm_a4w4_asm(
    A: Tensor,
    B: Tensor,
    A_scale: Tensor,
    B_scale: Tensor,
    out: Tensor,
    kernelName: str,
    bias: Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    bpreshuffle: bool | None = True,
    log2_k_split: int | None = None,
) -> Tensor:
    return _assembly_gemm("gemm_a4w4_asm", A, B, A_scale, B_scale, out, kernelName, alpha, log2_k_split)


def _assembly_gemm(
    name: str,
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    out: Tensor,
    kernel_name: str,
    alpha: float,
    log2_splits: int | None,
) -> Tensor:
    require_asm_types(a, out)
    kernel, log2_splits = kernel_choice.choose(kernel_choice.KERNELS, kernel_name, len(a), len(b), log2_splits)
    if kernel in kernel_choice.WITHOUT_COLUMN_GUARD and len(b) % kernel.tile_n:
        raise journal.gap(
            f"At N = {len(b)}, aiter.{name} launches its {kernel.tile_m}x{kernel.tile_n} kernel, which is wrong unless "
            f"{kernel.tile_n} divides N, so the model does not answer for it. {HOW_TO_GET}"
        )
    return _gemm(name, a, b, a_scale, b_scale, out, alpha == 1 and not log2_splits and kernel.takes_shuffled_weights)


def gemm_a4w4_blockscale(
    XQ: Tensor, WQ: Tensor, x_scale: Tensor, w_scale: Tensor, Out: Tensor, splitK: int = 0, kernelName: str = ""
) -> Tensor:
    """Composable Kernel builds this on demand, so even a checkout has no code object for it."""
    return _gemm("gemm_a4w4_blockscale", XQ, WQ, x_scale, w_scale, Out, is_plain=not splitK)


def gemm_a4w4_blockscale_tune(
    XQ: Tensor, WQ: Tensor, x_scale: Tensor, w_scale: Tensor, Out: Tensor, kernelId: int, splitK: int = 0
) -> Tensor:
    return gemm_a4w4_blockscale(XQ, WQ, x_scale, w_scale, Out, splitK)


def report_modelled(name: str) -> None:
    journal.add(Event("modelled", f"aiter.{name}"))
    if not is_real():
        journal.note(f"The model answered for aiter, whose own kernels were not checked. {HOW_TO_GET}")


def _answer(name: str, function: Callable[..., Any], *tensors: Tensor) -> Any:
    report_modelled(name)
    with modes.suspended():
        return HostWork(f"aiter.{name}", function, tensors, {}, reads=tensors).run(
            on_device=memory.is_on_device(tensors[0])
        )


def _gemm(name: str, a: Tensor, b: Tensor, a_scale: Tensor, b_scale: Tensor, out: Tensor, is_plain: bool) -> Tensor:
    m, n, k = a.shape[0], b.shape[0], a.shape[1] * 2
    if not is_plain:
        raise journal.gap(f"aiter.{name} is modelled only for preshuffled weights, alpha = 1 and no split of K.")
    if k % 256:
        message = f"aiter.{name} was modelled as right, but aiter's assembly reads scale padding unless 256 divides K."
        journal.add(Event("warning", message, "unspecified", "modelled K tail"))
    with modes.suspended():
        offsets = [model.scale_offsets(rows, k // 32) for rows in (m, n)]
    # Only the scales that count are gathered, so that their padding may be undefined.
    scales = [raw_bytes(scale)[where] for scale, where in zip((a_scale, b_scale), offsets, strict=True)]

    def product(a: Tensor, a_scale: Tensor, b: Tensor, b_scale: Tensor) -> Tensor:
        return model.gemm(a, a_scale, model.unshuffle_weights(b), b_scale)

    out[:m, :n] = _answer(name, product, a, scales[0], b, scales[1])
    return out


def raw_bytes(tensor: Tensor) -> Tensor:
    """All that a kernel could reach from the tensor's pointer. Entries slice shuffled scales as if they were rows."""
    start = tensor.storage_offset() * tensor.element_size()
    return tensor.view(torch.uint8).as_strided((tensor.untyped_storage().nbytes() - int(start),), (1,))
