#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>
#include <utility>

#include "diagnose/detail/gemm/fitting.hpp"

namespace mxv::diagnose {
namespace {

/// A slight pull towards 1 settles the weights of blocks that hold only zeros.
constexpr double kPull = 1e-9;

Eigen::VectorXd solve_directly(const Eigen::MatrixXd& terms, const Eigen::VectorXd& right) {
  Eigen::MatrixXd normal = kPull * Eigen::MatrixXd::Identity(terms.rows(), terms.rows());
  normal.selfadjointView<Eigen::Lower>().rankUpdate(terms);
  return normal.llt().solve(right);
}

/// Conjugate gradients, with each block scaled to the same size. The terms of different blocks are nearly uncorrelated,
/// so a few passes suffice, and the time grows with K and not with its square.
Eigen::VectorXd solve_by_iteration(const Eigen::MatrixXd& terms, const Eigen::VectorXd& right) {
  constexpr int kMostPasses = 40;
  constexpr double kPrecision = 1e-12;
  const auto times_normal = [&](const Eigen::VectorXd& x) {
    Eigen::VectorXd product = kPull * x;
    for (const auto& column : terms.colwise()) product += column.dot(x) * column;
    return product;
  };
  Eigen::ArrayXd diagonal = Eigen::ArrayXd::Constant(terms.rows(), kPull);
  for (const auto& column : terms.colwise()) diagonal += column.array().square();
  Eigen::VectorXd weights = Eigen::VectorXd::Ones(terms.rows());
  Eigen::VectorXd residual = right - times_normal(weights);
  Eigen::VectorXd direction = residual.array() / diagonal;
  double size = residual.dot(direction);
  const double enough = kPrecision * size;
  for (int pass = 0; pass < kMostPasses && size > enough; ++pass) {
    const Eigen::VectorXd change = times_normal(direction);
    const double step = size / direction.dot(change);
    weights += step * direction;
    residual -= step * change;
    const Eigen::VectorXd scaled = residual.array() / diagonal;
    const double before = std::exchange(size, residual.dot(scaled));
    direction = scaled + size / before * direction;
  }
  return weights;
}

}  // namespace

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

  // Iteration converges fast only where there are several outputs for each weight.
  constexpr std::size_t kMostSolvedDirectly = 128;
  const bool iterate = blocks > kMostSolvedDirectly && spare > 2 * static_cast<double>(blocks);
  const Eigen::VectorXd weights =
      (iterate ? solve_by_iteration : solve_directly)(terms, (terms * actual).array() + kPull);
  const double left = (terms.transpose() * weights - actual).norm();
  if (!weights.allFinite() || actual.norm() == 0) return std::nullopt;
  return BlockFit{
      {weights.begin(), weights.end()}, left * std::sqrt(static_cast<double>(blocks)) / spare, left / actual.norm()};
}

}  // namespace mxv::diagnose
