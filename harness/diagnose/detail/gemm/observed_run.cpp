#include "diagnose/detail/gemm/observed_run.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "diagnose/detail/scatter.hpp"
#include "support/cpu_path.hpp"

namespace mxv::diagnose {
namespace {

using reference::kBlockSize;

/// Errors of a sum, relative to the sum of its terms' magnitudes.
constexpr double kUsualError = 0x1p-16;
constexpr double kScaledTermError = 0x1p-24;
constexpr double kSmallestNormal = 0x1p-126;

/// Exact for two blocks of codes. The lanes are spelt out because the compiler may not reorder float additions.
template <bool kMagnitudes>
void block_dots(const float* a, const float* b, std::size_t blocks, float* dots) {
  constexpr std::size_t kLanes = 8;
  for (std::size_t block = 0; block < blocks; ++block, a += kBlockSize, b += kBlockSize) {
    std::array<float, kBlockSize> products;
    for (std::size_t index = 0; index < kBlockSize; ++index) {
      products[index] = kMagnitudes ? std::abs(a[index] * b[index]) : a[index] * b[index];
    }
    std::array<float, kLanes> sums;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      sums[lane] = (products[lane] + products[lane + 8]) + (products[lane + 16] + products[lane + 24]);
    }
    dots[block] = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  }
}

template <bool kMagnitudes>
void weighted_dots(const Row& a, const Row& b, const std::vector<double>* weights, std::span<float> dots,
                   std::span<double> terms) {
  PerCpuPath<block_dots<kMagnitudes>>::select()(a.elements->values.data(), b.elements->values.data(), dots.size(),
                                                dots.data());
  const double* a_scales = a.scales->data();
  const double* b_scales = b.scales->data();
  for (std::size_t block = 0; block < dots.size(); ++block)
    terms[block] =
        dots[block] * (kMagnitudes ? std::abs(a_scales[block] * b_scales[block]) : a_scales[block] * b_scales[block]);
  for (std::size_t block = 0; weights != nullptr && block < dots.size(); ++block) {
    const double weight = kMagnitudes ? std::abs((*weights)[block]) : (*weights)[block];
    terms[block] = weight == 0 ? 0 : weight * terms[block];
  }
}

bool rounds_to(const Hypothesis& hypothesis, ValueRange range, float value) {
  return round_output(hypothesis, range.low) <= value && value <= round_output(hypothesis, range.high);
}

}  // namespace

ObservedRun::ObservedRun(const GemmInputs& inputs, reference::MatrixView<float> c)
    : bias_(inputs.bias),
      c_(c),
      operands_(inputs),
      dots_(inputs.b.k / kBlockSize),
      terms_(dots_.size()),
      magnitudes_(dots_.size()),
      shifted_(dots_.size()) {}

void ObservedRun::multiply(const Hypothesis& hypothesis) {
  weighted_dots<false>(a_, b_, hypothesis.block_weights, dots_, terms_);
}

ObservedRun::RowPair ObservedRun::rows_of(const Hypothesis& hypothesis, std::size_t output, bool up) const {
  const bool turned = hypothesis.c_transposed;
  const std::size_t row = turned ? output % c_.rows() : output / c_.cols();
  const std::size_t col = turned ? output / c_.rows() : output % c_.cols();
  if (hypothesis.gate_and_up_alternate) return {row, 2 * col + (up ? 1 : 0)};
  return {row, up ? c_.cols() + col : col};
}

double ObservedRun::bias(const Hypothesis& hypothesis, RowPair rows) const {
  if (bias_.empty()) return 0;
  return hypothesis.bias.times * bias_[hypothesis.bias.by_row ? rows.a % bias_.size() : rows.b];
}

double ObservedRun::bias(const Hypothesis& hypothesis, std::size_t output) const {
  return bias(hypothesis, rows_of(hypothesis, output));
}

void ObservedRun::load(const Hypothesis& hypothesis, RowPair rows) {
  rows_ = rows;
  a_ = operands_.a_row(hypothesis, rows.a);
  b_ = operands_.b_row(hypothesis, rows.b);
  multiply(hypothesis);
}

std::span<const double> ObservedRun::terms(const Hypothesis& hypothesis, std::size_t output) {
  load(hypothesis, rows_of(hypothesis, output));
  return terms_;
}

