#include <fmt/format.h>

#include "operations/trace/dot_product.hpp"

namespace mxv::operations::trace {

std::string Names::of_row(const Element& element, std::string_view cols) const {
  using enum Tensor;
  const Tensor tensor = element.tensor;
  if (tensor == bias || tensor == w2_bias) {
    if (!of_moe_) return fmt::format("bias[{}]", cols);
    return fmt::format("{}_bias[{}, {}]", tensor == bias ? "w13" : "w2", element.row, cols);
  }
  if (tensor == routing_weight) return fmt::format("topk_weights[{}, {}]", element.row, cols);
  if (tensor == h) return fmt::format("h[{}] of token {} in expert {}", cols, element.row, element.expert);
  const bool of_a = tensor == a || tensor == a_scale;
  const std::string_view name = of_a ? a_ : !of_moe_ ? "B" : tensor == b || tensor == b_scale ? "w13" : "w2";
  const bool has_experts = of_moe_ ? !of_a : subject_.is_batched;
  return fmt::format("{}[{}{}, {}]", name, has_experts ? fmt::format("{}, ", element.expert) : "", element.row, cols);
}

std::string Names::of(const Leaf& leaf) const {
  if (leaf.tensor == Tensor::junk)
    return leaf.col == 0 ? "LDS or scratch that was never written" : "a load from outside every buffer";
  if (leaf.place != Element::Place::inside) {
    const Input& input = subject_.inputs[subject_.slice.nodes[leaf.node].input];
    return fmt::format(
        "byte {} of {} ({})", leaf.col, input.name,
        leaf.place == Element::Place::padding ? "padding" : fmt::format("outside its {} bytes", input.size));
  }
  if (leaf.tensor != Tensor::a_scale && leaf.tensor != Tensor::b_scale && leaf.tensor != Tensor::w2_scale)
    return of_row(leaf, std::to_string(leaf.col));
  const auto block = static_cast<std::int64_t>(reference::kBlockSize);
  return "the scale of " + of_row(leaf, fmt::format("{}:{}", leaf.col * block, (leaf.col + 1) * block));
}

std::string Names::of(const Leaves& leaves) const {
  constexpr std::size_t kMostRuns = 3;
  std::vector<std::string> runs;
  for (std::size_t first = 0, end = 0; first < leaves.size(); first = end) {
    if (runs.size() == kMostRuns) return fmt::format("{} and {} more", fmt::join(runs, ", "), leaves.size() - first);
    Element next = leaves[first];
    for (end = first + 1; ++next.col, end < leaves.size() && leaves[end] == next;) ++end;
    const bool single = end == first + 1 || next.place != Element::Place::inside;
    runs.push_back(single ? of(leaves[first]) : of_row(next, fmt::format("{}:{}", leaves[first].col, next.col)));
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

}  // namespace mxv::operations::trace
