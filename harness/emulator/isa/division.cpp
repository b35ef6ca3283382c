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
  // These products are exact in the wider type.
  using Wide = std::conditional_t<sizeof(T) == 4, double, long double>;
  constexpr T kLeast = std::numeric_limits<T>::min();
  constexpr T kFactor = sizeof(T) == 4 ? 0x1p64 : 0x1p128;
  const bool huge_quotient = L::exponent(numerator) - L::exponent(denominator) >= (sizeof(T) == 4 ? 96 : 768);
  const bool tiny_reciprocal = std::abs(denominator) > 1 / kLeast;
  const bool tiny_quotient = Wide{std::abs(numerator)} < Wide{std::abs(denominator)} * kLeast;
  const T up = value * kFactor;
  if (numerator == 0 || denominator == 0) return {std::numeric_limits<T>::quiet_NaN(), false};
  if (huge_quotient) return {value == denominator ? up : value, true};
  if (std::abs(denominator) < kLeast) return {up, false};
  if (tiny_reciprocal) return {!tiny_quotient || value == denominator ? value / kFactor : value, tiny_quotient};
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

/// Whether all denominators and numerators lie from 2^-40 to 2^40 in size, where the helpers have nothing to mend.
bool are_ordinary(const LaneIo& io) {
  const auto is_ordinary = [](u32 bits) { return (bits & 0x7FFFFFFF) - to_bits(0x1p-40F) <= 80U << 23; };
  return all_lanes(*io.sources[1], is_ordinary) && all_lanes(*io.sources[2], is_ordinary);
}

bool scale_ordinary(const LaneIo& io) {
  if (!are_ordinary(io)) return false;
  *io.result = Row(*io.sources[0]);
  return true;
}

bool fix_ordinary(const LaneIo& io) {
  using L = Layout<float>;
  if (!are_ordinary(io)) return false;
  Row result;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    const u32 sign = ((*io.sources[1])[lane] ^ (*io.sources[2])[lane]) & L::kSign;
    result[lane] = sign | std::min((*io.sources[0])[lane] & ~L::kSign, L::kInfinity);
  }
  *io.result = result;
  return true;
}

bool finish_unscaled(const LaneIo& io) {
  if (!all_lanes(*io.sources[3], [](u32 scaled) { return scaled == 0; })) return false;
  Row result;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    const auto source = [&](std::size_t index) { return to_float((*io.sources[index])[lane]); };
    result[lane] = to_bits(finish_division(source(0), source(1), source(2), false));
  }
  *io.result = result;
  return true;
}

template <class T>
void define_helpers(Table& table, const std::string& type) {
  const auto scale = [](T a, T b, T c) { return scale_for_division(a, b, c); };
  const auto finish = [](T a, T b, T c, Carry scaled) { return finish_division(a, b, c, scaled.bit); };
  const auto fix = [](T a, T b, T c) { return fix_division(a, b, c); };
  if constexpr (std::is_same_v<T, float>) {
    vector_op<scale_ordinary>(table, "v_div_scale_" + type, scale);
    vector_op<finish_unscaled>(table, "v_div_fmas_" + type, finish, {.traits = reads_vcc});
    vector_op<fix_ordinary>(table, "v_div_fixup_" + type, fix);
  } else {
    rare_op(table, "v_div_scale_" + type, scale);
    rare_op(table, "v_div_fmas_" + type, finish, {.traits = reads_vcc});
    rare_op(table, "v_div_fixup_" + type, fix);
  }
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