double ObservedRun::sum_of(const Hypothesis& hypothesis, std::span<const double> terms) const {
  const double total = accumulate(hypothesis, terms);
  return (hypothesis.bias.after_rounding ? round_output(hypothesis, total) : total) + bias(hypothesis, rows_);
}

double ObservedRun::current_prediction(const Hypothesis& hypothesis, std::size_t output) {
  const double sum = sum_of(hypothesis, terms_);
  if (hypothesis.activation == Activation::none) return sum;
  load(hypothesis, rows_of(hypothesis, output, true));
  return activate(hypothesis.activation, sum, sum_of(hypothesis, terms_));
}

double ObservedRun::predicted(const Hypothesis& hypothesis, std::size_t output) {
  terms(hypothesis, output);
  return current_prediction(hypothesis, output);
}

/// Also fills in `magnitudes_`.
ValueRange ObservedRun::range_of_sum(const Hypothesis& hypothesis, Leeway leeway) {
  weighted_dots<true>(a_, b_, hypothesis.block_weights, dots_, magnitudes_);
  const auto added = static_cast<float>(bias(hypothesis, rows_));
  const double magnitude = std::reduce(magnitudes_.begin(), magnitudes_.end()) + std::abs(added);
  double unit = added == 0 ? INFINITY : lowest_bit(added);
  for (std::size_t block = 0; block < blocks(); ++block) {
    if (dots_[block] == 0) continue;
    const double scale = std::abs((*a_.scales)[block] * (*b_.scales)[block]);
    unit = std::min(unit, scale * a_.elements->unit(block) * b_.elements->unit(block));
  }
  const auto is_power_of_two = [](Decoding decoding) {
    return decoding.scales != ScaleMeaning::byte && decoding.scales != ScaleMeaning::exponent;
  };
  const bool exact = magnitude < 0x1p24 * unit && unit >= kSmallestNormal && is_power_of_two(hypothesis.a) &&
                     is_power_of_two(hypothesis.b);
  if (exact && hypothesis.factor.slack == 0) {
    const double sum = sum_of(hypothesis, terms_);
    return {sum, sum};
  }
  const double worst = static_cast<double>(blocks() * kBlockSize) * 0x1p-23;
  // A factor may be applied to the terms, whose sum is then no longer exact.
  const double error = exact ? kScaledTermError : leeway == Leeway::worst ? worst : std::min(worst, kUsualError);

  // Every step is monotonic in the terms, so the ends of their ranges give the ends of the sum's.
  std::array<double, 2> ends{};
  for (const int side : {0, 1}) {
    for (std::size_t block = 0; block < blocks(); ++block) {
      const double shift = error * magnitudes_[block] + kBlockSize * kSmallestNormal;
      shifted_[block] = terms_[block] + (side == 0 ? -shift : shift);
    }
    ends[side] = sum_of(hypothesis, shifted_);
  }
  const auto [low, high] = std::minmax(ends[0], ends[1]);
  const auto margin = [&](double end) {
    return hypothesis.factor.slack * std::abs(end - added) + error * std::abs(added);
  };
  return {low - margin(low), high + margin(high)};
}

bool ObservedRun::gives(const Hypothesis& hypothesis, std::size_t output, Leeway leeway) {
  if (hypothesis.activation != Activation::none) return gives_after_activation(hypothesis, output, leeway);
  const float value = actual(output);
  const float prediction = round_output(hypothesis, sum_of(hypothesis, terms_));
  if (prediction == value || (std::isnan(prediction) && std::isnan(value))) return true;
  if (std::isnan(prediction)) return leeway == Leeway::usual && gives_without_nan_scales(hypothesis, output);

  const ValueRange range = range_of_sum(hypothesis, leeway);
  if (rounds_to(hypothesis, range, value)) return true;
  return !std::isfinite(value) && (std::reduce(magnitudes_.begin(), magnitudes_.end()) >= 0x1p127 ||
                                   !std::isfinite(static_cast<float>(range.high)));
}

