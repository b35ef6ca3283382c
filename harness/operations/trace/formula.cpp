// Reads a slice from the inputs up. A node is a Factor until elements of both operands meet in it; from there on it is
// a Sum of terms. A floating-point addition adds up its children's terms, while any other node only passes them on,
// however many paths bring them, as rounding by hand does. A Factor that meets a Sum multiplies each of its terms.
//
// A quantised element depends on its whole block. What tells it from the others is that they reach it only through a
// maximum, or at any rate only together. In the MoE layer, the node at which two sums of the first product multiply
// starts afresh, as an element of h.
#include "operations/trace/formula.hpp"

#include <algorithm>

namespace mxv::operations::trace {
namespace {

using Kind = Slice::Kind;

constexpr std::size_t kMostTerms = 2'000'000;
constexpr std::size_t kLargestPool = 4096;
constexpr const char* kNoSumOfProducts = "it is not computed as a sum of products";

bool is_left(Tensor tensor) { return tensor == Tensor::a || tensor == Tensor::h; }
bool is_right(Tensor tensor) { return tensor == Tensor::b || tensor == Tensor::w2; }

Tensor tensor_of(const Factor& factor) {
  return factor.own ? factor.own->tensor : factor.pools.empty() ? Tensor::junk : factor.pools[0]->front().tensor;
}

void add_all(Leaves& to, const Leaves& from) {
  Leaves both;
  std::ranges::set_union(to, from, std::back_inserter(both), std::less<Element>());
  if (both.size() > kLargestPool) throw Undecided("one value depends on too many elements");
  to = std::move(both);
}

bool have_same_terms(const Sum& left, const Sum& right) {
  return &left == &right || std::ranges::equal(left, right, {}, &Sum::value_type::first, &Sum::value_type::first);
}

bool have_several_owners(const std::vector<const Factor*>& factors) {
  const auto owner = std::ranges::find_if(factors, [](const Factor* each) { return each->own.has_value(); });
  return std::ranges::any_of(factors, [&](const Factor* each) { return each->own && *each->own != *(*owner)->own; });
}

/// The element that a join stands for: the one that comes with the fewest others, if there is just one such.
std::optional<Leaf> owner_among(const std::vector<const Factor*>& factors) {
  std::optional<Leaf> owner;
  std::size_t fewest = SIZE_MAX;
  for (const Factor* factor : factors) {
    if (!factor->own) continue;
    std::size_t company = 0;
    for (const auto& pool : factor->pools) company += pool->size();
    if (company < fewest) {
      owner = factor->own;
      fewest = company;
    } else if (company == fewest && owner != factor->own) {
      owner.reset();
    }
  }
  return owner;
}

}  // namespace

std::vector<NodeId> path_between(const Slice& slice, NodeId from, NodeId to) {
  if (from > to) return {};
  std::vector<NodeId> parents(to - from + 1, kNoNode);
  std::vector<NodeId> queue{to};
  for (std::size_t next = 0; next < queue.size() && queue[next] != from; ++next) {
    for (const NodeId child : slice.nodes[queue[next]].children) {
      if (child < from || parents[child - from] != kNoNode) continue;
      parents[child - from] = queue[next];
      queue.push_back(child);
    }
  }
  if (from != to && parents[0] == kNoNode) return {};
  std::vector<NodeId> path{from};
  while (path.back() != to) path.push_back(parents[path.back() - from]);
  return path;
}

Leaves elements_of(const Factor& factor) {
  Leaves all;
  if (factor.own) all = {*factor.own};
  for (const auto& pool : factor.pools) add_all(all, *pool);
  return all;
}

Formula::Formula(const Subject& subject)
    : subject_(subject),
      has_two_stages_(std::ranges::count(subject.inputs, Tensor::w2, &Input::tensor) != 0),
      values_(subject.slice.nodes.size()) {
  if (!subject.slice.failure.empty()) throw Undecided(subject.slice.failure);
  const std::vector<Slice::Node>& nodes = subject.slice.nodes;
  std::vector<std::uint32_t> uses(nodes.size());
  for (const Slice::Node& node : nodes) {
    for (const NodeId child : node.children) ++uses[child];
  }
  for (NodeId id = 0; id < nodes.size(); ++id) {
    const Slice::Node& node = nodes[id];
    if (node.kind < Kind::other) {
      values_[id].factor = factor_of_input(id);
      continue;
    }
    Factors factors;
    Sums sums;
    NodeId narrowed = kNoNode;
    NodeId narrowed_part = kNoNode;
    bool is_activated = subject.slice.sites[node.site].step == Slice::Step::transcendental;
    for (const NodeId child : node.children) {
      Value& value = values_[child];
      if (value.factor != nullptr) factors.push_back(value.factor);
      // The last user takes the sum over, which keeps a long chain of additions linear.
      if (value.sum) sums.push_back(--uses[child] == 0 ? std::move(value.sum) : value.sum);
      narrowed = std::min(narrowed, value.narrowed);
      narrowed_part = std::min(narrowed_part, value.narrowed_part);
      is_activated = is_activated || value.is_activated;
    }
    const bool adds_sums = node.kind == Kind::add && sums.size() > 1;
    Value& value = values_[id] =
        sums.empty() ? combine_factors(id, factors) : combine_sums(id, std::move(sums), factors);
    if (!value.sum) continue;
    if (node.kind == Kind::add) last_addition_ = id;
    value.is_activated = is_activated;
    value.narrowed = subject.slice.sites[node.site].step == Slice::Step::narrow_sum ? id : narrowed;
    value.narrowed_part = adds_sums ? std::min(narrowed, narrowed_part) : narrowed_part;
  }
}

const Factor* Formula::factor_of_input(NodeId id) {
  const Slice::Node& node = subject_.slice.nodes[id];
  if (node.kind == Kind::opaque) throw Undecided("part of it was computed outside the emulator, or by a sparse MFMA");
  Factor& factor = factors_.emplace_back(Factor{.node = id});
  if (node.kind != Kind::input || node.input >= subject_.inputs.size()) {
    factor.tags = {{{.col = node.kind == Kind::unwritten ? 0 : 1}, id}};
    return &factor;
  }
  const Input& input = subject_.inputs[node.input];
  Leaves leaves;
  for (std::int64_t byte = 0; byte < 4; ++byte) {
    const std::uint32_t bits = node.bits >> 8 * byte & 0xFF;
    const std::int64_t offset = node.offset + byte;
    if (bits == 0) continue;
    const bool within = offset >= 0 && static_cast<std::size_t>(offset) < input.size;
    const std::optional<reference::Position> position = within ? input.position_of(offset) : std::nullopt;
    if (!position) {
      const std::int64_t element_bytes = (input.element_bits + 7) / 8;
      add_all(
          leaves,
          {{{input.tensor, within ? Element::Place::padding : Element::Place::outside, 0, 0, offset & -element_bytes},
            id}});
      continue;
    }
    for (std::size_t bit = 0; bit < 8; ++bit) {
      const Leaf leaf{{input.tensor, Element::Place::inside, static_cast<std::int64_t>(position->expert),
                       static_cast<std::int64_t>(position->row),
                       static_cast<std::int64_t>((8 * position->col + bit) / input.element_bits)},
                      id};
      if ((bits >> bit & 1) != 0 && (leaves.empty() || leaves.back() != leaf)) add_all(leaves, {leaf});
    }
  }
  if (!is_left(input.tensor) && !is_right(input.tensor)) {
    factor.tags = std::move(leaves);
  } else if (leaves.size() == 1) {
    factor.own = leaves[0];
  } else if (!leaves.empty()) {
    factor.pools = {std::make_shared<Leaves>(std::move(leaves))};
  }
  return &factor;
}

const Factor* Formula::join(NodeId id, const Factors& factors) {
  if (factors.empty()) return nullptr;
  const Slice::Node& node = subject_.slice.nodes[id];
  if (factors.size() == 1 && !node.value) return factors[0];
  Factor& joined = factors_.emplace_back(Factor{.own = owner_among(factors), .node = id});
  const auto is_another = [&](const Factor* each) {
    return each->own != joined.own && tensor_of(*each) != Tensor::junk;
  };
  if (node.kind == Kind::extreme && std::ranges::any_of(factors, is_another)) joined.own.reset();

  Leaves all;
  for (const Factor* factor : factors) {
    add_all(joined.tags, factor->tags);
    if (!joined.own) {
      add_all(all, elements_of(*factor));
    } else if (factor->own && factor->own != joined.own) {
      joined.pools.push_back(std::make_shared<Leaves>(elements_of(*factor)));
    } else {
      for (const auto& pool : factor->pools) {
        const auto same = [&](const auto& other) { return other == pool || *other == *pool; };
        if (std::ranges::none_of(joined.pools, same)) joined.pools.push_back(pool);
      }
    }
  }
  if (!all.empty()) joined.pools = {std::make_shared<Leaves>(std::move(all))};
  return &joined;
}

std::uint32_t Formula::add_term(Term term) {
  if (terms_.size() == kMostTerms) throw Undecided("too much goes into one output");
  terms_.push_back(std::move(term));
  return static_cast<std::uint32_t>(terms_.size() - 1);
}

/// A bias, or an element whose partner is a constant or junk.
std::uint32_t Formula::lone_term(const Factor* factor) {
  const Tensor tensor = tensor_of(*factor);
  if (is_left(tensor)) return add_term({.left = factor, .product = factor->node});
  if (is_right(tensor)) return add_term({.right = factor, .product = factor->node});
  return add_term({.others = {factor}, .product = factor->node});
}

bool Formula::is_first_stage(const Sum& sum) const {
  if (!has_two_stages_) return false;
  for (const auto& [index, count] : sum) {
    const Factor* either = terms_[index].right != nullptr ? terms_[index].right : terms_[index].left;
    if (either != nullptr) return tensor_of(*either) == Tensor::a || tensor_of(*either) == Tensor::b;
  }
  return false;
}

Formula::Value Formula::combine_factors(NodeId id, const Factors& factors) {
  const Slice::Node& node = subject_.slice.nodes[id];
  Factors lefts;
  Factors rights;
  Factors others;
  for (const Factor* factor : factors)
    (is_left(tensor_of(*factor)) ? lefts : is_right(tensor_of(*factor)) ? rights : others).push_back(factor);

  const bool both_sides = !lefts.empty() && !rights.empty();
  const bool is_dot = subject_.slice.sites[node.site].step == Slice::Step::dot;
  if (node.kind == Kind::add && (is_dot || both_sides || have_several_owners(factors))) {
    Value value{.sum = std::make_shared<Sum>()};
    for (const Factor* factor : factors) (*value.sum)[lone_term(factor)] = 1;
    return value;
  }
  if (!both_sides) return {join(id, factors)};
  const auto joined = [&](const Factors& side) { return side.size() == 1 ? side[0] : join(id, side); };
  return {.sum = std::make_shared<Sum>(Sum{{add_term({joined(lefts), joined(rights), others, id}), 1}})};
}

Formula::Value Formula::combine_sums(NodeId id, Sums sums, const Factors& factors) {
  const Kind kind = subject_.slice.nodes[id].kind;
  const bool in_first_stage = std::ranges::all_of(sums, [&](const auto& sum) { return is_first_stage(*sum); });
  const auto other_sum =
      std::ranges::find_if(sums, [&](const auto& sum) { return in_first_stage && !have_same_terms(*sum, *sums[0]); });
  if (in_first_stage) {
    // The activation may go on using the gate after it has met up.
    if (std::ranges::any_of(factors, [](const Factor* each) { return tensor_of(*each) == Tensor::h; }))
      return combine_factors(id, factors);
    if (other_sum == sums.end()) {
      sums.resize(1);
    } else if (kind == Kind::multiply) {
      const Leaf h{{.tensor = Tensor::h, .col = std::ssize(activations_)}, id};
      const std::vector<NodeId>& children = subject_.slice.nodes[id].children;
      const bool is_second = values_[children.back()].is_activated;
      activations_.push_back({{sums[0], *other_sum}, id});
      if (children.size() == 2 && values_[children[0]].is_activated != is_second)
        activations_.back().gate = is_second ? 1 : 0;
      return {&factors_.emplace_back(Factor{.own = h, .node = id})};
    } else if (kind == Kind::extreme) {
      throw Undecided(kNoSumOfProducts);
    }
  }
  if (sums.size() == 1 && factors.empty()) return {.sum = std::move(sums[0])};

  std::ranges::swap(sums[0], *std::ranges::max_element(sums, {}, [](const auto& sum) { return sum->size(); }));
  std::shared_ptr<Sum> total = sums[0].use_count() == 1 ? std::move(sums[0]) : std::make_shared<Sum>(*sums[0]);
  for (const auto& sum : std::span(sums).subspan(1)) {
    for (const auto& [index, count] : *sum) {
      std::uint32_t& so_far = (*total)[index];
      so_far = kind == Kind::add ? std::min(so_far + count, 1U << 30) : std::max(so_far, count);
    }
  }
  if (kind == Kind::add) {
    for (const Factor* factor : factors) (*total)[lone_term(factor)] = 1;
  } else if (!factors.empty()) {
    if (std::ranges::any_of(factors, [](const Factor* each) { return each->own && each->pools.empty(); }))
      throw Undecided(kNoSumOfProducts);
    Factors applied;
    for (const Factor* factor : factors) {
      factors_.push_back(*factor);
      factors_.back().node = id;
      applied.push_back(&factors_.back());
    }
    Sum scaled;
    for (const auto& [index, count] : *total) {
      Term term = terms_[index];
      term.others.insert(term.others.end(), applied.begin(), applied.end());
      scaled.emplace_hint(scaled.end(), add_term(std::move(term)), count);
    }
    *total = std::move(scaled);
  }
  return {.sum = std::move(total)};
}

}  // namespace mxv::operations::trace
