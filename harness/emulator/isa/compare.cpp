// Vector comparisons. Each is one loop for its type, and a mask of the outcomes that count as true.
#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

enum Outcome : u32 { less = 1, equal = 2, greater = 4, unordered = 8 };

// A name's position is its mask of outcomes.
constexpr std::array kIntegerTests{"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};
constexpr std::array kFloatTests{"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                 "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};

template <class T>
u32 outcome(T a, T b) {
  const u32 ordered = (a < b ? less : 0U) | (a == b ? equal : 0U) | (a > b ? greater : 0U);
  return ordered != 0 ? ordered : unordered;
}

u32 outcome(Half a, Half b) { return outcome(a.widened(), b.widened()); }

/// Signalling NaN, quiet NaN, then from -infinity up to +infinity by kind.
template <class T>
u32 class_of(typename Layout<T>::Bits bits) {
  using L = Layout<T>;
  const T value = L::from(bits);
  const auto size = L::magnitude(value);
  if (L::is_nan(value)) return L::is_signalling(value) ? 0 : 1;
  const u32 kind = size == 0 ? 0 : (size < L::kLeastNormal ? 1 : (size < L::kInfinity ? 2 : 3));
  return L::negative(value) ? 5 - kind : 6 + kind;
}

template <class F>
void add_both_forms(Table& table, const std::string& rest, F test, u32 outcomes = 0) {
  vector_op(table, "v_cmp_" + rest, test, {.traits = compares, .immediate = outcomes});
  vector_op(table, "v_cmpx_" + rest, test, {.traits = compares | writes_exec, .immediate = outcomes});
}

template <class T>
void define_tests(Table& table, const std::string& type, std::span<const char* const> names) {
  const auto test = [](T a, T b, Context in) { return (outcome(a, b) & in.immediate) != 0; };
  for (u32 outcomes = 0; outcomes < names.size(); ++outcomes) {
    add_both_forms(table, names[outcomes] + ("_" + type), test, outcomes);
  }
  if constexpr (!std::is_integral_v<T>) {
    // It takes the bits, because MODE does not flush its operand.
    using Bits = typename Layout<T>::Bits;
    add_both_forms(table, "class_" + type, [](Bits a, u32 classes) { return (classes >> class_of<T>(a) & 1) != 0; });
  }
}

}  // namespace

void define_compare(Table& table) {
  table.group("Vector comparisons", "The ISA guide, and agreement with the host on compiled C++.");
  define_tests<u16>(table, "u16", kIntegerTests);
  define_tests<i16>(table, "i16", kIntegerTests);
  define_tests<u32>(table, "u32", kIntegerTests);
  define_tests<i32>(table, "i32", kIntegerTests);
  define_tests<u64>(table, "u64", kIntegerTests);
  define_tests<i64>(table, "i64", kIntegerTests);
  define_tests<Half>(table, "f16", kFloatTests);
  define_tests<float>(table, "f32", kFloatTests);
  define_tests<double>(table, "f64", kFloatTests);
}

}  // namespace mxv::emulator::isa
