// Each MFMA on small integers, whose sums are exact. The host places operands by the ISA guide's general formulas.
// Each is chained and its result read at once, so that the hazard check sees the compiler's tightest spacing.

#include "witness.hpp"

template <class T, int kSize, int kDepth, int kBlocks>
struct Product {
  static constexpr int kPerLane = kDepth * kSize * kBlocks / 64;
  static constexpr int kOutputs = kSize * kSize * kBlocks / 64;
  using Sum = std::conditional_t<__is_same(T, i8), i32, f32>;
  using Sums = Vector<Sum, kOutputs>;

  static BOTH int element(const Thread& t, int operand, int item) {
    return int(t.get<u64>(operand) * 0x9e3779b97f4a7c15 >> 4 * item & 15) - 8;
  }

  /// Converts to whatever type the builtin takes.
  struct Factor {
    Vector<T, kPerLane> items;

    BOTH Factor(const Thread& t, int operand) {
      for (int i = 0; i < kPerLane; ++i) items[i] = T(element(t, operand, i));
    }
    template <class To>
    BOTH operator To() const {
      return as<To>(items);
    }
  };

  /// With `a_group` lanes in a group, group 1 lends its A to all. B's lanes are rotated by `b_rotation`.
  static Sum expected(const Thread& t, int reg, int a_group, int b_rotation) {
    const int blocks_across = std::max(64 / (kSize * kSize / 4), 1), rows_across = 64 / blocks_across / kSize;
    const int groups = kSize / (4 * rows_across), j = t.lane() % kSize;
    const int i = reg % 4 + 4 * (t.lane() / kSize % rows_across + rows_across * (reg / 4 % groups));
    const int block = reg / 4 / groups * blocks_across + t.lane() / kSize / rows_across;
    int sum = 0;
    for (int k = 0; k < kDepth; ++k) {
      const int first = kSize * (block + kBlocks * (k / kPerLane));
      sum += element(t.in_lane(a_group ? (first + i) % a_group + a_group : first + i), 0, k % kPerLane) *
             element(t.in_lane((first + j + b_rotation) % 64), 1, k % kPerLane);
    }
    return 2 * sum + 1;
  }
};

#define MFMA_WITH(builtin, cbsz, blgp, ...)                                                                      \
  {                                                                                                              \
    using P = Product<__VA_ARGS__>;                                                                              \
    [[maybe_unused]] P::Sums sums = 1;                                                                           \
    [[maybe_unused]] const P::Factor a(t, 0), b(t, 1);                                                           \
    for (int twice = 0; twice < 2; ++twice)                                                                      \
      sums = ON_EACH_SIDE(__builtin_amdgcn_mfma_##builtin(a, b, sums, cbsz, cbsz != 0, blgp), 0);                \
    const int reg = t.get<u32>(2) % P::kOutputs;                                                                 \
    t.put(ON_EACH_SIDE(sums[reg], P::expected(t, reg, cbsz ? 64 >> cbsz : 0, blgp == 3 ? 16 : 0)), #builtin, 0); \
  }
#define MFMA(builtin, ...) MFMA_WITH(builtin, 0, 0, __VA_ARGS__)

struct Matrices {
  static BOTH void run(Thread& t) {
    MFMA(f32_16x16x32_bf16, bf16, 16, 32, 1)
    MFMA(f32_32x32x16_f16, f16, 32, 16, 1)
    MFMA(f32_16x16x16f16, f16, 16, 16, 1)
    MFMA(f32_32x32x8bf16_1k, bf16, 32, 8, 1)
    MFMA(i32_16x16x64_i8, i8, 16, 64, 1)
    MFMA(i32_32x32x16_i8, i8, 32, 16, 1)
    MFMA(f32_16x16x4f32, f32, 16, 4, 1)
    MFMA(f32_32x32x2f32, f32, 32, 2, 1)
    MFMA(f32_4x4x4f16, f16, 4, 4, 16)
    MFMA(f32_4x4x1f32, f32, 4, 1, 16)
    MFMA(i32_16x16x4i8, i8, 16, 4, 4)
    MFMA(f32_32x32x1f32, f32, 32, 1, 2)
    MFMA_WITH(f32_4x4x4bf16_1k, 3, 3, bf16, 4, 4, 16)
    MFMA_WITH(f32_32x32x4f16, 1, 0, f16, 32, 4, 2)
  }
};
WITNESS(Matrices);
