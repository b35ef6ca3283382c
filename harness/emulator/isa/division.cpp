// The three helpers around the compiler's Newton iteration for a correctly rounded quotient.
#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

template <class T>
constexpr int kScaleExponent = sizeof(T) == 4 ? 64 : 128;

/// Scales `value`, which is the numerator or the denominator, so that the iteration meets no denormal. The flag says
/// that the two were scaled unequally.
template <class T>
Flagged<T> scale_for_division(T value, T denominator, T numerator) {
  using L = Layout<T>;
  const auto denormal = [](long double x) { return std::abs(x) < std::numeric_limits<T>::min(); };
  const T up = std::ldexp(value, kScaleExponent<T>);
  const T down = std::ldexp(value, -kScaleExponent<T>);
  if (numerator == 0 || denominator == 0) return {std::numeric_limits<T>::quiet_NaN(), false};
  if (L::exponent(numerator) - L::exponent(denominator) >= (sizeof(T) == 4 ? 96 : 768)) {
    return {value == denominator ? up : value, true};
  }
  if (denormal(denominator)) return {up, false};
  const bool tiny_reciprocal = denormal(1.0L / denominator);
  const bool tiny_quotient = denormal(static_cast<long double>(numerator) / denominator);
  if (tiny_reciprocal) return {!tiny_quotient || value == denominator ? down : value, tiny_quotient};
  if (tiny_quotient) return {value == numerator ? up : value, true};
  return {L::exponent(numerator) <= L::kMantissaBits + 1 ? up : value, false};
}

/// The last step, which undoes the scaling. A denormal quotient is rounded only once.
template <class T>
T finish_division(T a, T b, T estimate, bool scaled) {
  if (!scaled) return std::fma(a, b, estimate);
  if (std::abs(estimate) >= 2) return std::ldexp(std::fma(a, b, estimate), kScaleExponent<T>);
  using Wide = long double;
  Wide sum = std::fma(Wide{a}, Wide{b}, Wide{estimate});
  const Wide lost = std::fma(Wide{a}, Wide{b}, estimate - sum);
  int exponent = 0;
  const bool even = std::fmod(std::ldexp(std::frexp(sum, &exponent), std::numeric_limits<Wide>::digits), 2) == 0;
  if (lost != 0 && even) sum = std::nextafter(sum, lost * HUGE_VALL);
  return static_cast<T>(std::ldexp(sum, -kScaleExponent<T>));
}

template <class T>
T fix_division(T quotient, T denominator, T numerator) {
  using L = Layout<T>;
  const auto sign = (L::bits(denominator) ^ L::bits(numerator)) & L::kSign;
  const auto infinite = [](T x) { return L::magnitude(x) == L::kInfinity; };
  if (L::is_nan(numerator)) return L::quieted(numerator);
  if (L::is_nan(denominator)) return L::quieted(denominator);
  if ((numerator == 0 && denominator == 0) || (infinite(numerator) && infinite(denominator))) {
    return L::from(L::kSign | L::kInfinity | L::kQuiet);
  }
  if (denominator == 0 || infinite(numerator)) return L::from(sign | L::kInfinity);
  if (numerator == 0 || infinite(denominator)) return L::from(sign);
  if (L::exponent(numerator) - L::exponent(denominator) < (sizeof(T) == 8 ? -1075 : -150)) return L::from(sign);
  // An iteration that overflowed ends in NaN.
  return L::from(sign | std::min(L::magnitude(quotient), L::kInfinity));
}

template <class T>
void define_helpers(Table& table, const std::string& type) {
  rare_op(table, "v_div_scale_" + type, [](T a, T b, T c) { return scale_for_division(a, b, c); });
  rare_op(table, "v_div_fmas_" + type, [](T a, T b, T c, Carry scaled) { return finish_division(a, b, c, scaled.bit); },
          {.traits = reads_vcc});
  rare_op(table, "v_div_fixup_" + type, [](T a, T b, T c) { return fix_division(a, b, c); });
}

}  // namespace

void define_division(Table& table) {
  table.group("Division", "The ISA guide, corrected where the compiler's sequence would not give IEEE quotients.");
  define_helpers<float>(table, "f32");
  define_helpers<double>(table, "f64");
  const auto fix_half = [](Half a, Half b, Half c) { return fix_division(a, b, c); };
  rare_op(table, "v_div_fixup_f16", fix_half, kKeepsHalf);
  rare_op(table, "v_div_fixup_legacy_f16", fix_half);
}

}  // namespace mxv::emulator::isa
