// Vector float arithmetic.
#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

enum class Pick : u8 { least, most };

/// A quiet NaN loses to a number. In IEEE mode a signalling one wins, made quiet.
template <Pick Which, class T>
T pick_number(T a, T b, u32 mode) {
  using L = Layout<T>;
  const bool ieee = (mode & mode::kIeee) != 0;
  auto result = (L::rank(a) < L::rank(b)) == (Which == Pick::least) ? L::bits(a) : L::bits(b);
  result = L::is_nan(b) ? L::bits(a) : result;
  result = L::is_nan(a) ? L::bits(b) : result;
  result = ieee && L::is_signalling(b) ? L::bits(b) | L::kQuiet : result;
  return L::from(ieee && L::is_signalling(a) ? L::bits(a) | L::kQuiet : result);
}

/// The first NaN wins.
template <Pick Which, class T>
T pick_or_nan(T a, T b, T c) {
  using L = Layout<T>;
  const auto pick = [](auto x, auto y) { return Which == Pick::least ? std::min(x, y) : std::max(x, y); };
  auto result = L::from_rank(pick(pick(L::rank(a), L::rank(b)), L::rank(c)));
  result = L::is_nan(c) ? L::bits(c) | L::kQuiet : result;
  result = L::is_nan(b) ? L::bits(b) | L::kQuiet : result;
  return L::from(L::is_nan(a) ? L::bits(a) | L::kQuiet : result);
}

/// From +0 to infinity, floats are ordered as their bits are, and those are the values that go into an absolute
/// maximum. `T` fills the register, alone or in pairs.
template <class T, std::size_t Sources>
bool largest_by_bits(const LaneIo& io) {
  using Values = std::array<typename Layout<T>::Bits, sizeof(Row) / sizeof(T)>;
  Values largest;
  typename Layout<T>::Bits others = 0;
  for (std::size_t each = 0; each < largest.size(); ++each) {
    typename Layout<T>::Bits most = 0;
#pragma GCC unroll 3
    for (std::size_t source = 0; source < Sources; ++source) {
      auto bits = most;
      std::memcpy(&bits, reinterpret_cast<const std::byte*>(io.sources[source]) + each * sizeof bits, sizeof bits);
      most = std::max(most, bits);
    }
    largest[each] = most;
    others |= most > Layout<T>::kInfinity ? ~0U : 0;
  }
  if (others == 0) *io.result = std::bit_cast<Row>(largest);
  return others == 0;
}

template <Pick Which, class T, std::size_t Sources>
constexpr auto pick_shortcut() {
  if constexpr (Which == Pick::most) {
    return &largest_by_bits<T, Sources>;
  } else {
    return nullptr;
  }
}

template <class T>
T median(T a, T b, T c, u32 mode) {
  const auto least = [&](T x, T y) { return pick_number<Pick::least>(x, y, mode); };
  const auto most = [&](T x, T y) { return pick_number<Pick::most>(x, y, mode); };
  if (Layout<T>::is_nan(a) || Layout<T>::is_nan(b) || Layout<T>::is_nan(c)) return least(least(a, b), c);
  return most(least(a, b), least(most(a, b), c));
}

template <Pick Which, class T>
void define_pick(Table& table, const std::string& name, const std::string& type) {
  const auto two = [](T a, T b, Context in) { return pick_number<Which>(a, b, in.mode); };
  const auto three = [](T a, T b, T c, Context in) {
    return pick_number<Which>(pick_number<Which>(a, b, in.mode), c, in.mode);
  };
  const auto three_or_nan = [](T a, T b, T c) { return pick_or_nan<Which>(a, b, c); };
  constexpr Options kExact{.traits = fixed_rounding};
  constexpr Options kExactPacked{.traits = fixed_rounding, .syntax = Syntax::packed};
  constexpr auto kOfTwo = pick_shortcut<Which, T, 2>();
  constexpr auto kOfThree = pick_shortcut<Which, T, 3>();
  if constexpr (std::is_same_v<T, float>) {
    vector_op<kOfTwo>(table, "v_" + name + "_" + type, two, kExact);
    vector_op<kOfThree>(table, "v_" + name + "3_f32", three);
    vector_op<kOfThree>(table, "v_" + name + "imum3_f32", three_or_nan);
  } else {
    vector_op(table, "v_" + name + "_" + type, two, kExact);
  }
  if constexpr (std::is_same_v<T, Half>) {
    vector_op(table, "v_" + name + "3_f16", three, {.traits = fixed_rounding | keeps_rest});
    vector_op<kOfTwo>(table, "v_pk_" + name + "_f16", on_both_halves(two), kExactPacked);
    vector_op<kOfThree>(table, "v_pk_" + name + "imum3_f16", on_both_halves(three_or_nan), kExactPacked);
  }
}

