#pragma once

#include <cstdint>
#include <vector>

#include "reference/gemm.hpp"

namespace mxv::reference {

template <class Value>
struct WrongOutput {
  std::size_t row;
  std::size_t col;
  Value actual;
  Interval<Value> allowed;
};

template <class Value>
struct ProductJudgement {
  std::size_t outputs = 0;
  std::size_t wrong = 0;
  std::size_t exact = 0;    ///< Judged with d = 0.
  std::size_t excused = 0;  ///< Not judged: unspecified, or overflowed where float32 may.
  /// Outputs further from bf16(E) than rtol = atol = 0.01, the usual tolerance.
  std::size_t not_close = 0;
  std::vector<WrongOutput<Value>> first_wrong;  ///< In row-major order.

  bool passed() const { return wrong == 0; }
  bool is_close() const { return not_close == 0; }
  double exact_share() const { return outputs == 0 ? 0 : static_cast<double>(exact) / static_cast<double>(outputs); }
};

using WrongElement = WrongOutput<Bf16>;
using Judgement = ProductJudgement<Bf16>;

/// Throws InputError if the shapes differ.
Judgement judge(const ExactProduct& expected, MatrixView<Bf16> actual, std::size_t most_listed = 8);
ProductJudgement<float> judge(const Product<float>& expected, MatrixView<float> actual, std::size_t most_listed = 8);

/// 1 where `actual` is wrong, and otherwise 0.
Matrix<std::uint8_t> wrong_mask(const ExactProduct& expected, MatrixView<Bf16> actual);

}  // namespace mxv::reference
