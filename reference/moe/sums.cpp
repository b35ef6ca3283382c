// The two products and the sum over slots, under the GEMM's rule (docs/tolerance.md): a sum is exact in any order if
// its terms' magnitudes add up to less than 2^24 times a power of two that divides them all. Otherwise each addition
// may truncate. An element of h that is in doubt counts with its middle, and widens the outputs that it feeds by its
// radius. Sums are taken in double, which is exact wherever float32 is, and elsewhere errs by far less than is allowed.

#include <algorithm>
#include <bit>
#include <cmath>

#include "reference/moe/stages.hpp"

namespace mxv::reference::moe {
namespace {

constexpr double kBf16HalfUlp = 0x1p-8;
/// A kernel may cut an expert's sum into parts, and weight each. This many more roundings are allowed for that.
constexpr double kRoundingsOfParts = 8;
/// The quantum of zero, which anything divides.
constexpr double kAnyQuantum = 0x1p400;

double lowest_bit(double x) {
  if (x == 0 || !std::isfinite(x)) return kAnyQuantum;
  return power_of_two(exponent_of(x) - 52 + std::countr_zero(std::bit_cast<std::uint64_t>(x) | std::uint64_t{1} << 52));
}

bool is_exact(double magnitude, double quantum) {
  return magnitude == 0 || (quantum >= kLeastNormalFloat && magnitude < quantum * 0x1p24);
}

/// One row of an operand, as the inner loop wants it.
struct Row {
  std::vector<double> values;
  std::vector<double> quanta;  ///< Of each block.
  std::vector<std::pair<std::size_t, double>> radii;
};

Row row_of(std::span<const Span> spans) {
  Row row{.quanta = std::vector(spans.size() / kBlockSize, kAnyQuantum)};
  for (std::size_t i = 0; i < spans.size(); ++i) {
    row.values.push_back(spans[i].middle());
    double& quantum = row.quanta[i / kBlockSize];
    quantum = std::min(quantum, lowest_bit(spans[i].low));
    if (spans[i].low != spans[i].high) row.radii.emplace_back(i, (spans[i].high - spans[i].low) / 2);
  }
  return row;
}

/// Decodes rows of weights through tables, since that takes as long as multiplying them.
class WeightRows {
 public:
  explicit WeightRows(QuantizedView weights)
      : weights_(weights), row_{std::vector<double>(weights.k()), std::vector<double>(weights.k() / kBlockSize)} {
    for (std::uint32_t code = 0; code < 2 * weights.format->sign_bit(); ++code) {
      values_[code] = decode(*weights.format, code);
      quanta_[code] = lowest_bit(values_[code]);
    }
  }

  const Row& at(std::size_t index) {
    const ElementFormat& format = *weights_.format;
    for (std::size_t block = 0; block < row_.quanta.size(); ++block) {
      const double scale = decode_e8m0(weights_.scale(index, block));
      const auto codes = block_codes(format, &weights_.data(index, block * format.block_bytes()));
      double quantum = kAnyQuantum;
      for (std::size_t i = 0; i < kBlockSize; ++i) {
        row_.values[block * kBlockSize + i] = values_[codes[i]] * scale;
        quantum = std::min(quantum, quanta_[codes[i]]);
      }
      row_.quanta[block] = quantum * scale;
    }
    return row_;
  }

 private:
  QuantizedView weights_;
  Row row_;
  std::array<double, 256> values_{};
  std::array<double, 256> quanta_{};
};

SumSpan dot(const Row& a, const Row& weights, double bias) {
  constexpr std::size_t kLanes = 4;
  double sum = bias;
  SumSpan result{.magnitude = std::abs(bias), .block_magnitude = std::abs(bias), .quantum = lowest_bit(bias)};
  for (std::size_t block = 0; block < a.quanta.size(); ++block) {
    std::array<double, kLanes> sums{};
    std::array<double, kLanes> magnitudes{};
    for (std::size_t i = block * kBlockSize; i < (block + 1) * kBlockSize; i += kLanes) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        const double term = a.values[i + lane] * weights.values[i + lane];
        sums[lane] += term;
        magnitudes[lane] += std::abs(term);
      }
    }
    const double block_sum = sums[0] + sums[1] + sums[2] + sums[3];
    sum += block_sum;
    result.block_magnitude += std::abs(block_sum);
    result.magnitude += magnitudes[0] + magnitudes[1] + magnitudes[2] + magnitudes[3];
    result.quantum = std::min(result.quantum, a.quanta[block] * weights.quanta[block]);
  }

