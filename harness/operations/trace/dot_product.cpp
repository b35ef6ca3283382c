#include "operations/trace/dot_product.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "operations/trace/pattern.hpp"

namespace mxv::operations::trace {
namespace {

using Side = std::optional<Leaf> Product::*;
using Ks = std::set<std::int64_t>;

/// A table that is indexed by a byte or a word of codes makes each entry depend on all of them.
constexpr std::size_t kMostCodesInAnIndex = 8;

Element with_col(Element element, std::int64_t col) {
  element.col = col;
  return element;
}

bool is_in_row(const Element& element, const Element& row) { return with_col(element, row.col) == row; }

Leaves candidates_of(const Factor* factor) {
  if (factor == nullptr) return {};
  if (factor->own) return {*factor->own};
  Leaves all = elements_of(*factor);
  if (all.size() <= kMostCodesInAnIndex) return all;
  // Such a factor is a scale that was taken from the data, and multiplies no element of its own operand.
  return {};
}

std::string joined(const std::string& text, const std::string& more) { return more.empty() ? text : text + " " + more; }

class Comparison {
 public:
  Comparison(const std::vector<Product>& products, const DotProduct& wanted, const Subject& subject, const Names& names)
      : wanted_(wanted), subject_(subject), names_(names) {
    for (const Product& product : products) (product.is_whole() ? whole_ : partial_).push_back(&product);
    std::ranges::sort(whole_, {}, [](const Product* each) { return std::pair(each->left->col, each); });
  }

  std::optional<Flaw> wrong_rows() const {
    for (const Side side : {&Product::left, &Product::right}) {
      const auto is_wrong = [&](const Product* each) { return !is_in_row(*(each->*side), row_of(side)); };
      const auto first = std::ranges::find_if(whole_, is_wrong);
      if (first == whole_.end()) continue;
      Ks in_rows;
      for (const Product* each : whole_) {
        if (!is_wrong(each) && is_in_row(*(each->*other(side)), row_of(other(side)))) in_rows.insert(each->left->col);
      }
      if (std::ssize(in_rows) == wanted_.k) return surplus(is_wrong);
      const bool is_only_a_part = !in_rows.empty() || std::ssize(whole_) < wanted_.k;
      return is_only_a_part && is_foreign_part(**first, is_wrong) ? foreign_part(**first) : wrong_elements(side);
    }
    return std::nullopt;
  }

  std::optional<Flaw> wrong_partners() const {
    const auto first =
        std::ranges::find_if(whole_, [](const Product* each) { return each->left->col != each->right->col; });
    if (first == whole_.end()) return std::nullopt;
    // The side that misses some k is at fault; failing that, the one that both scales disagree with.
    const std::size_t left_ks = ks_of(&Product::left).size();
    const std::size_t right_ks = ks_of(&Product::right).size();
    if (left_ks != right_ks) return wrong_elements(left_ks < right_ks ? &Product::left : &Product::right);
    for (const Side side : {&Product::left, &Product::right}) {
      const auto own_scale_sides_with_partner = [&](const Product* each) {
        const Leaves scales = each->tags_of(scales_of(row_of(side).tensor));
        const std::int64_t block = (each->*other(side))->col / kBlock;
        return (each->*side)->col / kBlock != block && scales.size() == 1 && scales[0].col == block;
      };
      if (std::ranges::any_of(whole_, own_scale_sides_with_partner)) return wrong_elements(side);
    }
    Flaw flaw = wrong_elements(&Product::right);
    const Product& product = **first;
    flaw.operand = "pairing";
    flaw.sentence =
        joined(fmt::format("multiplied {} by {}; it needs {}.", names_.of(*product.left), flaw.actual, flaw.expected),
               index_pattern(&Product::right));
    flaw.routes = both_routes(product);
    return flaw;
  }

