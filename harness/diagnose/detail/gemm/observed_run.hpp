#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "diagnose/detail/gemm/activation.hpp"
#include "diagnose/detail/gemm/operands.hpp"

namespace mxv::diagnose {

/// How far float32 accumulation may stray, where sums are not exact.
enum class Leeway {
  usual,  ///< Far more than any real order of additions does, yet little enough to tell hypotheses apart.
  worst,  ///< The derived tolerance.
};

/// One run of the kernel, on which hypotheses are tried. An output is named by its flat index in C.
class ObservedRun {
 public:
  /// Both must outlive it.
  ObservedRun(const GemmInputs& inputs, reference::MatrixView<float> c);

  std::size_t size() const { return c_.size(); }
  std::size_t blocks() const { return dots_.size(); }
  reference::MatrixView<float> c() const { return c_; }
  float actual(std::size_t output) const { return c_.data()[output]; }
  Operands& operands() { return operands_; }

  /// The weighted sum over each K block; after an activation, those of the gate. It holds until the next call.
  std::span<const double> terms(const Hypothesis& hypothesis, std::size_t output);
  /// What is added to the sum of those terms.
  double bias(const Hypothesis& hypothesis, std::size_t output) const;
  bool has_bias() const { return !bias_.empty(); }
  /// The output, before it is rounded.
  double predicted(const Hypothesis& hypothesis, std::size_t output);
  bool reproduces(const Hypothesis& hypothesis, std::size_t output);
  bool reproduces_all(const Hypothesis& hypothesis);
  ErrorMap errors(const Hypothesis& hypothesis, Leeway leeway = Leeway::usual);
  reference::Matrix<float> product(const Hypothesis& hypothesis);

  /// Calls `visit(output, terms)` for every output, until it returns false.
  bool all_of(const Hypothesis& hypothesis, const std::function<bool(std::size_t, std::span<const double>)>& visit);

 private:
  /// A row of A and a row of B.
  struct RowPair {
    std::size_t a;
    std::size_t b;
  };

  RowPair rows_of(const Hypothesis& hypothesis, std::size_t output, bool up = false) const;
  double bias(const Hypothesis& hypothesis, RowPair rows) const;
  /// Makes these the current rows, and computes their terms.
  void load(const Hypothesis& hypothesis, RowPair rows);
  void multiply(const Hypothesis& hypothesis);

  // These use the current rows and terms, which for `output` are those of `terms`.
  double sum_of(const Hypothesis& hypothesis, std::span<const double> terms) const;
  double current_prediction(const Hypothesis& hypothesis, std::size_t output);
  ValueRange range_of_sum(const Hypothesis& hypothesis, Leeway leeway);
  bool gives(const Hypothesis& hypothesis, std::size_t output, Leeway leeway);
  bool gives_after_activation(const Hypothesis& hypothesis, std::size_t output, Leeway leeway);
  bool gives_without_nan_scales(const Hypothesis& hypothesis, std::size_t output);

  std::span<const float> bias_;
  reference::MatrixView<float> c_;
  Operands operands_;
  RowPair rows_{};
  Row a_;
  Row b_;
  std::vector<float> dots_;
  std::vector<double> terms_;
  std::vector<double> magnitudes_;
  std::vector<double> shifted_;
};

struct ObservedOutput {
  ObservedRun* run;
  std::size_t index;

  float actual() const { return run->actual(index); }
  std::span<const double> terms(const Hypothesis& hypothesis) const { return run->terms(hypothesis, index); }
  /// What the terms must add up to.
  double actual_sum(const Hypothesis& hypothesis) const { return actual() - run->bias(hypothesis, index); }
  double predicted(const Hypothesis& hypothesis) const { return run->predicted(hypothesis, index); }
  bool reproduced_by(const Hypothesis& hypothesis) const { return run->reproduces(hypothesis, index); }
};

/// Up to `count` finite outputs, from all over every run.
std::vector<ObservedOutput> scattered_outputs(std::span<ObservedRun> runs, std::size_t count);

/// Whether a value is finite, and clear of the range where float32 may flush terms to zero.
inline bool is_telling(double value) { return std::isfinite(value) && std::abs(value) > 0x1p-100; }

/// The size that a sum of these terms has when their signs are random.
double typical_size(std::span<const double> terms);

}  // namespace mxv::diagnose
