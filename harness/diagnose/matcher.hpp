// A GoogleTest matcher for installed copies; link mxv::matcher.
//
//   EXPECT_THAT(c, mxv::IsProductOf(problem));
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <ostream>

#include "diagnose/assertion.hpp"
#include "fixtures/problem.hpp"

namespace mxv {

class ProductMatcher {
 public:
  using is_gtest_matcher = void;

  ProductMatcher(fixtures::Problem problem, const reference::GemmOptions& options)
      : problem_(std::make_shared<const fixtures::Problem>(std::move(problem))), options_(options) {}

  /// `outputs` is any row-major container of bf16 bits, whatever its 16-bit element type.
  template <class Container>
  bool MatchAndExplain(const Container& outputs, std::ostream* explanation) const {
    auto c = reference::Matrix<reference::Bf16>(problem_->recipe.shape.m, problem_->recipe.shape.n);
    if (std::size(outputs) != c.size()) {
      if (explanation != nullptr) *explanation << "which has " << std::size(outputs) << " elements, not " << c.size();
      return false;
    }
    std::transform(std::data(outputs), std::data(outputs) + c.size(), c.data(),
                   [](const auto& element) { return std::bit_cast<reference::Bf16>(element); });
    const auto failure = diagnose::explain_wrong_product(fixtures::expected_product(*problem_, options_), c,
                                                         reference::find_convention(problem_->recipe.convention),
                                                         [&] { return inputs(); });
    if (failure && explanation != nullptr) *explanation << "in which " << *failure;
    return !failure;
  }

  void DescribeTo(std::ostream* out) const { *out << "is the product of " << description(); }
  void DescribeNegationTo(std::ostream* out) const { *out << "is not the product of " << description(); }

 private:
  std::string description() const { return "the " + to_string(problem_->recipe.shape) + " MXFP4 problem"; }

  diagnose::GemmInputs inputs() const {
    const fixtures::Recipe& recipe = problem_->recipe;
    diagnose::GemmInputs inputs{.a = {recipe.shape.m, recipe.shape.k},
                                .b = diagnose::store(problem_->b_q, reference::find_layout(recipe.weight_layout),
                                                     reference::find_layout(recipe.scale_layout), recipe.pad_byte)};
    std::ranges::transform(problem_->a.flat(), inputs.a.data(), [](reference::Bf16 x) { return to_float(x); });
    return inputs;
  }

  std::shared_ptr<const fixtures::Problem> problem_;
  reference::GemmOptions options_;
};

/// Matches the outputs that the derived tolerance allows for `problem`. A failure names its cause.
inline ProductMatcher IsProductOf(fixtures::Problem problem, const reference::GemmOptions& options = {}) {
  return {std::move(problem), options};
}

}  // namespace mxv
