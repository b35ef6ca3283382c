#pragma once

#include <cstdint>

#include "reference/formats.hpp"
#include "reference/matrix.hpp"
#include "reference/quantize.hpp"

// C = A * B^T, exactly, and what a kernel that adds in float32 may give instead (docs/tolerance.md). For one output,
// E is the exact sum, S the sum of the terms' magnitudes, and d the allowed error. Comments say bf16 for the
// type of the output.

namespace mxv::reference {

/// The limit of `bf16_partials`.
inline constexpr unsigned kMostPartials = 1024;

/// What one output is held to.
enum class Demand : std::uint8_t {
  exact,         ///< d = 0: it must be bf16(E).
  bounded,       ///< It must lie in [bf16(E - d), bf16(E + d)].
  may_overflow,  ///< The same, or else Inf or NaN: some order of float32 additions may overflow.
  nan,           ///< A scale (byte 255) or an element is NaN, so it must be NaN.
  unspecified,   ///< Anything: its row of A held NaN or Inf, on which quantisers disagree.
};

/// `Value` is Bf16, or float for an output of any type.
template <class Value>
struct Interval {
  Value nearest;  ///< E, rounded.
  Value lowest;
  Value highest;
  Demand demand;

  /// The two zeros are equal.
  bool accepts(Value value) const;
  bool operator==(const Interval&) const = default;
};

using Allowed = Interval<Bf16>;

/// The numbers behind an `Allowed`, each the double nearest to the exact value; NaN under a NaN scale.
struct Sums {
  double sum;        ///< E
  double magnitude;  ///< S
  double error;      ///< d
  bool operator==(const Sums&) const = default;
};

struct GemmOptions {
  unsigned threads = 1;    ///< 0 means one for each core. The result does not depend on it.
  bool keep_sums = false;  ///< Fills `Product::sums`, which takes several times as long.
  /// A looser contract: the kernel adds up to this many partial sums in bf16. That adds bf16_partials * 2^-8 * S to d.
  unsigned bf16_partials = 0;
  /// Lets `Product::lowest` and `highest` be empty if both equal `nearest`. They are over half of the memory.
  bool omit_equal_ends = false;
};

template <class Value>
struct Product {
  Matrix<Value> nearest;  ///< E, rounded: the product itself.
  Matrix<Value> lowest;
  Matrix<Value> highest;
  Matrix<Demand> demand;
  Matrix<Sums> sums;  ///< Empty unless asked for.

  bool has_ends() const { return lowest.size() != 0; }
  Interval<Value> allowed(std::size_t row, std::size_t col) const {
    return {nearest(row, col), (has_ends() ? lowest : nearest)(row, col), (has_ends() ? highest : nearest)(row, col),
            demand(row, col)};
  }
  bool operator==(const Product&) const = default;
};

using ExactProduct = Product<Bf16>;

/// What a kernel does with each sum.
struct Epilogue {
  const ElementFormat* output = &kBf16;
  std::span<const float> bias;  ///< Empty, or one more term for each column.
};

/// A is M x K and B is N x K, for any M, N and multiple K of 32. B has any MX format, and A may also be `unquantized`.
/// Throws InputError if they disagree.
ExactProduct exact_gemm(QuantizedView a, QuantizedView b, const GemmOptions& options = {});

/// The same with a bias and any type of output. Each float is a value of that type.
Product<float> gemm_bounds(QuantizedView a, QuantizedView b, const Epilogue& epilogue, const GemmOptions& options = {});

template <class Value>
struct ProductElement {
  Interval<Value> allowed;
  Sums sums;
};

using ExactElement = ProductElement<Bf16>;

/// The definition of one output, in wide integers: slow and plain.
ProductElement<float> element_bounds(QuantizedView a, QuantizedView b, std::size_t row, std::size_t col,
                                     const Epilogue& epilogue, unsigned bf16_partials = 0);
ExactElement exact_element(QuantizedView a, QuantizedView b, std::size_t row, std::size_t col,
                           unsigned bf16_partials = 0);

/// Marks as `Demand::unspecified` each row of `product` whose row of `a`, the input before quantising, is not finite.
template <class Input, class Value>
void excuse_nonfinite_rows(MatrixView<Input> a, Product<Value>& product) {
  for (std::size_t row = 0; row < a.rows(); ++row) {
    // Counting vectorises, where a search does not.
    if (std::ranges::count_if(a.row(row), [](Input x) { return !std::isfinite(to_float(x)); }) != 0)
      std::ranges::fill(product.demand.row(row), Demand::unspecified);
  }
}
template <class Input, class Value>
void excuse_nonfinite_rows(const Matrix<Input>& a, Product<Value>& product) {
  excuse_nonfinite_rows(a.view(), product);
}

}  // namespace mxv::reference
