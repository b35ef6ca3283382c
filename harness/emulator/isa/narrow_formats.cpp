// Conversions to and from FP8, FP6 and FP4, with and without a scale.
#include "emulator/isa/fp4_from_bf16.hpp"
#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

/// Only the exponent field of a scale counts.
u32 exponent_field(float scale) { return to_bits(scale) >> 23 & 0xFF; }

/// 2^(field - 127), for fields 0 to 254.
float power_for(u32 field) { return to_float(field == 0 ? 0x00400000 : field << 23); }

float times_scale(float value, float scale) {
  const u32 field = exponent_field(scale);
  return field == 255 ? std::numeric_limits<float>::quiet_NaN() : value * power_for(field);
}

// Two normal factors: a denormal one would be slow on many processors. With field 255 the first guess is that the
// scale acts as 2^128, and the others are that the quotient is a NaN of either sign.
float over_scale(float value, float scale, u32 guess) {
  const u32 field = exponent_field(scale);
  const u32 nan = field == 255 && guess != 0 ? 0x7FC00000 | guess << 31 : 0;
  return value * to_float((191 - (field + 1) / 2) << 23) * to_float((190 - field / 2) << 23 | nan);
}

float widened(float value) { return value; }
template <class T>
float widened(T value) {
  return value.widened();
}

template <class Format>
u32 narrow(float value, const Context& in) {
  return Format::encode(value, (in.mode & mode::kFp16Overflow) != 0);
}

template <class Format>
auto narrow_pair(float low, float high, float scale, const Context& in) {
  const u32 first = narrow<Format>(over_scale(low, scale, in.guess), in);
  const u32 second = narrow<Format>(over_scale(high, scale, in.guess), in);
  return static_cast<Unsigned<Format::kWidth / 4>>(first | second << Format::kWidth);
}

/// No source says which bits of the seed are added, so either neighbour may come out. The first guess is the nearest.
template <class Format>
u32 narrow_stochastically(float value, const Context& in) {
  const u32 nearest = narrow<Format>(value, in);
  const float error = std::abs(Format::decode(nearest)) - std::abs(value);
  if (in.guess == 0 || error == 0 || (error < 0 && (nearest & ~Format::kSign) >= Format::kLargest)) return nearest;
  return error > 0 ? nearest - 1 : (error < 0 ? nearest + 1 : nearest);
}

/// The same for f16 and bf16.
template <class T>
T round_stochastically(float value, u32 guess) {
  T result(value);
  if (guess == 0 || !std::isfinite(value) || result.widened() == value) return result;
  result.bits += std::abs(result.widened()) > std::abs(value) ? -1 : 1;
  return result;
}

template <class Format, class T>
Pair<T> widen_pair(u32 codes, float scale) {
  return {times_scale(Format::decode(codes), scale), times_scale(Format::decode(codes >> Format::kWidth), scale)};
}

const char* nan_scale_in(const Wave& wave, const Op& op) {
  const Operand& scale = op.src[op.sources - 1];
  const auto is_nan = [](u32 bits) { return (bits & 0x7F800000) == 0x7F800000; };
  u32 found = 0;
  if (scale.kind == Operand::Kind::vector) {
    for (const u32 bits : wave.rows[scale.first]) found |= is_nan(bits) ? 1 : 0;
  } else {
    found = is_nan(wave.read(scale, 0)) ? 1 : 0;
  }
  return found != 0 ? "narrowing with a scale whose exponent field is 255 (infinity or NaN)" : nullptr;
}

const char* scale_is_nan(const Wave& wave, const Op& op) { return PerCpuPath<nan_scale_in>::select()(wave, op); }

const char* rounds_stochastically(const Wave& /*wave*/, const Op& /*op*/) {
  return "stochastic rounding, for which it is not known which bits of the seed are used";
}

constexpr Options kScaledNarrowing{.traits = keeps_rest, .unspecified = scale_is_nan};
constexpr Options kStochasticNarrowing{.traits = keeps_rest | stochastic, .unspecified = rounds_stochastically};
constexpr Options kWidening{.traits = fixed_rounding};

