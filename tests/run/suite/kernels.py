import triton
import triton.language as tl


@triton.jit
def fill(target, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + index, 1.0, index < count)  # stores


@triton.jit(debug=True)
def require_one(source):
    tl.device_print("value", tl.load(source))
    tl.device_assert(tl.load(source) == 1, "not one")


def ones(target, count=None):
    count = count or target.numel()
    fill[(triton.cdiv(count, 64),)](target, count, 64)
    return target