template <class T>
T fraction(T a) {
  const T below_one = Layout<T>::from(Layout<T>::bits(T(1.0)) - 1);
  const T result = a - std::floor(+a);
  return result >= 1 ? below_one : result;
}

int exponent_of(double a) {
  int exponent = 0;
  std::frexp(a, &exponent);
  return std::isfinite(a) ? exponent : 0;
}

/// The instructions that come in every width.
template <class T>
void define_parts(Table& table, const std::string& type) {
  using Int = std::conditional_t<sizeof(T) == 2, i16, i32>;
  constexpr Options kExact{.traits = fixed_rounding};
  const auto to_whole = [&](const std::string& name, auto round) {
    if constexpr (std::is_same_v<T, float>) {
      vector_op(table, name + type, round, kExact);
    } else {
      rare_op(table, name + type, round, kExact);
    }
  };
  to_whole("v_trunc_", [](T a) -> T { return std::trunc(+a); });
  to_whole("v_floor_", [](T a) -> T { return std::floor(+a); });
  to_whole("v_ceil_", [](T a) -> T { return std::ceil(+a); });
  to_whole("v_rndne_", [](T a) -> T { return std::nearbyint(+a); });
  rare_op(table, "v_fract_" + type, [](T a) { return fraction(a); });
  if constexpr (std::is_same_v<T, float>) {
    // The product is exact in double, and so is rounded once.
    vector_op(table, "v_ldexp_f32",
              [](float a, i32 n) { return static_cast<float>(a * power_of_two(std::clamp(n, -400, 400))); });
  } else {
    rare_op(table, "v_ldexp_" + type, [](T a, Int n) -> T { return std::ldexp(+a, n); });
  }
  rare_op(table, "v_frexp_mant_" + type, [](T a) -> T { return std::ldexp(+a, -exponent_of(a)); }, kExact);
  rare_op(table, (sizeof(T) == 2 ? "v_frexp_exp_i16_" : "v_frexp_exp_i32_") + type,
          [](T a) { return static_cast<Int>(exponent_of(a)); });
  define_pick<Pick::least, T>(table, "min", type);
  define_pick<Pick::most, T>(table, "max", type);
}

void define_single(Table& table) {
  const auto add = [](float a, float b) { return a + b; };
  const auto multiply = [](float a, float b) { return a * b; };
  const auto fused = [](float a, float b, float c) { return std::fma(a, b, c); };
  vector_op(table, "v_add_f32", add);
  vector_op(table, "v_sub_f32", [](float a, float b) { return a - b; });
  vector_op(table, "v_subrev_f32", [](float a, float b) { return b - a; });
  vector_op(table, "v_mul_f32", multiply);
  rare_op(table, "v_mul_legacy_f32", [](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; });
  for (const char* mnemonic : {"v_fma_f32", "v_fmamk_f32", "v_fmaak_f32"}) vector_op(table, mnemonic, fused);
  vector_op(table, "v_fmac_f32", fused, {.traits = accumulates});
  vector_op(table, "v_med3_f32", [](float a, float b, float c, Context in) { return median(a, b, c, in.mode); });
  vector_op(table, "v_pk_add_f32", on_both_halves(add), kPackedSyntax);
  vector_op(table, "v_pk_mul_f32", on_both_halves(multiply), kPackedSyntax);
  vector_op(table, "v_pk_fma_f32", on_both_halves(fused), kPackedSyntax);

  const auto fused_to_half = [](float a, float b, float c) { return Half(std::fma(a, b, c)); };
  vector_op(table, "v_fma_mix_f32", fused, {.syntax = Syntax::mixed_precision});
  rare_op(table, "v_fma_mixlo_f16", fused_to_half, {.traits = keeps_rest, .syntax = Syntax::mixed_precision});
  rare_op(table, "v_fma_mixhi_f16", fused_to_half,
          {.traits = keeps_rest, .syntax = Syntax::mixed_precision, .writes_high_half = true});
}

