#include "reference/judge.hpp"

#include <fmt/core.h>

#include <cmath>

#include "support/error.hpp"

namespace mxv::reference {
namespace {

constexpr float kLeaderboardTolerance = 0.01F;

void require_same_shape(const ExactProduct& expected, MatrixView<Bf16> actual) {
  if (actual.rows() != expected.nearest.rows() || actual.cols() != expected.nearest.cols()) {
    throw InputError(fmt::format("the output is {}x{}, but the product is {}x{}", actual.rows(), actual.cols(),
                                 expected.nearest.rows(), expected.nearest.cols()));
  }
}

bool leaderboard_accepts(Bf16 actual, Bf16 expected) {
  if (!is_finite(actual) || !is_finite(expected)) return actual == expected || (is_nan(actual) && is_nan(expected));
  return std::abs(to_float(actual) - to_float(expected)) <= kLeaderboardTolerance * (1 + std::abs(to_float(expected)));
}

/// The usual row, in a loop that vectorises.
bool is_exact_and_equal(const ExactProduct& expected, MatrixView<Bf16> actual, std::size_t row) {
  std::uint16_t differences = 0;
  for (std::size_t col = 0; col < actual.cols(); ++col) {
    differences |= actual(row, col).bits ^ expected.nearest(row, col).bits;
    differences |= expected.demand(row, col) != Demand::exact ? 1 : 0;
  }
  return differences == 0;
}

}  // namespace

Judgement judge(const ExactProduct& expected, MatrixView<Bf16> actual, std::size_t most_listed) {
  require_same_shape(expected, actual);
  Judgement judgement{.outputs = actual.size()};
  for (std::size_t row = 0; row < actual.rows(); ++row) {
    if (is_exact_and_equal(expected, actual, row)) {
      judgement.exact += actual.cols();
      continue;
    }
    for (std::size_t col = 0; col < actual.cols(); ++col) {
      const Allowed allowed = expected.allowed(row, col);
      const Bf16 value = actual(row, col);
      if (allowed.demand == Demand::exact) ++judgement.exact;
      if (allowed.demand == Demand::unspecified) {
        ++judgement.excused;
        continue;
      }
      if (value == allowed.nearest) continue;
      if (!leaderboard_accepts(value, allowed.nearest)) ++judgement.outside_leaderboard_tolerance;
      if (!allowed.accepts(value)) {
        if (judgement.wrong++ < most_listed) judgement.first_wrong.push_back({row, col, value, allowed});
      } else if (allowed.demand == Demand::may_overflow && !is_finite(value)) {
        ++judgement.excused;
      }
    }
  }
  return judgement;
}

Matrix<std::uint8_t> wrong_mask(const ExactProduct& expected, MatrixView<Bf16> actual) {
  require_same_shape(expected, actual);
  auto mask = Matrix<std::uint8_t>::uninitialized(actual.rows(), actual.cols());
  for (std::size_t row = 0; row < actual.rows(); ++row) {
    for (std::size_t col = 0; col < actual.cols(); ++col)
      mask(row, col) = expected.allowed(row, col).accepts(actual(row, col)) ? 0 : 1;
  }
  return mask;
}

}  // namespace mxv::reference
