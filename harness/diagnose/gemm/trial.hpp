#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "diagnose/gemm/operands.hpp"

namespace mxv::diagnose {

/// How far float32 accumulation may stray, where sums are not exact.
enum class Leeway {
  usual,  ///< Far more than any real order of additions does, yet little enough to tell hypotheses apart.
  worst,  ///< The derived tolerance.
};

/// One run of the kernel, on which hypotheses are tried. An output is named by its flat index in C.
class Trial {
 public:
  /// Both must outlive it.
  Trial(const GemmInputs& inputs, reference::MatrixView<reference::Bf16> c);

  std::size_t size() const { return c_.size(); }
  std::size_t blocks() const { return dots_.size(); }
  reference::MatrixView<reference::Bf16> c() const { return c_; }
  float actual(std::size_t output) const { return reference::to_float(c_.data()[output]); }
  Operands& operands() { return operands_; }

  /// The weighted sum over each K block. It holds until the next call.
  std::span<const double> terms(const Hypothesis& hypothesis, std::size_t output);
  bool reproduces(const Hypothesis& hypothesis, std::size_t output);
  bool reproduces_all(const Hypothesis& hypothesis);
  ErrorMap errors(const Hypothesis& hypothesis, Leeway leeway = Leeway::usual);
  reference::Matrix<reference::Bf16> product(const Hypothesis& hypothesis);

  /// Calls `visit(output, terms)` for every output, until it returns false.
  bool all_of(const Hypothesis& hypothesis, const std::function<bool(std::size_t, std::span<const double>)>& visit);

 private:
  void multiply(const Hypothesis& hypothesis);
  /// For the rows and the terms in hand.
  bool gives(const Hypothesis& hypothesis, float actual, Leeway leeway);

  bool gives_without_nan_scales(const Hypothesis& hypothesis, float actual);

  reference::MatrixView<reference::Bf16> c_;
  Operands operands_;
  Row a_;
  Row b_;
  std::vector<float> dots_;
  std::vector<double> terms_;
  std::vector<double> magnitudes_;
  std::vector<double> shifted_;
};

struct Output {
  Trial* trial;
  std::size_t index;

  float actual() const { return trial->actual(index); }
  std::span<const double> terms(const Hypothesis& hypothesis) const { return trial->terms(hypothesis, index); }
  bool reproduced_by(const Hypothesis& hypothesis) const { return trial->reproduces(hypothesis, index); }
};

/// Up to `count` finite outputs, from all over every trial.
std::vector<Output> scattered_outputs(std::span<Trial> trials, std::size_t count);

/// Whether a value is finite, and clear of the range where float32 may flush terms to zero.
inline bool is_telling(double value) { return std::isfinite(value) && std::abs(value) > 0x1p-100; }

/// The size that a sum of these terms has when their signs are random.
double typical_size(std::span<const double> terms);

}  // namespace mxv::diagnose
