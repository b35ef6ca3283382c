import triton
import triton.language as tl


@triton.jit
def fill(target, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + index, 1.0, index < count)  # stores


def ones(target, count=None):
    count = count or target.numel()
    fill[(triton.cdiv(count, 64),)](target, count, 64)
    return target
