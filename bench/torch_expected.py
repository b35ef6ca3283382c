"""Prints the seconds that PyTorch needs on the CPU to make inputs and expected answers for the given MxNxK shapes.

The codes and scales are drawn rather than quantised, which favours PyTorch: quantising is its slowest step.
"""

import sys
import time

import torch

VALUES = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
PAIRS = torch.stack([VALUES.repeat(16), VALUES.repeat_interleave(16)], dim=1)


def operand(rows: int, k: int) -> torch.Tensor:
    torch.randn(rows, k, dtype=torch.bfloat16)
    codes = torch.randint(256, (rows, k // 2), dtype=torch.uint8)
    scales = torch.randint(124, 128, (rows, k // 32, 1), dtype=torch.uint8)
    values = PAIRS.index_select(0, codes.flatten().int()).view(rows, k // 32, 32)
    return values.mul_(torch.exp2(scales.float() - 127)).view(rows, k)


def main() -> None:
    torch.set_num_threads(2)
    start = time.perf_counter()
    for shape in sys.argv[1:]:
        m, n, k = map(int, shape.split("x"))
        (operand(m, k) @ operand(n, k).T).bfloat16()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