// A product of two halves is exact in double, and adding a third to it cannot disturb the rounding to half.
void define_half(Table& table) {
  const auto add = [](Half a, Half b) -> Half { return a + b; };
  const auto multiply = [](Half a, Half b) -> Half { return a * b; };
  const auto fused = [](Half a, Half b, Half c) -> Half { return a * b + c; };
  // These round the product, and never keep denormals.
  const auto unfused = [](Half a, Half b, Half c) {
    return flushed(Half(flushed(Half(flushed(a) * flushed(b))) + flushed(c)));
  };
  vector_op(table, "v_add_f16", add);
  vector_op(table, "v_sub_f16", [](Half a, Half b) -> Half { return a - b; });
  rare_op(table, "v_subrev_f16", [](Half a, Half b) -> Half { return b - a; });
  vector_op(table, "v_mul_f16", multiply);
  vector_op(table, "v_fma_f16", fused, kKeepsHalf);
  rare_op(table, "v_fma_legacy_f16", fused);
  rare_op(table, "v_mad_f16", unfused, kKeepsHalf);
  for (const char* mnemonic : {"v_mad_legacy_f16", "v_madmk_f16", "v_madak_f16"}) rare_op(table, mnemonic, unfused);
  rare_op(table, "v_mac_f16", unfused, {.traits = accumulates});
  rare_op(table, "v_med3_f16", [](Half a, Half b, Half c, Context in) { return median(a, b, c, in.mode); }, kKeepsHalf);
  vector_op(table, "v_pk_add_f16", on_both_halves(add), kPackedSyntax);
  vector_op(table, "v_pk_mul_f16", on_both_halves(multiply), kPackedSyntax);
  vector_op(table, "v_pk_fma_f16", on_both_halves(fused), kPackedSyntax);
  rare_op(table, "v_pk_fmac_f16", on_both_halves(fused), {.traits = accumulates});
}

/// 53 bits of 2/pi, for reducing the angle `a`. The bits that would only add whole turns are skipped.
double segment_of_two_over_pi(double a, u32 segment) {
  static constexpr std::array<u64, 19> kTable{
      0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561, 0xB7246E3A424DD2E0,
      0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484, 0xE99C7026B45F7E41, 0x3991D639835339F4,
      0x9C845F8BBDF9283B, 0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D,
      0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B0000};
  const int exponent = Layout<double>::exponent(a);
  const int first = static_cast<int>(segment & 31) * 53 + std::max(exponent - 1077, 0);
  u64 bits = 0;
  for (std::size_t at = first; at < first + std::size_t{53}; ++at) {
    bits = bits << 1 | (at / 64 < kTable.size() ? kTable[at / 64] >> (63 - at % 64) & 1 : 0);
  }
  return std::ldexp(static_cast<double>(bits), (exponent >= 1968 ? 128 : 0) - 53 - first);
}

void define_double(Table& table) {
  const auto fused = [](double a, double b, double c) { return std::fma(a, b, c); };
  rare_op(table, "v_add_f64", [](double a, double b) { return a + b; });
  rare_op(table, "v_mul_f64", [](double a, double b) { return a * b; });
  rare_op(table, "v_fma_f64", fused);
  rare_op(table, "v_trig_preop_f64", [](double a, u32 segment) { return segment_of_two_over_pi(a, segment); },
          {.traits = fixed_rounding});
  rare_op(table, "v_fmac_f64", fused, {.traits = accumulates});
}

template <class T>
void define_dot(Table& table, const std::string& type) {
  const auto dot = [](Pair<T> a, Pair<T> b, float c) {
    const auto product = [](T x, T y) { return double{x.widened()} * y.widened(); };
    return exact_sum(std::array<double, 3>{product(a.low, b.low), product(a.high, b.high), c});
  };
  rare_op(table, "v_dot2_f32_" + type, dot, {.traits = dot_product | fixed_rounding, .syntax = Syntax::packed});
  rare_op(table, "v_dot2c_f32_" + type, dot, {.traits = dot_product | fixed_rounding | accumulates});
}

}  // namespace

void define_float(Table& table) {
  table.group("Float arithmetic",
              "IEEE 754 and the ISA guide, and bit-for-bit agreement with the host on compiled C++.");
  define_single(table);
  define_half(table);
  define_double(table);
  define_parts<Half>(table, "f16");
  define_parts<float>(table, "f32");
  define_parts<double>(table, "f64");
  table.group("Float dot products", "The ISA guide. The sum is exact and rounded once; the hardware's may differ.");
  define_dot<Half>(table, "f16");
  define_dot<BFloat>(table, "bf16");
}

}  // namespace mxv::emulator::isa