  std::optional<Flaw> wrong_scales(Side side) const {
    if (side == &Product::left && !wanted_.left_has_scales) return std::nullopt;
    const Tensor tensor = scales_of(row_of(side).tensor);
    const auto needed_by = [&](const Product& product) {
      Leaf needed{with_col(row_of(side), product.left->col / kBlock)};
      needed.tensor = tensor;
      return needed;
    };
    const Product* first = nullptr;
    Ks ks;
    std::map<std::int64_t, std::int64_t> blocks;
    std::array<std::uint64_t, 2> lanes{};
    bool stays_in_row = true;
    for (const Product* product : whole_) {
      const Leaves used = product->tags_of(tensor);
      const Leaf needed = needed_by(*product);
      const bool right = used.size() == 1 && used[0] == needed;
      lanes[right ? 1 : 0] |= lane_of(*product, side);
      stays_in_row = stays_in_row && used.size() == 1 && is_in_row(used[0], needed);
      if (used.size() == 1) blocks[needed.col] = used[0].col;
      if (right) continue;
      ks.insert(product->left->col);
      if (first == nullptr || product->left->col < first->left->col) first = product;
    }
    if (first == nullptr) return std::nullopt;

    const Leaf needed = needed_by(*first);
    Leaves used = first->tags_of(tensor);
    const bool also_right = std::erase(used, needed) != 0;
    if (used.empty()) used = first->tags_of(Tensor::junk);
    Flaw flaw{side == &Product::left ? "a_scale" : "b_scale", names_.of(needed),
              used.empty() ? "no scale" : names_.of(used[0])};
    flaw.needs_confirming = also_right || used.empty();
    Ks in_block;
    std::ranges::copy_if(ks, std::inserter(in_block, in_block.end()),
                         [&](std::int64_t k) { return k / kBlock == needed.col; });
    flaw.sentence = fmt::format("used {} for {}; it needs {}{}.", flaw.actual, name_ks(in_block),
                                also_right ? "only " : "", flaw.expected);
    const std::string pattern = stays_in_row ? name_index_pattern(blocks, "block") : "";
    if (pattern.empty() && ks != in_block) flaw.sentence += fmt::format(" That scale is wrong for {}.", name_ks(ks));
    flaw.sentence = joined(joined(flaw.sentence, pattern), name_lane_pattern(lanes[0], lanes[1]));
    flaw.routes = {used.empty() ? Route{"", (first->*side)->node, first->term->product}
                                : Route{"", used[0].node, first->meeting_with(used[0])}};
    return flaw;
  }

  std::optional<Flaw> wrong_amax() const {
    if (!wanted_.left_is_quantized) return std::nullopt;
    for (const Product* product : whole_) {
      const Leaves block = block_of(*product->left);
      const auto pool = std::ranges::find_if(product->scale_pools, [&](const Leaves& each) { return each != block; });
      if (pool == product->scale_pools.end()) continue;
      const auto stranger =
          std::ranges::find_if(*pool, [&](const Leaf& leaf) { return std::ranges::count(block, leaf) == 0; });
      // A test for NaN, say, may look at a part of the block besides.
      if (stranger == pool->end() && std::ranges::count(product->scale_pools, block) != 0) continue;
      Flaw flaw{"a_scale", "the largest of " + names_.of(block), "the largest of " + names_.of(*pool)};
      flaw.sentence =
          fmt::format("scaled {} by {}; it needs {}.", names_.of(*product->left), flaw.actual, flaw.expected);
      flaw.routes = routes_of_pool(*pool, block, product->term->product);
      return flaw;
    }
    return std::nullopt;
  }

