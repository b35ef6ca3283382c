#include "diagnose/gemm/trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "diagnose/scatter.hpp"
#include "support/cpu_path.hpp"

namespace mxv::diagnose {
namespace {

using reference::kBlockSize;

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
    terms[block] = dots[block] * (a_scales[block] * b_scales[block]);
  for (std::size_t block = 0; weights != nullptr && block < dots.size(); ++block) {
    const double weight = kMagnitudes ? std::abs((*weights)[block]) : (*weights)[block];
    terms[block] = weight == 0 ? 0 : weight * terms[block];
  }
}

}  // namespace

Trial::Trial(const GemmInputs& inputs, reference::MatrixView<reference::Bf16> c)
    : c_(c),
      operands_(inputs),
      dots_(inputs.b.k / kBlockSize),
      terms_(dots_.size()),
      magnitudes_(dots_.size()),
      shifted_(dots_.size()) {}

void Trial::multiply(const Hypothesis& hypothesis) {
  weighted_dots<false>(a_, b_, hypothesis.block_weights, dots_, terms_);
}

std::span<const double> Trial::terms(const Hypothesis& hypothesis, std::size_t output) {
  const bool turned = hypothesis.c_transposed;
  a_ = operands_.a_row(hypothesis, turned ? output % c_.rows() : output / c_.cols());
  b_ = operands_.b_row(hypothesis, turned ? output / c_.rows() : output % c_.cols());
  multiply(hypothesis);
  return terms_;
}

bool Trial::gives(const Hypothesis& hypothesis, float actual, Leeway leeway) {
  const float predicted = round_to_bf16(accumulate(hypothesis, terms_), hypothesis.rounding);
  if (predicted == actual || (std::isnan(predicted) && std::isnan(actual))) return true;

  if (std::isnan(predicted)) return leeway == Leeway::usual && gives_without_nan_scales(hypothesis, actual);

  weighted_dots<true>(a_, b_, hypothesis.block_weights, dots_, magnitudes_);
  const double magnitude = std::reduce(magnitudes_.begin(), magnitudes_.end());
  if (!std::isfinite(actual)) return magnitude >= 0x1p127 || !std::isfinite(predicted);
  double unit = INFINITY;
  for (std::size_t block = 0; block < blocks(); ++block) {
    if (dots_[block] != 0) unit = std::min(unit, (*a_.scales)[block] * (*b_.scales)[block]);
  }
  unit *= a_.elements->unit * b_.elements->unit;
  const bool exact = magnitude < 0x1p24 * unit && unit >= kSmallestNormal;
  const double worst = static_cast<double>(blocks() * kBlockSize) * 0x1p-23;
  if (exact && hypothesis.factor.slack == 0) return false;
  // A factor may be applied to the terms, whose sum is then no longer exact.
  const double error = exact ? kScaledTermError : leeway == Leeway::worst ? worst : std::min(worst, kUsualError);

  // Every step is monotonic in the terms, so the ends of their ranges give the ends of the output's.
  std::array<double, 2> ends{};
  for (const int side : {0, 1}) {
    for (std::size_t block = 0; block < blocks(); ++block) {
      const double shift = error * magnitudes_[block] + kBlockSize * kSmallestNormal;
      shifted_[block] = terms_[block] + (side == 0 ? -shift : shift);
    }
    ends[side] = accumulate(hypothesis, shifted_);
  }
  const auto [low, high] = std::minmax(ends[0], ends[1]);
  return round_to_bf16(low - hypothesis.factor.slack * std::abs(low), hypothesis.rounding) <= actual &&
         actual <= round_to_bf16(high + hypothesis.factor.slack * std::abs(high), hypothesis.rounding);
}

/// Much software takes scale byte 255 for 2^128, and a misplaced read finds such bytes in padding.
bool Trial::gives_without_nan_scales(const Hypothesis& hypothesis, float actual) {
  if (std::isinf(actual)) return true;
  const std::pair original(a_, b_);
  for (Row* row : {&a_, &b_}) {
    auto scales = std::make_shared<std::vector<double>>(*row->scales);
    std::ranges::replace_if(*scales, [](double scale) { return std::isnan(scale); }, 0x1p128);
    row->scales = std::move(scales);
  }
  multiply(hypothesis);
  const bool given = !std::isnan(accumulate(hypothesis, terms_)) && gives(hypothesis, actual, Leeway::usual);
  std::tie(a_, b_) = original;
  return given;
}

bool Trial::reproduces(const Hypothesis& hypothesis, std::size_t output) {
  terms(hypothesis, output);
  return gives(hypothesis, actual(output), Leeway::usual);
}

bool Trial::all_of(const Hypothesis& hypothesis,
                   const std::function<bool(std::size_t, std::span<const double>)>& visit) {
  // A band of A stays in the processor's cache while all of B passes it.
  constexpr std::size_t kBandRows = 64;
  for (std::size_t first = 0; first < c_.rows(); first += kBandRows) {
    std::vector<Row> band;
    for (std::size_t row = first; row < std::min(first + kBandRows, c_.rows()); ++row) {
      band.push_back(operands_.a_row(hypothesis, row));
    }
    for (std::size_t col = 0; col < c_.cols(); ++col) {
      b_ = operands_.b_row(hypothesis, col);
      for (std::size_t row = first; row < first + band.size(); ++row) {
        a_ = band[row - first];
        multiply(hypothesis);
        if (!visit(hypothesis.c_transposed ? col * c_.rows() + row : row * c_.cols() + col, terms_)) return false;
      }
    }
  }
  return true;
}

bool Trial::reproduces_all(const Hypothesis& hypothesis) {
  return all_of(hypothesis, [&](std::size_t output, auto) { return gives(hypothesis, actual(output), Leeway::usual); });
}

ErrorMap Trial::errors(const Hypothesis& hypothesis, Leeway leeway) {
  ErrorMap map(c_.rows(), c_.cols());
  all_of(hypothesis, [&](std::size_t output, auto) {
    if (!gives(hypothesis, actual(output), leeway)) map.data()[output] = wrong_cell(c_.data()[output]);
    return true;
  });
  return map;
}

reference::Matrix<reference::Bf16> Trial::product(const Hypothesis& hypothesis) {
  reference::Matrix<reference::Bf16> result(c_.rows(), c_.cols());
  all_of(hypothesis, [&](std::size_t output, std::span<const double> terms) {
    result.data()[output] = reference::to_bf16(round_to_bf16(accumulate(hypothesis, terms), hypothesis.rounding));
    return true;
  });
  return result;
}

std::vector<Output> scattered_outputs(std::span<Trial> trials, std::size_t count) {
  std::vector<Output> outputs;
  Scatter scatter(trials.front().size());
  for (std::size_t step = 0; step < trials.front().size() && outputs.size() < count; ++step) {
    const std::size_t index = scatter.next();
    for (Trial& trial : trials) {
      if (std::isfinite(trial.actual(index))) outputs.push_back({&trial, index});
    }
  }
  return outputs;
}

double typical_size(std::span<const double> terms) {
  return std::sqrt(std::inner_product(terms.begin(), terms.end(), terms.begin(), 0.0));
}

}  // namespace mxv::diagnose
