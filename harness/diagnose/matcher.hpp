// A GoogleTest matcher for installed copies; link mxv::matcher.
//
//   EXPECT_THAT(c, mxv::IsProductOf(problem));
//   EXPECT_THAT(c, mxv::IsProductOf(a, b, {.output = &mxv::reference::kF32, .bias = bias}));
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <memory>
#include <ostream>

#include "diagnose/assertion.hpp"
#include "fixtures/problem.hpp"

namespace mxv {

class ProductMatcher {
 public:
  using is_gtest_matcher = void;

  ProductMatcher(const fixtures::Problem& problem, const reference::GemmOptions& options) {
    const fixtures::Recipe& recipe = problem.recipe;
    Expected expected{.product = gemm_bounds(problem.a_q, problem.b_q, {}, options),
                      .inputs = {.a = dequantize(reference::unquantized(problem.a.view())),
                                 .b = diagnose::store(problem.b_q, reference::find_layout(recipe.weight_layout),
                                                      reference::find_layout(recipe.scale_layout), recipe.pad_byte)},
                      .kernel = {.convention = &reference::find_convention(recipe.convention),
                                 .bf16_partials = options.bf16_partials}};
    excuse_nonfinite_rows(problem.a, expected.product);
    expected_ = std::make_shared<const Expected>(std::move(expected));
  }

  ProductMatcher(reference::QuantizedView a, reference::QuantizedView b, const reference::Epilogue& epilogue,
                 const reference::GemmOptions& options)
      : expected_(std::make_shared<const Expected>(
            Expected{gemm_bounds(a, b, epilogue, options),
                     diagnose::row_major_inputs(a, b, epilogue.bias),
                     {.bf16_partials = options.bf16_partials, .a_format = a.format, .output = epilogue.output}})) {}

  /// `outputs` is any row-major container whose elements hold the bits of the output's type.
  template <class Container>
  bool MatchAndExplain(const Container& outputs, std::ostream* explanation) const {
    const reference::ElementFormat& type = *expected_->kernel.output;
    const reference::Matrix<float>& right = expected_->product.nearest;
    const std::size_t width = sizeof(*std::data(outputs));
    if (std::size(outputs) != right.size() || width != type.bytes_for(1)) {
      if (explanation != nullptr) {
        *explanation << "which has " << std::size(outputs) << " elements of " << width << " bytes, not " << right.size()
                     << " of " << type.name;
      }
      return false;
    }
    const auto c = unpack_values(
        type, {reinterpret_cast<const std::uint8_t*>(std::data(outputs)), right.rows(), right.cols() * width});
    const auto failure =
        diagnose::explain_wrong_product(expected_->product, c, expected_->kernel, [&] { return expected_->inputs; });
    if (failure && explanation != nullptr) *explanation << "in which " << *failure;
    return !failure;
  }

  void DescribeTo(std::ostream* out) const { describe(*out << "is "); }
  void DescribeNegationTo(std::ostream* out) const { describe(*out << "is not "); }

 private:
  struct Expected {
    reference::Product<float> product;
    diagnose::GemmInputs inputs;
    diagnose::GemmExpectation kernel;
  };

  void describe(std::ostream& out) const {
    const diagnose::StoredMatrix& b = expected_->inputs.b;
    out << "the " << expected_->product.nearest.rows() << 'x' << b.rows << 'x' << b.k << " product of "
        << expected_->kernel.a_format->name << " and " << b.format->name;
  }

  std::shared_ptr<const Expected> expected_;
};

/// Matches the outputs that the derived tolerance allows for `problem`. A failure names its cause.
inline ProductMatcher IsProductOf(const fixtures::Problem& problem, const reference::GemmOptions& options = {}) {
  return {problem, options};
}

/// The same for row-major operands of any formats. An A of bf16 or f16 is `reference::unquantized(a)`.
inline ProductMatcher IsProductOf(reference::QuantizedView a, reference::QuantizedView b,
                                  const reference::Epilogue& epilogue = {},
                                  const reference::GemmOptions& options = {}) {
  return {a, b, epilogue, options};
}

}  // namespace mxv
