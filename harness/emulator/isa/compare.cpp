// Vector comparisons. Each is a type, and a mask of the outcomes that count as true.
#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

enum Outcome : u32 { less = 1, equal = 2, greater = 4, unordered = 8 };

// A name's position is its mask of outcomes.
constexpr std::array kIntegerTests{"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};
constexpr std::array kFloatTests{"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                 "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};

template <u32 Outcomes, class T>
bool has_outcome(T a, T b) {
  if constexpr (std::is_same_v<T, Half>) {
    return has_outcome<Outcomes>(a.widened(), b.widened());
  } else if constexpr ((Outcomes & unordered) != 0) {
    return !has_outcome<~Outcomes&(less | equal | greater)>(a, b);
  } else {
    return ((Outcomes & less) != 0 && a < b) || ((Outcomes & equal) != 0 && a == b) ||
           ((Outcomes & greater) != 0 && a > b);
  }
}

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

template <class T, class F>
void add_both_forms(Table& table, const std::string& rest, F test) {
  for (const auto& [prefix, traits] : {std::pair("v_cmp_", +compares), {"v_cmpx_", compares | writes_exec}}) {
    if constexpr (kIsOneOf<T, Half, double>) {
      rare_op(table, prefix + rest, test, {.traits = traits});
    } else {
      vector_op(table, prefix + rest, test, {.traits = traits});
    }
  }
}

template <class T, u32 Outcomes>
struct Test {
  bool operator()(T a, T b) const { return has_outcome<Outcomes>(a, b); }
};

template <class T, std::size_t Count>
void define_tests(Table& table, const std::string& type, const std::array<const char*, Count>& names) {
  [&]<u32... Outcomes>(std::integer_sequence<u32, Outcomes...>) {
    (add_both_forms<T>(table, names[Outcomes] + ("_" + type), Test<T, Outcomes>{}), ...);
  }(std::make_integer_sequence<u32, Count>{});
  if constexpr (!std::is_integral_v<T>) {
    // It takes the bits, because MODE does not flush its operand.
    using Bits = typename Layout<T>::Bits;
    add_both_forms<T>(table, "class_" + type, [](Bits a, u32 classes) { return (classes >> class_of<T>(a) & 1) != 0; });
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