/// The scaled conversions of two values at once, which FP4 and both FP8 formats have.
template <class Format, class T>
void define_pairs(Table& table, const std::string& narrow, const std::string& wide) {
  using Codes = Unsigned<Format::kWidth / 4>;
  const std::string to_narrow = "v_cvt_scalef32_pk_" + narrow + "_" + wide;
  if constexpr (std::is_same_v<T, float>) {
    vector_op(
        table, to_narrow, [](T a, T b, float scale, Context in) { return narrow_pair<Format>(a, b, scale, in); },
        kScaledNarrowing);
  } else {
    const auto both = [](Pair<T> a, float scale, Context in) {
      return narrow_pair<Format>(widened(a.low), widened(a.high), scale, in);
    };
    if constexpr (std::is_same_v<Format, Fp4> && std::is_same_v<T, BFloat>) {
      vector_op<narrow_bf16_by_bits>(table, to_narrow, both, kScaledNarrowing);
    } else {
      vector_op(table, to_narrow, both, kScaledNarrowing);
    }
  }
  vector_op(
      table, "v_cvt_scalef32_pk_" + wide + "_" + narrow,
      [](Codes codes, float scale) { return widen_pair<Format, T>(codes, scale); }, kWidening);
}

template <class T>
void define_fp4(Table& table, const std::string& wide) {
  define_pairs<Fp4, T>(table, "fp4", wide);
  const auto stochastic_pair = [](Pair<T> a, u32 /*seed*/, float scale, Context in) {
    const auto one = [&](T value) {
      return narrow_stochastically<Fp4>(over_scale(widened(value), scale, in.guess), in);
    };
    return static_cast<u8>(one(a.low) | one(a.high) << 4);
  };
  rare_op(table, "v_cvt_scalef32_sr_pk_fp4_" + wide, stochastic_pair, kStochasticNarrowing);
}

template <class Format, class T>
void define_scaled_fp8(Table& table, const std::string& narrow, const std::string& wide) {
  define_pairs<Format, T>(table, narrow, wide);
  const auto stochastic_one = [](T a, u32 /*seed*/, float scale, Context in) {
    return static_cast<u8>(narrow_stochastically<Format>(over_scale(widened(a), scale, in.guess), in));
  };
  rare_op(table, "v_cvt_scalef32_sr_" + narrow + "_" + wide, stochastic_one, kStochasticNarrowing);
}

template <class Format>
void define_fp8(Table& table, const std::string& name) {
  define_scaled_fp8<Format, float>(table, name, "f32");
  define_scaled_fp8<Format, Half>(table, name, "f16");
  define_scaled_fp8<Format, BFloat>(table, name, "bf16");
  rare_op(
      table, "v_cvt_scalef32_f32_" + name, [](u8 a, float scale) { return times_scale(Format::decode(a), scale); },
      kWidening);
  rare_op(table, "v_cvt_scalef32_f16_" + name,
          [](u8 a, float scale) { return Half(times_scale(Format::decode(a), scale)); },
          {.traits = fixed_rounding | keeps_rest});
  rare_op(table, "v_cvt_f32_" + name, [](u8 a) { return Format::decode(a); }, kWidening);
  rare_op(table, "v_cvt_pk_f32_" + name, [](u16 a) { return widen_pair<Format, float>(a, 1); }, kWidening);
  rare_op(
      table, "v_cvt_pk_" + name + "_f32", [](float a, float b, Context in) { return narrow_pair<Format>(a, b, 1, in); },
      kKeepsHalf);
  rare_op(
      table, "v_cvt_sr_" + name + "_f32",
      [](float a, u32 /*seed*/, Context in) { return static_cast<u8>(narrow_stochastically<Format>(a, in)); },
      kStochasticNarrowing);
}

// FP6 converts 32 values at once, in tuples of 6 to 32 registers.

using LaneBits = std::array<u32, 32>;

u32 get_bits(const LaneBits& words, unsigned index, unsigned width) {
  const unsigned at = index * width;
  const u64 both = words[at / 32] | (at / 32 + 1 < words.size() ? u64{words[at / 32 + 1]} << 32 : 0);
  return static_cast<u32>(both >> at % 32 & ((u64{1} << width) - 1));
}

void put_bits(LaneBits& words, unsigned index, unsigned width, u32 value) {
  const unsigned at = index * width;
  words[at / 32] |= value << at % 32;
  if (at % 32 + width > 32) words[at / 32 + 1] |= value >> (32 - at % 32);
}

