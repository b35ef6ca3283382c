#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>

#include "diagnose/detail/gemm/fitting.hpp"

namespace mxv::diagnose {

std::optional<BlockFit> fit_blocks(const Hypothesis& hypothesis, std::span<ObservedRun> runs) {
  if (hypothesis.activation != Activation::none) return std::nullopt;
  constexpr std::size_t kOutputsPerBlock = 48;
  constexpr std::size_t kFewestOutputs = 1024;
  constexpr std::size_t kMostOutputs = 8192;
  const std::size_t blocks = runs.front().blocks();
  const std::vector<ObservedOutput> outputs =
      scattered_outputs(runs, std::clamp(kOutputsPerBlock * blocks, kFewestOutputs, kMostOutputs));
  Eigen::MatrixXd terms(blocks, outputs.size());
  Eigen::VectorXd actual(outputs.size());
  Eigen::Index used = 0;
  for (const ObservedOutput& output : outputs) {
    // Dividing by its size gives each equation the same weight, whatever the scales of its row and column.
    const std::span<const double> own = output.terms(hypothesis);
    const double size = typical_size(own);
    if (!is_telling(size)) continue;
    terms.col(used) = Eigen::Map<const Eigen::VectorXd>(own.data(), terms.rows()) / size;
    actual[used++] = output.actual_sum(hypothesis) / size;
  }
  const double spare = static_cast<double>(used) - static_cast<double>(blocks);
  if (spare < static_cast<double>(blocks) / 2 + 4) return std::nullopt;
  terms.conservativeResize(Eigen::NoChange, used);
  actual.conservativeResize(used);

  // A slight pull towards 1 settles the weights of blocks that hold only zeros.
  constexpr double kPull = 1e-9;
  Eigen::MatrixXd normal = kPull * Eigen::MatrixXd::Identity(terms.rows(), terms.rows());
  normal.selfadjointView<Eigen::Lower>().rankUpdate(terms);
  const Eigen::VectorXd weights = normal.llt().solve(((terms * actual).array() + kPull).matrix());
  const double left = (terms.transpose() * weights - actual).norm();
  if (!weights.allFinite() || actual.norm() == 0) return std::nullopt;
  return BlockFit{
      {weights.begin(), weights.end()}, left * std::sqrt(static_cast<double>(blocks)) / spare, left / actual.norm()};
}

}  // namespace mxv::diagnose
