#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>

#include "diagnose/gemm/fitting.hpp"

namespace mxv::diagnose {

std::optional<BlockFit> fit_blocks(const Hypothesis& hypothesis, std::span<Trial> trials) {
  const std::size_t blocks = trials.front().blocks();
  const std::vector<Output> outputs = scattered_outputs(trials, std::clamp<std::size_t>(48 * blocks, 1024, 8192));
  Eigen::MatrixXd terms(blocks, outputs.size());
  Eigen::VectorXd actual(outputs.size());
  Eigen::Index used = 0;
  for (const Output& output : outputs) {
    // Each equation gets the same say, whatever the scales of its row and column.
    const std::span<const double> own = output.terms(hypothesis);
    const double size = typical_size(own);
    if (!is_telling(size)) continue;
    terms.col(used) = Eigen::Map<const Eigen::VectorXd>(own.data(), terms.rows()) / size;
    actual[used++] = output.actual() / size;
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