/// Applies `Convert` to each of a lane's 32 values. With two tuples as sources, they take turns.
template <class Convert, unsigned FromWidth, unsigned ToWidth>
void convert_tuple(Wave& wave, const Op& op) {
  const unsigned tuples = op.has(stochastic) ? 1 : op.sources - 1;
  for_each_bit(wave.exec(), [&](unsigned lane) {
    LaneBits from{};
    LaneBits to{};
    for (unsigned word = 0; word < FromWidth; ++word)
      from[word] = wave.read(op.src[word % tuples], lane, word / tuples);
    const float scale = to_float(wave.read(op.src[op.sources - 1], lane));
    for (unsigned index = 0; index < 32; ++index) {
      put_bits(to, index, ToWidth, Convert{}(get_bits(from, index, FromWidth), scale, Context{wave.mode, wave.guess}));
    }
    for (unsigned word = 0; word < ToWidth; ++word) wave.rows[op.dst.first + word][lane] = to[word];
  });
}

template <unsigned FromWidth, unsigned ToWidth, class Convert>
void add_tuple(Table& table, const std::string& mnemonic, unsigned tuples, Convert /*convert*/, Options options) {
  table.add(mnemonic, [=](Text& text, Op& op) {
    op.unit = Unit::vector_alu;
    op.traits = (options.traits & stochastic) | multi_pass;
    op.unspecified = options.unspecified;
    op.dst = text.vector(ToWidth);
    while (op.sources < tuples) op.src[op.sources++] = text.vector(FromWidth / tuples);
    if (op.has(stochastic)) op.src[op.sources++] = text.operand();
    const Operand& scale = op.src[op.sources++] = text.operand(Type::f32);
    if (scale.count > 1) throw Refusal("the scale has the wrong width");
    op.execute = convert_tuple<Convert, FromWidth, ToWidth>;
  });
}

template <class Format, class T>
void define_fp6_with(Table& table, const std::string& name, const std::string& wide) {
  constexpr unsigned kWidth = 8 * sizeof(T);
  const auto widen = [](u32 code, float scale, Context) { return pack<T>(times_scale(Format::decode(code), scale)); };
  const auto nearest = [](u32 bits, float scale, Context in) {
    return narrow<Format>(over_scale(widened(unpack<T>(bits)), scale, in.guess), in);
  };
  const auto random = [](u32 bits, float scale, Context in) {
    return narrow_stochastically<Format>(over_scale(widened(unpack<T>(bits)), scale, in.guess), in);
  };
  const std::string to_narrow = name + "_" + wide;
  add_tuple<6, kWidth>(table, "v_cvt_scalef32_pk32_" + wide + "_" + name, 1, widen, kWidening);
  add_tuple<kWidth, 6>(table, (kWidth == 32 ? "v_cvt_scalef32_2xpk16_" : "v_cvt_scalef32_pk32_") + to_narrow,
                       kWidth / 16, nearest, kScaledNarrowing);
  add_tuple<kWidth, 6>(table, "v_cvt_scalef32_sr_pk32_" + to_narrow, 1, random, kStochasticNarrowing);
}

template <class Format>
void define_fp6(Table& table, const std::string& name) {
  define_fp6_with<Format, float>(table, name, "f32");
  define_fp6_with<Format, Half>(table, name, "f16");
  define_fp6_with<Format, BFloat>(table, name, "bf16");
}

}  // namespace

void define_narrow_formats(Table& table) {
  table.group("FP4 conversions",
              "The ISA guide, and the values that composable_kernel's, SGLang's and HIP's tests expect of hardware. "
              "Narrowing with scale field 255, and stochastic rounding, are reported as unspecified.");
  define_fp4<float>(table, "f32");
  define_fp4<Half>(table, "f16");
  define_fp4<BFloat>(table, "bf16");
  table.group("FP8 and FP6 conversions", "The ISA guide alone. Stochastic rounding is reported as unspecified.");
  define_fp8<Fp8>(table, "fp8");
  define_fp8<Bf8>(table, "bf8");
  define_fp6<Fp6>(table, "fp6");
  define_fp6<Bf6>(table, "bf6");
  table.group("Stochastic rounding to 16 bits", "The ISA guide alone. An inexact result is reported as unspecified.");
  rare_op(
      table, "v_cvt_sr_f16_f32",
      [](float a, u32 /*seed*/, Context in) { return round_stochastically<Half>(a, in.guess); }, kStochasticNarrowing);
  rare_op(
      table, "v_cvt_sr_bf16_f32",
      [](float a, u32 /*seed*/, Context in) { return round_stochastically<BFloat>(a, in.guess); },
      kStochasticNarrowing);
}

}  // namespace mxv::emulator::isa
