#include "witness/random.hpp"

#include <bit>
#include <random>
#include <span>
#include <string_view>

namespace mxv::witness {
namespace {

// The standard's distributions differ between libraries, and a seed must mean the same everywhere.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  uint64_t below(uint64_t limit) { return engine_() % limit; }
  template <class T>
  T pick(std::span<const T> choices) {
    return choices[below(choices.size())];
  }

 private:
  std::mt19937_64 engine_;
};

uint64_t random_integer(Dice& dice) {
  const uint64_t kind = dice.below(4);
  const uint64_t shift = dice.below(64);
  if (kind == 0) return dice.below(17) - 8;
  if (kind == 1) return (uint64_t{1} << (shift % 2 != 0 ? (8 << shift / 2 % 4) - 1 : shift)) - dice.below(2);
  return dice.bits() >> (kind == 2 ? shift : 0);
}

uint64_t random_float(Dice& dice, int exponent_bits, int mantissa_bits) {
  const uint64_t top = (uint64_t{1} << exponent_bits) - 1;
  const uint64_t all_ones = (uint64_t{1} << mantissa_bits) - 1;
  const uint64_t edges[] = {0, 0, 1, top - 1, top};
  const uint64_t exponents[] = {dice.pick<uint64_t>(edges), dice.below(top), top / 2 - 8 + dice.below(20),
                                top / 2 - 2 + dice.below(4)};
  const uint64_t any = dice.bits() & all_ones;
  const uint64_t mantissas[] = {0, all_ones, any & ~(all_ones >> dice.below(mantissa_bits)), any, any, any};
  const uint64_t exponent = dice.pick<uint64_t>(exponents);
  uint64_t mantissa = dice.pick<uint64_t>(mantissas);
  // What fmin and fmax make of a signalling NaN is open.
  if (exponent == top && mantissa != 0) mantissa |= all_ones / 2 + 1;
  return (dice.below(2) << exponent_bits | exponent) << mantissa_bits | mantissa;
}

constexpr std::string_view kIntegerTypes[] = {"i8", "u8", "i16", "u16", "i32", "i32", "u32", "u32", "i64", "u64"};
constexpr std::string_view kFloatTypes[] = {"f16", "bf16", "f32", "f32", "f64"};

// In a form, @ is the type, # an expression of that type, $ one of some integer type, and ` one of some float type.
constexpr std::string_view kSharedForms[] = {"# + #",     "# - #",           "# * #",           "-#",
                                             "$ ? # : #", "(` < `) ? # : #", "(# >= #) ? # : #"};
constexpr std::string_view kIntegerForms[] = {"# & #",
                                              "# | #",
                                              "# ^ #",
                                              "~#",
                                              "# / divisor(#)",
                                              "# % divisor(#)",
                                              "u64(#) << ($ & (kWidth<@> - 1))",
                                              "# >> ($ & (kWidth<@> - 1))",
                                              "std::min(#, #)",
                                              "std::max(#, #)",
                                              "$",
                                              "$ >> 8",
                                              "# == #",
                                              "` != `",
                                              "to_integer<@>(`)",
                                              "__builtin_popcountll(#)",
                                              "__builtin_clzg(u32(#), 32)",
                                              "as<u32>(settled(f32(`)))",
                                              "# * # + #",
                                              "__builtin_bswap32(#)"};
constexpr std::string_view kFloatForms[] = {"# / #",
                                            "__builtin_elementwise_abs(#)",
                                            "plus_zero(__builtin_elementwise_min(#, #))",
                                            "plus_zero(__builtin_elementwise_max(#, #))",
                                            "__builtin_elementwise_floor(#)",
                                            "__builtin_elementwise_rint(#)",
                                            "__builtin_elementwise_copysign(#, settled(#))",
                                            "f32(`)",
                                            "f32($)",
                                            "sqrtf(#)",
                                            "fma(f64(#), f64(#), f64(#))",
                                            "ldexpf(#, i8($))"};
constexpr std::string_view kIntegerConstants[] = {"0", "1", "3", "8", "-1", "64", "255", "-17", "0xffff", "0x12345678"};
constexpr std::string_view kFloatConstants[] = {"0.5", "1", "-2", "4", "0.15915494", "6", "1e-3", "-1000.5"};

class ExpressionWriter {
 public:
  explicit ExpressionWriter(uint64_t seed) : dice_(seed) {}

  std::string expression(bool is_float, int depth) {
    return of_type(is_float ? pick(kFloatTypes) : pick(kIntegerTypes), is_float, depth);
  }

 private:
  std::string_view pick(std::span<const std::string_view> choices) { return dice_.pick(choices); }

  std::string of_type(std::string_view type, bool is_float, int depth) {
    std::string text;
    for (const char letter : form(is_float, depth)) {
      if (letter == '@') {
        text += type;
      } else if (letter == '#') {
        text += of_type(type, is_float, depth - 1);
      } else if (letter == '$' || letter == '`') {
        text += expression(letter == '`', depth - 1);
      } else {
        text += letter;
      }
    }
    text = "static_cast<" + std::string(type) + ">(" + text + ")";
    // clang 22 compiles f16(a * b) to a fused multiply-add of +0, which loses the sign of a zero on a card too.
    return type == "f16" ? "plus_zero(" + text + ")" : text;
  }

  std::string_view form(bool is_float, int depth) {
    constexpr std::string_view kOperands[] = {"t.get<@>(0)", "t.get<@>(1)", "t.get<@>(2)"};
    if (depth == 0 || dice_.below(10) == 0) {
      if (dice_.below(5) != 0) return pick(kOperands);
      return is_float ? pick(kFloatConstants) : pick(kIntegerConstants);
    }
    if (dice_.below(3) == 0) return pick(kSharedForms);
    return is_float ? pick(kFloatForms) : pick(kIntegerForms);
  }

  Dice dice_;
};

}  // namespace

std::vector<Input> random_inputs(uint64_t seed) {
  Dice dice(seed);
  std::vector<Input> inputs(kInputCount);
  for (Input& input : inputs) {
    for (int i = 0; i < 3; ++i) {
      input.integer[i] = random_integer(dice);
      input.f64[i] = std::bit_cast<double>(random_float(dice, 11, 52));
      input.f32[i] = std::bit_cast<float>(static_cast<uint32_t>(random_float(dice, 8, 23)));
      input.f16[i] = random_float(dice, 5, 10);
      input.bf16[i] = random_float(dice, 8, 7);
    }
  }
  return inputs;
}

std::string random_witness(uint64_t seed) {
  ExpressionWriter writer(seed);
  std::string source = "#include \"witness.hpp\"\n";
  for (const std::string name : {"First", "Second", "Third"}) {
    source += "struct " + name + " {\n  static BOTH void run(Thread& t) {\n";
    for (int i = 0; i < 16; ++i) source += "    SEE(" + writer.expression(i % 2 == 0, 3) + ");\n";
    source += "  }\n};\n" + std::string(name == "Third" ? "UNIFORM_" : "") + "WITNESS(" + name + ");\n";
  }
  return source;
}

}  // namespace mxv::witness
