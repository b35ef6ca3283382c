#include "reference/judge.hpp"

#include <fmt/core.h>

#include <cmath>

#include "support/error.hpp"
#include "support/threads.hpp"

namespace mxv::reference {
namespace {

constexpr float kUsualTolerance = 0.01F;

template <class Value>
void require_same_shape(const Product<Value>& expected, MatrixView<Value> actual) {
  if (actual.rows() != expected.nearest.rows() || actual.cols() != expected.nearest.cols()) {
    throw InputError(fmt::format("the output is {}x{}, but the product is {}x{}", actual.rows(), actual.cols(),
                                 expected.nearest.rows(), expected.nearest.cols()));
  }
}

bool is_close(float actual, float expected) {
  if (!std::isfinite(actual) || !std::isfinite(expected))
    return actual == expected || (std::isnan(actual) && std::isnan(expected));
  return std::abs(actual - expected) <= kUsualTolerance * (1 + std::abs(expected));
}

std::uint16_t bits_of(Bf16 x) { return x.bits; }
std::uint32_t bits_of(float x) { return std::bit_cast<std::uint32_t>(x); }

/// The usual row, in a loop that vectorises.
template <class Value>
bool is_exact_and_equal(const Product<Value>& expected, MatrixView<Value> actual, std::size_t row) {
  auto differences = bits_of(Value{});
  for (std::size_t col = 0; col < actual.cols(); ++col) {
    differences |= bits_of(actual(row, col)) ^ bits_of(expected.nearest(row, col));
    differences |= expected.demand(row, col) != Demand::exact ? 1 : 0;
  }
  return differences == 0;
}

template <class Value>
ProductJudgement<Value> judge_all(const Product<Value>& expected, MatrixView<Value> actual, std::size_t most_listed) {
  require_same_shape(expected, actual);
  ProductJudgement<Value> judgement{.outputs = actual.size()};
  std::vector<std::uint8_t> is_usual(actual.rows());
  for_each_part(actual.rows(), actual.cols() * sizeof(Value), [&](std::size_t first, std::size_t count) {
    for (std::size_t row = first; row < first + count; ++row) is_usual[row] = is_exact_and_equal(expected, actual, row);
  });
  for (std::size_t row = 0; row < actual.rows(); ++row) {
    if (is_usual[row] != 0) {
      judgement.exact += actual.cols();
      continue;
    }
    for (std::size_t col = 0; col < actual.cols(); ++col) {
      const Interval<Value> allowed = expected.allowed(row, col);
      const Value value = actual(row, col);
      if (allowed.demand == Demand::exact) ++judgement.exact;
      if (allowed.demand == Demand::unspecified) {
        ++judgement.excused;
        continue;
      }
      if (bits_of(value) == bits_of(allowed.nearest)) continue;
      if (!is_close(to_float(value), to_float(allowed.nearest))) ++judgement.not_close;
      if (!allowed.accepts(value)) {
        if (judgement.wrong++ < most_listed) judgement.first_wrong.push_back({row, col, value, allowed});
      } else if (allowed.demand == Demand::may_overflow && !std::isfinite(to_float(value))) {
        ++judgement.excused;
      }
    }
  }
  return judgement;
}

}  // namespace

Judgement judge(const ExactProduct& expected, MatrixView<Bf16> actual, std::size_t most_listed) {
  return judge_all(expected, actual, most_listed);
}

ProductJudgement<float> judge(const Product<float>& expected, MatrixView<float> actual, std::size_t most_listed) {
  return judge_all(expected, actual, most_listed);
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