  double doubt = 0;
  for (const auto& [index, radius] : a.radii) doubt += radius * std::abs(weights.values[index]);
  result.magnitude += doubt;
  result.block_magnitude += doubt;
  if (doubt != 0 || !is_exact(result.magnitude, result.quantum)) {
    result.quantum = 0;
    doubt += static_cast<double>(a.values.size() + 1) * (kFloatUlp * result.magnitude + kLeastNormalFloat);
  }
  result.value = widened({sum, sum}, doubt);
  return result;
}

/// A sum that has been rounded is one term of whatever follows.
SumSpan rounded_sum(Span value) {
  const Span result = rounded(kBf16, value);
  return {result, result.magnitude(), result.magnitude(), result.low == result.high ? lowest_bit(result.low) : 0};
}

double float_error(double roundings, double magnitude) {
  return roundings * (kFloatUlp * magnitude + kLeastNormalFloat);
}

SumSpan term_of(WeightedOutput slot, SumRounding rounding) {
  using enum SumRounding;
  const bool rounds_output = rounding != none && rounding != weighted;
  const SumSpan source = rounds_output ? rounded_sum(slot.output->value) : *slot.output;
  const double weight = rounding == weights_output_weighted ? round_to(kBf16, slot.weight) : slot.weight;
  const SumSpan term{source.value * Span{weight, weight}, source.magnitude * std::abs(weight),
                     source.block_magnitude * std::abs(weight), source.quantum * lowest_bit(weight)};
  if (rounding == none || rounding == output) return term;
  return rounded_sum(widened(term.value, is_exact(term.magnitude, term.quantum) ? 0 : float_error(2, term.magnitude)));
}

}  // namespace

void project(const Matrix<Span>& a, std::span<const std::size_t> inputs, QuantizedView weights,
             std::span<const float> bias, const std::function<void(std::size_t, std::size_t, const SumSpan&)>& store) {
  constexpr std::size_t kRowsInCache = 32;
  WeightRows weight_rows(weights);
  for (std::size_t first = 0; first < inputs.size(); first += kRowsInCache) {
    std::vector<Row> batch;
    for (const std::size_t row : inputs.subspan(first, std::min(kRowsInCache, inputs.size() - first)))
      batch.push_back(row_of(a.row(row)));
    for (std::size_t col = 0; col < weights.rows(); ++col) {
      const Row& weight_row = weight_rows.at(col);
      for (std::size_t i = 0; i < batch.size(); ++i)
        store(first + i, col, dot(batch[i], weight_row, bias.empty() ? 0 : bias[col]));
    }
  }
}

Interval<float> add_slots(std::span<const WeightedOutput> slots, SumRounding rounding, const MoeRules& rules,
                          std::size_t top_k) {
  SumSpan sum{.quantum = kAnyQuantum};
  Span reach;  // No partial sum of whole slots lies outside it.
  double terms = 0;
  for (const WeightedOutput slot : slots) {
    const SumSpan term = term_of(slot, rounding);
    if (term.magnitude == 0) continue;
    ++terms;
    sum = {{sum.value.low + term.value.low, sum.value.high + term.value.high},
           sum.magnitude + term.magnitude,
           sum.block_magnitude + term.block_magnitude,
           std::min(sum.quantum, term.quantum)};
    reach = {reach.low + std::min(term.value.low, 0.0), reach.high + std::max(term.value.high, 0.0)};
  }
  if (!(sum.magnitude < kNearOverflow)) return {NAN, NAN, NAN, Demand::unspecified};

  double error = is_exact(sum.magnitude, sum.quantum) ? 0 : float_error(terms + kRoundingsOfParts, sum.magnitude);
  const bool terms_are_bf16 = rounding != SumRounding::none && rounding != SumRounding::output;
  if (rules.bf16_partials > top_k && rounding == SumRounding::none) {
    const double parts = terms * std::ceil(static_cast<double>(rules.bf16_partials) / static_cast<double>(top_k));
    error += (std::pow(1 + kBf16HalfUlp, parts) - 1) * sum.block_magnitude;
  } else if (const double parts = std::min<double>(rules.bf16_partials, terms); parts > 1) {
    // The last addition is the output's own rounding, and the first one adds to zero, which a bf16 term survives.
    const double roundings = terms_are_bf16 && parts == terms ? parts - 2 : 2 * parts - 1;
    error += (std::pow(1 + kBf16HalfUlp, roundings) - 1) * reach.magnitude();
  }
  const Span allowed = rounded(*rules.output, widened(sum.value, error));
  return {round_to(*rules.output, sum.value.middle()), static_cast<float>(allowed.low),
          static_cast<float>(allowed.high), allowed.low == allowed.high ? Demand::exact : Demand::bounded};
}

}  // namespace mxv::reference::moe