  std::optional<Flaw> wrong_coverage(const std::function<bool(std::int64_t)>& is_zero) const {
    std::vector<std::uint64_t> counts(wanted_.k);
    for (const Product* product : whole_) counts[product->left->col] += product->count;
    Ks missing;
    Ks repeated;
    bool matters = false;
    for (std::int64_t k = 0; k < wanted_.k; ++k) {
      if (counts[k] == 1) continue;
      (counts[k] == 0 ? missing : repeated).insert(k);
      matters = matters || !is_zero || !is_zero(k);
    }
    if (!matters) return std::nullopt;
    if (auto flaw = lost_partners(missing)) return flaw;

    Flaw flaw{
        .operand = "sum", .expected = fmt::format("each of K = 0..{} once", wanted_.k - 1), .needs_confirming = true};
    if (!repeated.empty()) {
      const std::uint64_t times = counts[*repeated.begin()];
      flaw.actual = fmt::format("{} {}", name_ks(repeated), times == 2 ? "twice" : fmt::format("{} times", times));
    }
    if (!missing.empty()) flaw.actual += (repeated.empty() ? "none of " : ", and none of ") + name_ks(missing);
    flaw.sentence = fmt::format("added {}; it needs {}.", flaw.actual, flaw.expected);
    if (whole_.empty()) return flaw;
    const std::int64_t near = repeated.empty() ? *missing.begin() : *repeated.begin();
    const Product& shown =
        **std::ranges::min_element(whole_, {}, [&](const Product* each) { return std::abs(each->left->col - near); });
    flaw.routes = both_routes(shown);
    flaw.routes.insert(flaw.routes.begin(), {"the sum", shown.term->product});
    return flaw;
  }

 private:
  static Side other(Side side) { return side == &Product::left ? &Product::right : &Product::left; }
  const Element& row_of(Side side) const { return side == &Product::left ? wanted_.left : wanted_.right; }

  Ks ks_of(Side side) const {
    Ks ks;
    for (const Product* product : whole_) ks.insert((product->*side)->col);
    return ks;
  }

  std::uint64_t lane_of(const Product& product, Side side) const {
    const Factor* factor = side == &Product::left ? product.term->left : product.term->right;
    return std::uint64_t{1} << subject_.slice.nodes[factor->node].lane % 64;
  }

  std::vector<Route> both_routes(const Product& product) const {
    return {{names_.of(*product.left), product.left->node, product.term->product},
            {names_.of(*product.right), product.right->node, product.term->product}};
  }

  std::string index_pattern(Side side) const {
    std::map<std::int64_t, std::int64_t> used;
    for (const Product* product : whole_) {
      const Leaf& partner = *(product->*other(side));
      if (is_in_row(*(product->*side), row_of(side)) && partner.place == Element::Place::inside)
        used[partner.col] = (product->*side)->col;
    }
    if (used.size() * 2 < whole_.size()) return "";
    const bool by_blocks =
        std::ranges::all_of(used, [](const auto& pair) { return (pair.first - pair.second) % kBlock == 0; });
    if (!by_blocks) return name_index_pattern(used, "element");
    std::map<std::int64_t, std::int64_t> blocks;
    for (const auto& [needed, taken] : used) blocks[needed / kBlock] = taken / kBlock;
    return name_index_pattern(blocks, "block");
  }

  /// Takes the other side's word for which k each term is.
  Flaw wrong_elements(Side side) const {
    const auto k_of = [&](const Product& product) {
      const Leaf& partner = *(product.*other(side));
      return partner.place == Element::Place::inside            ? partner.col
             : (product.*side)->place == Element::Place::inside ? (product.*side)->col
                                                                : 0;
    };
    const Product* first = nullptr;
    Ks ks;
    std::array<std::uint64_t, 2> lanes{};
    for (const Product* product : whole_) {
      const bool right = *(product->*side) == with_col(row_of(side), k_of(*product));
      lanes[right ? 1 : 0] |= lane_of(*product, side);
      if (right) continue;
      ks.insert(k_of(*product));
      if (first == nullptr || k_of(*product) < k_of(*first)) first = product;
    }
    const Leaf& used = *(first->*side);
    Flaw flaw{side == &Product::left ? "a" : "b", names_.of(Leaf{with_col(row_of(side), k_of(*first))}),
              names_.of(used)};
    flaw.sentence = fmt::format("used {} for K = {}; it needs {}.", flaw.actual, k_of(*first), flaw.expected);
    const std::string pattern = index_pattern(side);
    if (pattern.empty() && ks.size() > 1) flaw.sentence += fmt::format(" That operand is wrong for {}.", name_ks(ks));
    flaw.sentence = joined(joined(flaw.sentence, pattern), name_lane_pattern(lanes[0], lanes[1]));
    flaw.routes = {{"", used.node, first->term->product}};
    return flaw;
  }