bool ObservedRun::gives_after_activation(const Hypothesis& hypothesis, std::size_t output, Leeway leeway) {
  const ValueRange gate = range_of_sum(hypothesis, leeway);
  load(hypothesis, rows_of(hypothesis, output, true));
  const ValueRange up = range_of_sum(hypothesis, leeway);
  if (!std::isfinite(static_cast<float>(gate.low + up.low))) return !std::isfinite(actual(output));
  return std::ranges::any_of(activated_ranges(hypothesis.activation, gate, up, *hypothesis.output),
                             [&](ValueRange range) { return rounds_to(hypothesis, range, actual(output)); });
}

/// Much software takes scale byte 255 for 2^128, and a misplaced read finds such bytes in padding.
bool ObservedRun::gives_without_nan_scales(const Hypothesis& hypothesis, std::size_t output) {
  if (std::isinf(actual(output))) return true;
  const std::pair original(a_, b_);
  for (Row* row : {&a_, &b_}) {
    auto scales = std::make_shared<std::vector<double>>(*row->scales);
    std::ranges::replace_if(*scales, [](double scale) { return std::isnan(scale); }, 0x1p128);
    row->scales = std::move(scales);
  }
  multiply(hypothesis);
  const bool given = !std::isnan(sum_of(hypothesis, terms_)) && gives(hypothesis, output, Leeway::usual);
  std::tie(a_, b_) = original;
  return given;
}

bool ObservedRun::reproduces(const Hypothesis& hypothesis, std::size_t output) {
  terms(hypothesis, output);
  return gives(hypothesis, output, Leeway::usual);
}

bool ObservedRun::all_of(const Hypothesis& hypothesis,
                         const std::function<bool(std::size_t, std::span<const double>)>& visit) {
  // A band of A stays in the processor's cache while all of B passes it.
  constexpr std::size_t kBandRows = 64;
  for (std::size_t first = 0; first < c_.rows(); first += kBandRows) {
    std::vector<Row> band;
    for (std::size_t row = first; row < std::min(first + kBandRows, c_.rows()); ++row) {
      band.push_back(operands_.a_row(hypothesis, row));
    }
    for (std::size_t col = 0; col < c_.cols(); ++col) {
      const std::size_t b_row = hypothesis.gate_and_up_alternate ? 2 * col : col;
      const Row b = operands_.b_row(hypothesis, b_row);
      for (std::size_t row = first; row < first + band.size(); ++row) {
        rows_ = {row, b_row};
        a_ = band[row - first];
        if (b_.elements != b.elements || b_.scales != b.scales) b_ = b;
        multiply(hypothesis);
        if (!visit(hypothesis.c_transposed ? col * c_.rows() + row : row * c_.cols() + col, terms_)) return false;
      }
    }
  }
  return true;
}

bool ObservedRun::reproduces_all(const Hypothesis& hypothesis) {
  return all_of(hypothesis, [&](std::size_t output, auto) { return gives(hypothesis, output, Leeway::usual); });
}

ErrorMap ObservedRun::errors(const Hypothesis& hypothesis, Leeway leeway) {
  ErrorMap map(c_.rows(), c_.cols());
  all_of(hypothesis, [&](std::size_t output, auto) {
    if (!gives(hypothesis, output, leeway)) map.data()[output] = wrong_cell(c_.data()[output]);
    return true;
  });
  return map;
}

reference::Matrix<float> ObservedRun::product(const Hypothesis& hypothesis) {
  reference::Matrix<float> result(c_.rows(), c_.cols());
  all_of(hypothesis, [&](std::size_t output, auto) {
    result.data()[output] = round_output(hypothesis, current_prediction(hypothesis, output));
    return true;
  });
  return result;
}

std::vector<ObservedOutput> scattered_outputs(std::span<ObservedRun> runs, std::size_t count) {
  std::vector<ObservedOutput> outputs;
  Scatter scatter(runs.front().size());
  for (std::size_t step = 0; step < runs.front().size() && outputs.size() < count; ++step) {
    const std::size_t index = scatter.next();
    for (ObservedRun& run : runs) {
      if (std::isfinite(run.actual(index))) outputs.push_back({&run, index});
    }
  }
  return outputs;
}

double typical_size(std::span<const double> terms) {
  return std::sqrt(std::inner_product(terms.begin(), terms.end(), terms.begin(), 0.0));
}

}  // namespace mxv::diagnose
