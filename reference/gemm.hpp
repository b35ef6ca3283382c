#pragma once

#include <cstdint>

#include "reference/formats.hpp"
#include "reference/matrix.hpp"
#include "reference/quantize.hpp"

// C = A * B^T, exactly, and what a kernel that adds in float32 may give instead (docs/tolerance.md). For one output,
// E is the exact sum, S the sum of the terms' magnitudes, and d the allowed error.

namespace mxv::reference {

/// What one output is held to.
enum class Demand : std::uint8_t {
  exact,         ///< d = 0: it must be bf16(E).
  bounded,       ///< It must lie in [bf16(E - d), bf16(E + d)].
  may_overflow,  ///< The same, or else Inf or NaN: some order of float32 additions may overflow.
  nan,           ///< One of its scales is NaN (byte 255), so it must be NaN.
  unspecified,   ///< Anything: its row of A held NaN or Inf, on which quantisers disagree.
};

struct Allowed {
  Bf16 nearest;  ///< bf16(E).
  Bf16 lowest;
  Bf16 highest;
  Demand demand;

  /// The two zeros are equal.
  bool accepts(Bf16 value) const;
  bool operator==(const Allowed&) const = default;
};

/// The numbers behind an `Allowed`, each the double nearest to the exact value; NaN under a NaN scale.
struct Sums {
  double sum;        ///< E
  double magnitude;  ///< S
  double error;      ///< d
  bool operator==(const Sums&) const = default;
};

struct GemmOptions {
  unsigned threads = 1;    ///< 0 means one for each core. The result does not depend on it.
  bool keep_sums = false;  ///< Fills `ExactProduct::sums`, which takes several times as long.
  /// A looser contract: the kernel adds up to this many partial sums in bf16. That adds bf16_partials * 2^-8 * S to d.
  unsigned bf16_partials = 0;
  /// Lets `ExactProduct::lowest` and `highest` be empty if both equal `nearest`. They are over half of the memory.
  bool omit_equal_ends = false;
};

struct ExactProduct {
  Matrix<Bf16> nearest;  ///< bf16(E): the product itself.
  Matrix<Bf16> lowest;
  Matrix<Bf16> highest;
  Matrix<Demand> demand;
  Matrix<Sums> sums;  ///< Empty unless asked for.

  bool has_ends() const { return lowest.size() != 0; }
  Allowed allowed(std::size_t row, std::size_t col) const {
    return {nearest(row, col), (has_ends() ? lowest : nearest)(row, col), (has_ends() ? highest : nearest)(row, col),
            demand(row, col)};
  }
  bool operator==(const ExactProduct&) const = default;
};

/// A is M x K and B is N x K, for any M, N and multiple K of 32. Throws InputError if they disagree.
ExactProduct exact_gemm(QuantizedView a, QuantizedView b, const GemmOptions& options = {});

struct ExactElement {
  Allowed allowed;
  Sums sums;
};

/// The definition of one output, in wide integers: slow and plain.
ExactElement exact_element(QuantizedView a, QuantizedView b, std::size_t row, std::size_t col,
                           unsigned bf16_partials = 0);

/// Marks as `Demand::unspecified` each row of `product` whose row of `a`, the input before quantising, is not finite.
void excuse_nonfinite_rows(MatrixView<Bf16> a, ExactProduct& product);

}  // namespace mxv::reference