  /// Whether a term lies in a partial sum that is right for another output, and that went through memory or lanes.
  template <class IsWrong>
  bool is_foreign_part(const Product& product, IsWrong is_wrong) const {
    const Leaves scales = product.tags_of(scales_of(wanted_.right.tensor));
    if (product.left->col != product.right->col || scales.size() != 1 || scales[0].row != product.right->row)
      return false;
    const Slice& slice = subject_.slice;
    const std::vector<NodeId> path =
        path_between(slice, product.term->product, static_cast<NodeId>(slice.nodes.size() - 1));
    const auto move = std::ranges::find_if(
        path, [&](NodeId id) { return slice.sites[slice.nodes[id].site].step >= Slice::Step::lane_move; });
    const auto right = std::ranges::find_if_not(whole_, is_wrong);
    return move != path.end() && (right == whole_.end() || path_between(slice, (*right)->term->product, *move).empty());
  }

  Flaw foreign_part(const Product& product) const {
    Flaw flaw{"sum", "only products of " + names_.of_row(wanted_.left) + " and " + names_.of_row(wanted_.right),
              "products of " + names_.of_row(*product.left) + " and " + names_.of_row(*product.right)};
    flaw.sentence = fmt::format("added a partial sum of {}, which belongs to another output.", flaw.actual);
    flaw.routes = both_routes(product);
    flaw.routes.insert(flaw.routes.begin(), {"the sum", product.term->product});
    return flaw;
  }

  template <class IsSurplus>
  Flaw surplus(IsSurplus is_surplus) const {
    const Product& first = **std::ranges::find_if(whole_, is_surplus);
    Flaw flaw{"sum", "only products of " + names_.of_row(wanted_.left) + " and " + names_.of_row(wanted_.right),
              fmt::format("{} times {}", names_.of(*first.left), names_.of(*first.right))};
    flaw.sentence =
        fmt::format("added {} terms too many, such as {}.", std::ranges::count_if(whole_, is_surplus), flaw.actual);
    flaw.routes = both_routes(first);
    flaw.routes.push_back({"the sum", first.term->product});
    return flaw;
  }

  /// Terms that are missing because one operand arrives, and the other does not.
  std::optional<Flaw> lost_partners(const Ks& missing) const {
    for (const Product* product : partial_) {
      const Side side = product->left ? &Product::right : &Product::left;
      const std::optional<Leaf>& present = product->*other(side);
      if (!present || !is_in_row(*present, row_of(other(side))) || !missing.contains(present->col)) continue;
      const Leaves junk = product->tags_of(Tensor::junk);
      Flaw flaw{side == &Product::left ? "a" : "b", names_.of(Leaf{with_col(row_of(side), present->col)}),
                junk.empty() ? "a constant" : names_.of(junk[0])};
      flaw.sentence =
          fmt::format("used {} for {}, where it needs {} and on.", flaw.actual, name_ks(missing), flaw.expected);
      flaw.needs_confirming = junk.empty();
      if (!junk.empty()) flaw.routes.push_back({"", junk[0].node, product->term->product});
      if (whole_.empty()) {
        flaw.routes.push_back({"its partner", present->node, product->term->product});
      } else {
        flaw.routes.push_back(
            {"the elements that do arrive", (whole_.back()->*side)->node, whole_.back()->term->product});
      }
      return flaw;
    }
    return std::nullopt;
  }

