"""Times the Hopper variants on the six ranked shapes, beside two baselines. Needs a GPU, PyTorch and Triton.

python3 bench/hopper.py [--cold] [FOLDER_OF_VARIANTS]
"""

# Triton and torch's events come without types.
# mypy: disable-error-code="import-untyped, no-untyped-call, untyped-decorator"

import argparse
import ctypes
import itertools
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import triton
import triton.language as tl

SHAPES = [(4, 2880, 512), (16, 2112, 7168), (32, 4096, 512), (32, 2880, 512), (64, 7168, 2048), (256, 3072, 1536)]
VARIANTS = ["fused", "splitk", "blocked", "external-quant", "auto"]
TRITON, CUBLAS, MEMORY, COMPUTE = "Triton + cuBLAS", "cuBLAS on bf16", "memory floor", "compute floor"

# A cold run takes turns at copies of B that fill the cache several times over, as the layers of a model do.
COLD_BYTES = 256 << 20

Call = Callable[[], object]


def microseconds(call: Call, calls: int = 100, replays: int = 21) -> float:
    """The median time of one call, from replays of a CUDA graph of many."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            call()
    times = []
    for _ in range(replays):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        graph.replay()  # Keeps the GPU busy while the timed replay is queued.
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1000 / calls)
    return float(statistics.median(times))


@triton.jit
def dequantize_kernel(
    codes: tl.tensor, scales: tl.tensor, pairs: tl.tensor, blocks: int, per_program: tl.constexpr
) -> None:
    block = tl.program_id(0) * per_program + tl.arange(0, per_program)[:, None]
    offsets = block * 16 + tl.arange(0, 16)[None, :]
    byte = tl.load(codes + offsets, block < blocks).to(tl.uint32)
    scale = (tl.load(scales + block, block < blocks).to(tl.uint32) << 23).to(tl.float32, bitcast=True)
    # At the foot of float32's exponent field, a code reads as its value times 2^-126.
    low = ((byte & 7) << 22 | (byte & 8) << 28).to(tl.float32, bitcast=True) * 2.0**126 * scale
    high = ((byte & 0x70) << 18 | (byte & 0x80) << 24).to(tl.float32, bitcast=True) * 2.0**126 * scale
    tl.store(pairs + offsets, low.to(tl.uint32, bitcast=True) >> 16 | high.to(tl.uint32, bitcast=True), block < blocks)


def pointer(tensor: torch.Tensor) -> ctypes.c_void_p:
    return ctypes.c_void_p(tensor.data_ptr())


def require_launched(status: int) -> None:
    if status != 0:
        raise SystemExit(f"a variant returned {status}")


@dataclass
class Mxfp4:
    codes: torch.Tensor
    scales: torch.Tensor
    shuffled_codes: torch.Tensor
    shuffled_scales: torch.Tensor

    @staticmethod
    def quantize(x: torch.Tensor, library: ctypes.CDLL) -> "Mxfp4":
        rows, k = x.shape
        codes = x.new_zeros((-(-rows // 16) * 16, k // 2), dtype=torch.uint8)
        shuffled = x.new_zeros((-(-rows // 256) * 8, k // 256, 4, 16, 2, 2), dtype=torch.uint8)
        require_launched(library.mxv_quant(pointer(x), pointer(codes), pointer(shuffled), rows, k))
        scales = shuffled.permute(0, 5, 3, 1, 4, 2).reshape(-1, k // 32)[:rows]
        return Mxfp4(codes[:rows], scales, codes.view(-1, 16, k // 32, 16).transpose(1, 2).contiguous(), shuffled)

    def dequantize(self, per_program: int = 64) -> torch.Tensor:
        pairs = torch.empty_like(self.codes, dtype=torch.int32)
        blocks = self.scales.numel()
        dequantize_kernel[(triton.cdiv(blocks, per_program),)](self.codes, self.scales, pairs, blocks, per_program)
        return pairs.view(torch.bfloat16)


def time_variant(library: ctypes.CDLL, a: torch.Tensor, weights: list[Mxfp4], expected: torch.Tensor) -> float:
    shape = (*expected.shape, a.shape[1])
    library.mxv_workspace_bytes.restype = ctypes.c_size_t
    workspace = a.new_empty(library.mxv_workspace_bytes(*shape), dtype=torch.uint8)
    c = torch.full_like(expected, float("nan"))
    turns = itertools.cycle(weights)
    scratch = pointer(workspace), ctypes.c_size_t(workspace.numel())

    def call() -> None:
        b = next(turns)
        operands = [pointer(tensor) for tensor in (a, b.shuffled_codes, b.shuffled_scales, c)]
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        require_launched(library.mxv_gemm_async(*operands, *shape, *scratch, stream))

    time = microseconds(call, max(len(weights), 100))
    if not torch.equal(c, expected):
        raise SystemExit(f"a variant is wrong at {shape}")
    return time


def measure_ceilings() -> tuple[float, float]:
    """Bytes of a large elementwise kernel, and operations of a large bf16 product, in a microsecond."""
    source = torch.randn(1 << 28, device="cuda")
    target = torch.empty_like(source)
    square = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    return (
        2 * source.nbytes / microseconds(lambda: torch.neg(source, out=target), calls=2, replays=5),
        2 * 8192**3 / microseconds(lambda: square @ square.T, calls=2, replays=5),
    )


def measure(shape: tuple[int, int, int], libraries: dict[str, ctypes.CDLL], cold: bool) -> dict[str, float]:
    m, n, k = shape
    a, plain_b = (torch.randn(rows, k, device="cuda", dtype=torch.bfloat16) for rows in (m, n))
    b = Mxfp4.quantize(plain_b, libraries["external-quant"])
    # Both baselines get A's quantisation for nothing.
    rounded_a, rounded_b = Mxfp4.quantize(a, libraries["external-quant"]).dequantize(), b.dequantize()
    expected = (rounded_a.double() @ rounded_b.double().T).to(torch.bfloat16)

    copies = COLD_BYTES // b.codes.numel() if cold else 1
    weights = [Mxfp4(*(tensor.clone() for tensor in vars(b).values())) for _ in range(copies)]
    packed, unpacked = itertools.cycle(weights), itertools.cycle([rounded_b.clone() for _ in weights])

    def time_triton(per_program: int) -> float:
        return microseconds(lambda: rounded_a @ next(packed).dequantize(per_program).T, max(copies, 100))

    times = {name: time_variant(library, a, weights, expected) for name, library in libraries.items()}
    times[TRITON] = min(time_triton(per_program) for per_program in (32, 64, 128, 256))
    times[CUBLAS] = microseconds(lambda: rounded_a @ next(unpacked).T, max(copies, 100))
    return times


def print_row(name: str, values: list[float]) -> None:
    print(f"| {name} |", " | ".join(f"{value:.2f}" for value in [*values, statistics.geometric_mean(values)]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the Hopper variants beside two baselines.")
    built = Path(__file__).resolve().parents[1] / "build/lib/mxverify/variants/cuda"
    parser.add_argument("folder", type=Path, nargs="?", default=built, help="holds auto.so and the other variants")
    parser.add_argument("--cold", action="store_true", help="read B from device memory, and not from the cache")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if not torch.cuda.is_available():
        raise SystemExit("this benchmark needs an NVIDIA Hopper GPU")
    libraries = {name: ctypes.CDLL(str(folder / f"{name}.so")) for name in VARIANTS}

    torch.manual_seed(0)
    columns = [measure(shape, libraries, arguments.cold) for shape in SHAPES]
    byte_rate, operation_rate = measure_ceilings()
    for (m, n, k), column in zip(SHAPES, columns, strict=True):
        column[MEMORY] = (2 * m * k + n * k * 17 / 32 + 2 * m * n) / byte_rate
        column[COMPUTE] = 2 * m * n * k / operation_rate

    print(f"{torch.cuda.get_device_name()}: {byte_rate / 1e6:.2f} TB/s, {operation_rate / 1e6:.0f} TFLOP/s\n")
    print("| microseconds |", " | ".join("x".join(map(str, shape)) for shape in SHAPES), "| geometric mean |")
    print("| --- " * (len(SHAPES) + 2) + "|")
    for name in columns[0]:
        print_row(name, [column[name] for column in columns])
    for baseline in (TRITON, CUBLAS):
        print_row(f"{baseline} / auto", [column[baseline] / column["auto"] for column in columns])
    print_row("auto / larger floor", [column["auto"] / max(column[MEMORY], column[COMPUTE]) for column in columns])


if __name__ == "__main__":
    main()
