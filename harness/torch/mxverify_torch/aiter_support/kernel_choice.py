"""Which of its hand-written FP4 GEMMs aiter launches, at the commit whose launcher we stand in for."""

from collections.abc import Sequence
from dataclasses import dataclass

from .. import hip, model


@dataclass(frozen=True)
class Kernel:
    name: str
    tile_m: int
    tile_n: int
    can_split: bool
    takes_shuffled_weights: bool


def _kernel(tile_m: int, tile_n: int, can_split: bool = False, shuffled: bool = True) -> Kernel:
    name = f"f4gemm_bf16_per1x32Fp4_{'' if shuffled else 'no'}BpreShuffle_{tile_m}x{tile_n}"
    return Kernel(f"_ZN5aiter{len(name)}{name}E", tile_m, tile_n, can_split, shuffled)


#: These store whole tiles, so they are wrong unless the tile divides N.
WITHOUT_COLUMN_GUARD = (
    _kernel(256, 256, shuffled=False),
    _kernel(256, 256, can_split=True),
    _kernel(128, 512, can_split=True),
    _kernel(192, 256),
    _kernel(224, 256),
)
_WIDEST_TILE = {128: 384, 160: 384, 192: 128, 224: 128, 256: 128, 32: 1024, 64: 1024, 96: 640}
#: For a run without a checkout, in the order of aiter's table, which sorts the widths as text.
KERNELS = WITHOUT_COLUMN_GUARD + tuple(
    _kernel(tile_m, tile_n)
    for tile_m, widest in _WIDEST_TILE.items()
    for tile_n in sorted(range(128, widest + 1, 128), key=str)
)


def choose(kernels: Sequence[Kernel], name: str, m: int, n: int, log2_splits: int | None) -> tuple[Kernel, int]:
    """The kernel, and the logarithm of the number of parts into which it splits K."""
    if not name:
        return _by_heuristic(kernels, m, n, log2_splits)
    if kernel := next((kernel for kernel in kernels if kernel.name == name), None):
        return kernel, (log2_splits or 0) if kernel.can_split else 0
    raise RuntimeError(f"gemm_a4w4_asm not find kernel gfx950{name}")


def _by_heuristic(kernels: Sequence[Kernel], m: int, n: int, log2_splits: int | None) -> tuple[Kernel, int]:
    """aiter wants the fewest rounds of workgroups over the compute units.

    Among equals, a candidate replaces the best so far if it leaves fewer units idle, or if its tile does more work for
    what it loads. That is no order, so the result depends on the sequence in which aiter's hash map yields its table.
    aiter also ignores a request for unshuffled weights here.
    """
    best: tuple[Kernel, int] | None = None
    best_rounds = best_idle = best_intensity = 0
    for index in model.hash_map_order([f"gfx950{kernel.name}" for kernel in kernels]):
        kernel = kernels[index]
        is_barred = (kernel.tile_m, kernel.tile_n) == (128, 512) and n % kernel.tile_n
        if is_barred or not kernel.takes_shuffled_weights or (log2_splits and not kernel.can_split):
            continue
        for log2 in [0] if not kernel.can_split else [1, 2, 3, 4] if log2_splits is None else [log2_splits]:
            workgroups = ceil_div(m, kernel.tile_m) * ceil_div(n, kernel.tile_n) << log2
            rounds, idle = ceil_div(workgroups, hip.COMPUTE_UNITS), -workgroups % hip.COMPUTE_UNITS
            intensity = kernel.tile_m * kernel.tile_n // (kernel.tile_m + kernel.tile_n)
            ties_well = rounds == best_rounds and (idle < best_idle or intensity > best_intensity)
            if best is None or rounds < best_rounds or ties_well:
                best, best_rounds, best_idle, best_intensity = (kernel, log2), rounds, idle, intensity
    if best is None:
        raise RuntimeError("gemm_a4w4_asm: cannot get heuristic kernel!")
    return best


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)
