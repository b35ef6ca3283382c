// Reciprocals, roots, exponentials, logarithms and sines.
#include <numbers>

#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

// A call into the C library for each lane would be most of the time of a softmax or a sigmoid. These two series
// vectorise, and are right to a double's last place or so.

/// The sum of every `Step`th term from number `First` on. Halving it leaves the processor more to do at once.
template <std::size_t First = 0, std::size_t Step = 1, std::size_t Count>
double polynomial(const std::array<double, Count>& factors, double x) {
  if constexpr (First + Step >= Count) {
    return factors[First];
  } else {
    return polynomial<First, 2 * Step>(factors, x * x) + x * polynomial<First + Step, 2 * Step>(factors, x * x);
  }
}

/// Adding this to a small double leaves the nearest integer in its low bits.
constexpr double kIntegerPlace = 0x1.8p52;

double two_to_the(double a) {
  static constexpr auto kTaylor = [] {
    std::array<double, 14> factors{1};
    for (unsigned power = 1; power < factors.size(); ++power)
      factors[power] = factors[power - 1] * std::numbers::ln2 / power;
    return factors;
  }();
  // Beyond these, both result types give zero or infinity.
  const double bounded = a < -200 ? -200 : (a > 200 ? 200 : a);
  const double placed = bounded + kIntegerPlace;
  const auto whole_power = std::bit_cast<double>((to_bits(placed) + 1023) << 52);
  return polynomial(kTaylor, bounded - (placed - kIntegerPlace)) * whole_power;
}

/// With a = 2^e * m and m near 1, ln m is twice the inverse hyperbolic tangent of (m - 1) / (m + 1).
double binary_logarithm(double a) {
  using L = Layout<double>;
  static constexpr auto kSeries = [] {
    std::array<double, 11> factors{};
    for (unsigned power = 0; power < factors.size(); ++power)
      factors[power] = 2 * std::numbers::log2e / (2 * power + 1);
    return factors;
  }();
  const u64 biased = (to_bits(a) + to_bits(1.0) - to_bits(std::numbers::sqrt2 / 2)) >> 52;
  const double near_one = L::from(to_bits(a) + to_bits(1.0) - (biased << 52));
  const double exponent = L::from(to_bits(kIntegerPlace) + biased) - (kIntegerPlace + 1023);
  const double ratio = (near_one - 1) / (near_one + 1);
  const double finite = exponent + ratio * polynomial(kSeries, ratio * ratio);
  const double infinity = L::from(L::kInfinity);
  if (a > 0 && a < infinity) return finite;
  return a == 0 ? -infinity : (a < 0 ? L::from(L::kSign | L::kInfinity | L::kQuiet) : a);
}

/// The sine of `turns` whole turns, exact at each quarter.
double sine(double turns) {
  const double near = std::remainder(turns, 1.0);
  const double folded = std::abs(near) > 0.25 ? std::copysign(0.5, near) - near : near;
  return turns != 0 && folded == 0 ? 0 : std::sin(folded * 2 * std::numbers::pi);
}

constexpr Options kTranscendental{.traits = transcendental | fixed_rounding};

/// In f32 the hardware flushes denormals here, whatever MODE says.
template <bool Vectorises = true, class F>
void define_transcendental(Table& table, const std::string& name, F /*exact*/) {
  const auto single = [](float a) { return flushed(static_cast<float>(F{}(flushed(a)))); };
  if constexpr (Vectorises) {
    vector_op(table, "v_" + name + "_f32", single, kTranscendental);
  } else {
    rare_op(table, "v_" + name + "_f32", single, kTranscendental);
  }
  if (name != "rcp_iflag") rare_op(table, "v_" + name + "_f16", [](Half a) -> Half { return F{}(a); }, kTranscendental);
}

}  // namespace

void define_transcendentals(Table& table) {
  table.group("Transcendentals",
              "Computed in double and rounded once. The hardware approximates, so it may differ in the last places.");
  const auto reciprocal = [](double a) { return 1 / a; };
  const auto root = [](double a) { return std::sqrt(a); };
  const auto reciprocal_root = [](double a) { return 1 / std::sqrt(a); };
  define_transcendental(table, "rcp", reciprocal);
  define_transcendental(table, "rcp_iflag", reciprocal);
  define_transcendental(table, "sqrt", root);
  define_transcendental(table, "rsq", reciprocal_root);
  define_transcendental(table, "exp", [](double a) { return two_to_the(a); });
  define_transcendental(table, "log", [](double a) { return binary_logarithm(a); });
  define_transcendental<false>(table, "sin", [](double a) { return sine(a); });
  define_transcendental<false>(table, "cos", [](double a) { return sine(std::remainder(a, 1.0) + 0.25); });
  rare_op(table, "v_rcp_f64", reciprocal, kTranscendental);
  rare_op(table, "v_sqrt_f64", root, kTranscendental);
  rare_op(table, "v_rsq_f64", reciprocal_root, kTranscendental);
}

}  // namespace mxv::emulator::isa
