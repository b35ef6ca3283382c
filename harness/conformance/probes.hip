// Each probe runs an instruction or two on raw words, with one wave for each case. probes.cpp gives their inputs.
// None may fault on a card: an access that should be out of range still lies within real memory.

#include <hip/hip_runtime.h>

namespace {

using Word = unsigned;
template <class T, int kCount>
using Vector = T __attribute__((ext_vector_type(kCount)));
template <class T>
using InLds = __attribute__((address_space(3))) T*;

/// One lane's words.
template <int kInputs, int kOutputs>
struct Lane {
  const Word* in;
  Word* out;

  __device__ Lane(const Word* inputs, Word* outputs)
      : in(inputs + (blockIdx.x * 64 + threadIdx.x) * kInputs),
        out(outputs + (blockIdx.x * 64 + threadIdx.x) * kOutputs) {}

  template <class T>
  __device__ T get(int word) const {
    T value;
    __builtin_memcpy(&value, in + word, sizeof value);
    return value;
  }
  __device__ float real(int word) const { return get<float>(word); }

  template <class T>
  __device__ void put(T value) const {
    static_assert(sizeof value >= 4 * kOutputs);
    __builtin_memcpy(out, &value, 4 * kOutputs);
  }
};

constexpr Word kUntouched = 0xeeeeeeee;
constexpr int kRawBufferFormat = 0x20000;

__device__ Word uniform(Word word) { return __builtin_amdgcn_readfirstlane(word); }

__device__ __amdgpu_buffer_rsrc_t buffer_over(const Word* words, Word bytes) {
  return __builtin_amdgcn_make_buffer_rsrc(const_cast<Word*>(words), 0, bytes, kRawBufferFormat);
}

/// Lets `load` write into LDS, and returns the 16 bytes at this lane's place.
template <class Load>
__device__ Vector<Word, 4> loaded_into_lds(Load load) {
  __shared__ Vector<Word, 4> lds[64];
  lds[threadIdx.x] = kUntouched;
  __syncthreads();
  load((InLds<void>)lds);
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
  __syncthreads();
  return lds[threadIdx.x];
}

/// Gives each lane 16 bytes of LDS that hold its inputs.
template <class T, class AnyLane>
__device__ InLds<T> staged(const AnyLane& lane) {
  __shared__ Vector<Word, 4> lds[64];
  lds[threadIdx.x] = lane.template get<Vector<Word, 4>>(0);
  __syncthreads();
  return (InLds<T>)&lds[threadIdx.x];
}

}  // namespace

#define PROBE(name, input_words, output_words)                                               \
  static __device__ void run_##name(Lane<input_words, output_words> lane);                   \
  extern "C" __global__ __launch_bounds__(64) void name(const Word* inputs, Word* outputs) { \
    run_##name({inputs, outputs});                                                           \
  }                                                                                          \
  static __device__ void run_##name(Lane<input_words, output_words> lane)

// Conversions. The inputs are a value and a scale, and for a stochastic form a seed.

PROBE(fp4_from_f32, 2, 1) {
  lane.put(__builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, lane.real(0), -lane.real(0), lane.real(1), 0));
}
PROBE(fp4_from_bf16, 2, 1) {
  lane.put(__builtin_amdgcn_cvt_scalef32_pk_fp4_bf16(0, lane.get<Vector<__bf16, 2>>(0), lane.real(1), 1));
}
PROBE(fp4_from_f16, 2, 1) {
  lane.put(__builtin_amdgcn_cvt_scalef32_pk_fp4_f16(0, lane.get<Vector<_Float16, 2>>(0), lane.real(1), 2));
}
PROBE(fp4_stochastic, 3, 1) {
  lane.put(__builtin_amdgcn_cvt_scalef32_sr_pk_fp4_f32(0, Vector<float, 2>(lane.real(0)), lane.in[2], lane.real(1), 0));
}
PROBE(fp4_to_f32, 2, 2) { lane.put(__builtin_amdgcn_cvt_scalef32_pk_f32_fp4(lane.in[0], lane.real(1), 0)); }
PROBE(fp4_to_bf16, 2, 1) { lane.put(__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(lane.in[0], lane.real(1), 0)); }
PROBE(fp8_from_f32, 2, 1) {
  const auto e4m3 = __builtin_amdgcn_cvt_scalef32_pk_fp8_f32({0, 0}, lane.real(0), -lane.real(0), lane.real(1), false);
  lane.put(__builtin_amdgcn_cvt_scalef32_pk_bf8_f32(e4m3, lane.real(0), -lane.real(0), lane.real(1), true));
}

PROBE(nan_payloads, 2, 4) {
  Vector<Word, 4> results;
  asm("v_cvt_pk_bf16_f32 %0, %4, %5\n v_add_f32 %1, %4, %5\n v_max_f32 %2, %4, %5\n v_pk_maximum3_f16 %3, %4, %5, %5\n "
      "s_nop 1"
      : "=&v"(results.x), "=&v"(results.y), "=&v"(results.z), "=&v"(results.w)
      : "v"(lane.in[0]), "v"(lane.in[1]));
  lane.put(results);
}

// Matrix instructions. The inputs are eight words of A, eight of B, their two scales, and the value that fills C.

#define SCALED_MFMA(name, shape, c_words, a_format, b_format)                                                      \
  PROBE(name, 19, c_words) {                                                                                       \
    lane.put(__builtin_amdgcn_mfma_scale_f32_##shape##_f8f6f4(                                                     \
        lane.get<Vector<int, 8>>(0), lane.get<Vector<int, 8>>(8), Vector<float, c_words>(lane.real(18)), a_format, \
        b_format, 0, lane.in[16], 0, lane.in[17]));                                                                \
  }