  const DotProduct& wanted_;
  const Subject& subject_;
  const Names& names_;
  std::vector<const Product*> whole_;
  std::vector<const Product*> partial_;
};

}  // namespace

Tensor scales_of(Tensor tensor) {
  return tensor == Tensor::b ? Tensor::b_scale : tensor == Tensor::w2 ? Tensor::w2_scale : Tensor::a_scale;
}

Leaves block_of(const Element& element) {
  Leaves block;
  for (std::int64_t i = 0; i < kBlock; ++i) block.push_back({with_col(element, element.col / kBlock * kBlock + i)});
  return block;
}

std::vector<Route> routes_of_pool(const Leaves& pool, const Leaves& block, NodeId to) {
  const auto stranger =
      std::ranges::find_if(pool, [&](const Leaf& leaf) { return std::ranges::count(block, leaf) == 0; });
  if (stranger != pool.end()) return {{"", stranger->node, to}};
  // Nothing shows where the missing elements should have come from, so the ways of all the others are given.
  std::vector<Route> routes;
  for (const Leaf& leaf : pool) routes.push_back({"", leaf.node, to});
  return routes;
}

Leaves Product::tags_of(Tensor tensor) const {
  Leaves found;
  std::ranges::copy_if(tags, std::back_inserter(found), [&](const Leaf& tag) { return tag.tensor == tensor; });
  return found;
}

NodeId Product::meeting_with(const Leaf& tag) const {
  for (const Factor* factor : term->others) {
    if (std::ranges::count(factor->tags, tag) != 0) return std::max(factor->node, term->product);
  }
  return term->product;
}

std::vector<Product> products_of(const Formula& formula, const Sum& sum) {
  std::vector<Product> products;
  for (const auto& [index, count] : sum) {
    const Term& term = formula.term(index);
    Product& product = products.emplace_back(Product{.count = count, .term = &term});
    const Leaves lefts = candidates_of(term.left);
    const Leaves rights = candidates_of(term.right);
    if (!lefts.empty()) product.left = lefts[0];
    if (!rights.empty()) product.right = rights[0];
    if (lefts.size() > 1 && rights.size() > 1) throw Undecided("it decodes several codes at once, in both operands");
    for (const Leaf& left : lefts) {
      for (const Leaf& right : rights) {
        if (left.col == right.col) std::tie(product.left, product.right) = std::pair(left, right);
      }
    }

    std::vector<const Factor*> factors = term.others;
    factors.insert(factors.end(), {term.left, term.right});
    std::erase(factors, nullptr);
    for (const Factor* factor : factors) {
      for (const Leaf& tag : factor->tags) {
        if (std::ranges::count(product.tags, tag) == 0) product.tags.push_back(tag);
      }
      if (factor == term.right || !product.left) continue;
      for (const auto& pool : factor->pools) {
        Leaves with_own = *pool;
        const Leaf& own = factor->own ? *factor->own : *product.left;
        const auto place = std::ranges::lower_bound(with_own, own, std::less<Element>());
        // A maximum that is made of selects has its last element as its own.
        if (factor->own && pool->size() == reference::kBlockSize - 1 && (place == with_own.end() || *place != own))
          with_own.insert(place, own);
        product.scale_pools.push_back(std::move(with_own));
      }
    }
  }
  return products;
}

std::optional<Element> usual_row(const std::vector<Product>& products, Side side) {
  std::map<Element, std::size_t> counts;
  for (const Product& product : products) {
    if (product.is_whole() && (product.*side)->place == Element::Place::inside) ++counts[with_col(*(product.*side), 0)];
  }
  if (counts.empty()) return std::nullopt;
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

std::optional<Flaw> find_flaw(const std::vector<Product>& products, const DotProduct& wanted, const Subject& subject,
                              const Names& names, const std::function<bool(std::int64_t)>& is_zero) {
  const Comparison comparison(products, wanted, subject, names);
  std::optional<Flaw> flaw = comparison.wrong_rows();
  if (!flaw) flaw = comparison.wrong_partners();
  if (!flaw) flaw = comparison.wrong_scales(&Product::left);
  if (!flaw) flaw = comparison.wrong_scales(&Product::right);
  if (!flaw) flaw = comparison.wrong_amax();
  return flaw ? flaw : comparison.wrong_coverage(is_zero);
}

}  // namespace mxv::operations::trace
