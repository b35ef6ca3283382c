#pragma once

#include "operations/trace/formula.hpp"

namespace mxv::operations::trace {

inline constexpr auto kBlock = static_cast<std::int64_t>(reference::kBlockSize);

/// A term, by the elements that it multiplies.
struct Product {
  std::optional<Leaf> left;
  std::optional<Leaf> right;
  Leaves tags;
  /// The sets of elements that the left one's scale was taken from, each with that element.
  std::vector<Leaves> scale_pools;
  std::uint32_t count = 1;
  const Term* term = nullptr;

  bool is_whole() const { return left && right; }
  Leaves tags_of(Tensor tensor) const;
  /// The node at which one of its tags multiplies it.
  NodeId meeting_with(const Leaf& tag) const;
};

std::vector<Product> products_of(const Formula& formula, const Sum& sum);

/// Row `left` times row `right`. Their columns mean nothing.
struct DotProduct {
  Element left;
  Element right;
  std::int64_t k = 0;
  /// Where the scales of `left` come from: a tensor, or its own blocks; neither if it has none.
  bool left_has_scales = false;
  bool left_is_quantized = false;
};

/// A path through the slice, from a leaf or a sum up to a product or the root.
struct Route {
  std::string what;
  NodeId from = kNoNode;
  NodeId to = kNoNode;
};

/// How a sum differs from the model's.
struct Flaw {
  std::string operand;
  std::string expected;
  std::string actual;
  /// What follows the output's name.
  std::string sentence;
  std::vector<Route> routes;
  /// It rests on something not being found, which a branch on the data can also cause.
  bool needs_confirming = false;
  bool is_ambiguous = false;
};

/// The user's names for elements.
class Names {
 public:
  Names(const Subject& subject, bool of_moe, std::string_view a = "A") : subject_(subject), of_moe_(of_moe), a_(a) {}

  /// "B[3, 70]", "the scale of B[3, 64:96]", or "byte 12 of b_scale_sh, which is padding".
  std::string of(const Leaf& leaf) const;
  /// "B[3, 64:96]", for a stretch of one row, and otherwise a few of its runs.
  std::string of(const Leaves& leaves) const;
  std::string of_row(const Element& element, std::string_view cols = ":") const;

 private:
  const Subject& subject_;
  bool of_moe_;
  std::string_view a_;
};

/// The first way in which `products` are not `wanted`: wrong rows, wrong partners, wrong scales, and last, terms that
/// are missing or repeated. `is_zero` says which k need no term.
std::optional<Flaw> find_flaw(const std::vector<Product>& products, const DotProduct& wanted, const Subject& subject,
                              const Names& names, const std::function<bool(std::int64_t)>& is_zero = {});

/// The 32 elements around `element`.
Leaves block_of(const Element& element);

/// Where to look when a scale is taken from `pool`, and not from `block`.
std::vector<Route> routes_of_pool(const Leaves& pool, const Leaves& block, NodeId to = kNoNode);

Tensor scales_of(Tensor tensor);

/// The commonest row among one side of the products; none if that side is absent throughout.
std::optional<Element> usual_row(const std::vector<Product>& products, std::optional<Leaf> Product::* side);

}  // namespace mxv::operations::trace