enum Format { e4m3, e5m2, e2m3, e3m2, e2m1 };
SCALED_MFMA(mfma_fp4_16x16, 16x16x128, 4, e2m1, e2m1)
SCALED_MFMA(mfma_fp4_32x32, 32x32x64, 16, e2m1, e2m1)
SCALED_MFMA(mfma_fp8_fp4, 16x16x128, 4, e4m3, e2m1)
SCALED_MFMA(mfma_fp6, 16x16x128, 4, e2m3, e3m2)

PROBE(mfma_bf16, 19, 4) {
  lane.put(__builtin_amdgcn_mfma_f32_16x16x32_bf16(lane.get<Vector<__bf16, 8>>(0), lane.get<Vector<__bf16, 8>>(8),
                                                   Vector<float, 4>(lane.real(18)), 0, 0, 0));
}
PROBE(mfma_bf16_blocks, 19, 4) {
  lane.put(__builtin_amdgcn_mfma_f32_4x4x4bf16_1k(lane.get<Vector<short, 4>>(0), lane.get<Vector<short, 4>>(8),
                                                  Vector<float, 4>(lane.real(18)), 1, 1, 3));
}
PROBE(mfma_i8, 19, 4) {
  lane.put(__builtin_amdgcn_mfma_i32_16x16x64_i8(lane.get<Vector<int, 4>>(0), lane.get<Vector<int, 4>>(8),
                                                 Vector<int, 4>(lane.in[18]), 0, 0, 0));
}

// Buffers. The inputs are the lane's offset, the wave's soffset and num_records, and a word that names the lane.
// The buffer lies over the wave's own inputs or outputs.

PROBE(buffer_load, 4, 4) {
  const auto buffer = buffer_over(lane.in - 4 * threadIdx.x, uniform(lane.in[2]));
  lane.put(__builtin_amdgcn_raw_buffer_load_b128(buffer, lane.in[0], uniform(lane.in[1]), 0));
}

PROBE(buffer_store, 4, 4) {
  lane.put(Vector<Word, 4>(kUntouched));
  __syncthreads();
  const auto buffer = buffer_over(lane.out - 4 * threadIdx.x, uniform(lane.in[2]));
  __builtin_amdgcn_raw_buffer_store_b64(Vector<Word, 2>(lane.in[3]), buffer, lane.in[0], uniform(lane.in[1]), 0);
}

PROBE(buffer_load_to_lds, 4, 4) {
  const auto base = reinterpret_cast<unsigned long long>(lane.in - 4 * threadIdx.x);
  const Vector<Word, 4> buffer = {uniform(base), uniform(base >> 32), uniform(lane.in[2]), kRawBufferFormat};
  lane.put(loaded_into_lds([&](InLds<void> lds) {
    asm volatile("s_mov_b32 m0, %0\n s_nop 4\n buffer_load_dwordx4 %1, %2, %3 offen lds" ::"s"(lds), "v"(lane.in[0]),
                 "s"(buffer), "s"(uniform(lane.in[1]))
                 : "memory");
  }));
}

// Moves between lanes and through LDS. The inputs are four words of data.

PROBE(global_load_to_lds_x3, 4, 4) {
  lane.put(loaded_into_lds([&](InLds<void> lds) {
    asm volatile("s_mov_b32 m0, %0\n s_nop 4\n global_load_lds_dwordx3 %1, off" ::"s"(lds), "v"(lane.in) : "memory");
  }));
}

PROBE(transpose_b16, 4, 2) { lane.put(__builtin_amdgcn_ds_read_tr16_b64_v4i16(staged<Vector<short, 4>>(lane))); }
PROBE(transpose_b8, 4, 2) { lane.put(__builtin_amdgcn_ds_read_tr8_b64_v2i32(staged<Vector<int, 2>>(lane))); }
PROBE(transpose_b6, 4, 3) { lane.put(__builtin_amdgcn_ds_read_tr6_b96_v3i32(staged<Vector<int, 3>>(lane))); }
PROBE(transpose_b4, 4, 2) { lane.put(__builtin_amdgcn_ds_read_tr4_b64_v2i32(staged<Vector<int, 2>>(lane))); }

// The low bit of the third word says whether the lane is active.
PROBE(permlane_partial_exec, 4, 4) {
  Vector<Word, 4> words = {lane.in[0], lane.in[1], lane.in[0], lane.in[1]};
  asm("s_nop 4\n s_mov_b64 exec, %4\n s_nop 4\n v_permlane16_swap_b32 %0, %1\n v_permlane32_swap_b32 %2, %3\n"
      "s_mov_b64 exec, -1\n s_nop 4"
      : "+v"(words.x), "+v"(words.y), "+v"(words.z), "+v"(words.w)
      : "s"(__ballot(lane.in[2] & 1)));
  lane.put(words);
}

// Twenty LDS reads are more than the counter can count. The wait must still cover the first.
PROBE(counter_overflow, 4, 1) {
  Word first = kUntouched, others, seen;
  asm volatile(
      "ds_read_b32 %0, %3\n .rept 19\n ds_read_b32 %1, %3 offset:4\n .endr\n"
      "s_waitcnt lgkmcnt(14)\n v_mov_b32 %2, %0\n s_waitcnt lgkmcnt(0)"
      : "+&v"(first), "=&v"(others), "=&v"(seen)
      : "v"(staged<Word>(lane))
      : "memory");
  lane.put(seen);
}
