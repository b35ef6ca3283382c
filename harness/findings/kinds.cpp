#include "findings/kinds.hpp"

#include "findings/finding.hpp"

namespace mxv {
namespace {

constexpr KindGuide kGuides[] = {
    {"mismatch", "An output lies outside what the exact model allows.",
     "scale = b_scale[row * blocks + block + 1];  // The next block's scale.",
     "Start from the trace or the cause that the report gives, and from its smallest failing shape. `mxverify replay` "
     "runs that case again."},
    {"unwritten-output", "The call returned, and some of its output was never written.",
     "kernel<<<n / 64, 64>>>(c, n);  // No workgroup covers the last n % 64 columns.",
     "Round the grid up, and guard the stores. A function that takes only some sizes says so with `--multiple-of` and "
     "`--at-most`."},
    {"input-modified", "The call changed one of its inputs.", "a[i] = quantised;  // The caller still needs A.",
     "Write to a workspace or to an output."},
    {"stale-state", "A call was right in a new process, and wrong after an earlier call.",
     "static const void* last;\nif (b != last) repack(b);  // New weights may lie at an old address.",
     "Key a cache on something that stays alive, or drop it. Reset counters and workspaces in every call."},
    {"out-of-bounds",
     "An access left its buffer, its variable, LDS or scratch. A load that stays within the buffer's last 256 bytes "
     "and is not used is a warning.",
     "out[blockIdx.x * 64 + threadIdx.x] = 0;  // No test against the size.",
     "Guard or clamp the index, or load through a buffer descriptor, which clips."},
    {"uninitialized", "A value that was never written decides a result, an address or a branch, or reaches the host.",
     "float sum;\nfor (int k = 0; k < n; ++k) sum += x[k];",
     "Write it first. Padding may be read, if a select, a clamp or a mask then makes it harmless."},
    {"missing-wait", "A register, or LDS that a load writes, is used before `s_waitcnt` has proved the load complete.",
     "asm volatile(\"global_load_dword %0, %1, off\" : \"=v\"(x) : \"v\"(p));\nout[0] = x;",
     "Put the wait that the finding names before the use. The compiler adds none for inline assembly, and a barrier "
     "waits for nothing."},
    {"lds-race", "Two waves touch one byte of LDS, one of them writes, and neither a barrier nor a flag orders them.",
     "tile[threadIdx.x] = x;\ny = tile[255 - threadIdx.x];",
     "Put `__syncthreads()` between them, and another before the tile is filled again."},
    {"global-race",
     "A result depends on the order of waves or workgroups, or data is handed over in a way that caches can spoil.",
     "partial[blockIdx.x] = sum;\nif (atomicAdd(done, 1) == gridDim.x - 1) reduce(partial);",
     "The writer needs `__threadfence()` before its flag, and the reader another after it. `volatile` orders nothing."},
    {"stream-race", "Work on two streams touches the same bytes, one of them writes, and no event or wait orders them.",
     "produce<<<grid, 64, 0, first>>>(buffer);\nconsume<<<grid, 64, 0, second>>>(buffer);",
     "Record an event on one stream, and make the other wait for it. Join a private stream to the caller's before "
     "returning."},
    {"host-access", "Host code touches memory that unfinished work uses. To touch idle device memory is a warning.",
     "hipMemcpyAsync(pinned, count, 4, hipMemcpyDeviceToHost, stream);\nint n = *pinned;",
     "Wait for the stream first, and reach device memory through hipMemcpy."},
    {"hazard", "Two instructions are too close for the hardware, or a conversion's result overlaps its source.",
     "asm volatile(\"v_mfma_f32_16x16x16_f16 %0, %1, %2, %0\" : \"+v\"(sums) : \"v\"(a), \"v\"(b));\nout[0] = sums[0];",
     "Add the `s_nop` that the finding names, or use the builtin, round which the compiler adds them."},
    {"misaligned", "An atomic or a transposing LDS read is not aligned to its size.",
     "atomicAdd((unsigned*)(bytes + 2), 1);", "Align the address."},
    {"unspecified", "A result rests on hardware behaviour that no source settles. It is a warning.",
     "codes = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, x, y, INFINITY, 0);",
     "Avoid that input, or settle the question on a card with `mxverify conformance`."},
    {"hang", "A workgroup or a call did not end, or workgroups wait for others that cannot start.",
     "atomicAdd(arrived, 1);\nwhile (*(volatile int*)arrived < gridDim.x) {}  // With more workgroups than the card "
     "holds.",
     "Size the grid with HIP's occupancy calls. `--step-limit` and `--timeout` give a slow kernel longer."},
    {"crash", "A kernel trapped, the process died, Python raised, or HIP refused a call.",
     "kernel<<<1, 2048>>>();  // A workgroup has at most 1,024 threads.", "The message says which, and where."},
    {"build-failed", "The code did not compile or load, so nothing was checked.", "#include \"missing.h\"",
     "Mend the source, or pass the flags that it needs with `--cflags`."},
    {"unsupported", "The code needs something that mxverify does not model. It was not checked, and may well be right.",
     "value = tex2D<float>(texture, x, y);",
     "`mxverify isa` lists the instructions that are modelled. Check that part on a card, with `--device hip`."},
};
static_assert(std::size(kGuides) == static_cast<std::size_t>(FindingKind::unsupported) + 1);

}  // namespace

std::span<const KindGuide> kind_guides() { return kGuides; }

}  // namespace mxv
