#include "check/case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "support/error.hpp"

namespace mxv::check {
namespace {

/// Elements of one dense operand or output.
constexpr double kLargestMatrix = 4.0 * (1 << 30);

/// The generator always makes a B. The quantiser gets a small one that every scale layout takes.
constexpr std::size_t kUnusedBRows = 32;

}  // namespace

bool Contract::has_default_layouts() const {
  return scale_layout == reference::kDefaultScaleLayout && weight_layout == reference::kDefaultWeightLayout;
}

void Contract::require_known_names() const {
  reference::find_convention(convention);
  reference::find_layout(scale_layout, reference::LayoutRole::scale);
  reference::find_layout(weight_layout, reference::LayoutRole::weight);
}

std::string_view name_of(Property property) {
  constexpr std::string_view kNames[] = {"agreement", "padding", "poison", "stale-state", "replaced-scales"};
  return kNames[static_cast<int>(property)];
}

Shape shape_for(Entry entry, Shape shape) { return {shape.m, entry == Entry::quant ? 0 : shape.n, shape.k}; }

std::string describe(Shape shape) {
  return shape.n == 0 ? fmt::format("{}x{}", shape.m, shape.k) : fixtures::to_string(shape);
}

double work_of(Shape shape) {
  return static_cast<double>(shape.m) * static_cast<double>(std::max<std::size_t>(shape.n, 1)) *
         static_cast<double>(shape.k);
}

void require_legal(Shape shape) {
  if (shape.m == 0 || shape.n == 0 || shape.k == 0 || shape.n % 16 != 0 || shape.k % 64 != 0) {
    throw InputError(fixtures::to_string(shape) +
                     " is not a legal shape: M must be at least 1, N a multiple of 16 and K a multiple of 64");
  }
  const double largest =
      std::max({work_of({shape.m, 1, shape.k}), work_of({1, shape.n, shape.k}), work_of({shape.m, shape.n, 1})});
  if (largest > kLargestMatrix || std::max({shape.m, shape.n, shape.k}) > INT_MAX) {
    throw InputError(fixtures::to_string(shape) + " is too large: A, B and C may each have 2^32 elements at most");
  }
}

bool fits(const Contract& contract, Shape shape) {
  return fixtures::fits(recipe_of({shape.n == 0 ? Entry::quant : Entry::gemm, shape}, contract));
}

fixtures::Recipe recipe_of(const Case& test, const Contract& contract) {
  if (test.stored) return test.stored->recipe;
  fixtures::Recipe recipe{test.shape,          test.values,           test.seed,
                          contract.convention, contract.scale_layout, contract.weight_layout};
  if (test.entry == Entry::quant) {
    recipe.shape.n = kUnusedBRows;
    recipe.weight_layout = reference::kRowMajor;
  }
  return recipe;
}

Case case_of(Entry entry, std::shared_ptr<const fixtures::Problem> problem) {
  const fixtures::Recipe recipe = problem->recipe;
  return {entry, shape_for(entry, recipe.shape), recipe.values, recipe.seed, std::move(problem)};
}

std::shared_ptr<const fixtures::Problem> problem_of(const Case& test, const Contract& contract) {
  if (test.stored) return test.stored;
  return std::make_shared<const fixtures::Problem>(fixtures::generate(recipe_of(test, contract)));
}

}  // namespace mxv::check
