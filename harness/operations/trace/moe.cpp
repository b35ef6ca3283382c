// First each element of h is held against the model, and gets its name from the rows that it was made of. Then the
// terms of the output are shared out among the token's slots, and each share is one more dot product.
#include <fmt/core.h>

#include <algorithm>

#include "operations/trace/report.hpp"

namespace mxv::operations::trace {
namespace {

class MoeTracer {
 public:
  MoeTracer(const Subject& subject, const reference::MoeLayer& layer, const reference::MoeRules& rules,
            const Formula& formula)
      : subject_(subject),
        layer_(layer),
        rules_(rules),
        formula_(formula),
        names_(subject, true, "x"),
        token_(static_cast<std::int64_t>(subject.output.row)),
        col_(static_cast<std::int64_t>(subject.output.col)) {}

  Flaw flaw() {
    if (formula_.sum() == nullptr) throw Undecided("no expert's output reaches it");
    std::vector<Product> products = products_of(formula_, *formula_.sum());
    for (Product& product : products) {
      if (product.left) name_h(*product.left, product.right);
    }
    for (Product& product : products) {
      for (Leaves& pool : product.scale_pools) {
        for (Leaf& leaf : pool) name_h(leaf, std::nullopt);
        std::ranges::sort(pool, std::less<Element>());
      }
    }
    if (first_stage_flaw_) return *first_stage_flaw_;
    std::map<std::int64_t, std::vector<Product>> shares;
    for (Product& product : products) {
      const bool by_h = product.left && (is_routed_to(product.left->expert) || !product.right);
      if (product.left || product.right)
        shares[by_h ? product.left->expert : product.right->expert].push_back(std::move(product));
    }
    if (auto flaw = misplaced_sum(shares)) return *flaw;
    for (const auto& [expert, share] : shares) {
      if (auto flaw = flaw_of_share(expert, share)) return *flaw;
    }
    for (std::size_t slot = 0; slot < layer_.top_k(); ++slot) {
      const std::int64_t expert = layer_.ids(token_, slot);
      if (expert < 0 || layer_.weights(token_, slot) == 0 || shares.contains(expert)) continue;
      const std::string needed = fmt::format("the output of expert {}, in slot {}", expert, slot);
      return {
          "sum", needed, "nothing of it", fmt::format("lacks {}.", needed), {{"the other slots", any_product(shares)}}};
    }
    throw WrongArithmetic("it takes the right elements, scales and routing weights");
  }

 private:
  using Shares = std::map<std::int64_t, std::vector<Product>>;

  bool is_routed_to(std::int64_t expert) const { return std::ranges::count(layer_.ids.row(token_), expert) != 0; }
  NodeId any_product(const Shares& shares) const {
    return shares.empty() ? formula_.last_addition() : shares.begin()->second.front().term->product;
  }

  /// A branch on the data can hide single terms, and zeros may be skipped. No value confirms a flaw in two stages.
  static std::optional<Flaw> if_sure(std::optional<Flaw> flaw) {
    if (flaw && flaw->needs_confirming && flaw->operand != "sum")
      throw Undecided("some of its terms could not be followed");
    return flaw;
  }

  std::int64_t index_in_h(std::int64_t row) const {
    return rules_.gate_up == reference::GateUp::halves ? row % static_cast<std::int64_t>(layer_.inter) : row / 2;
  }
  std::int64_t row_in_w13(std::int64_t index, bool is_gate) const {
    if (rules_.gate_up == reference::GateUp::interleaved) return 2 * index + (is_gate ? 0 : 1);
    return index + (is_gate ? 0 : static_cast<std::int64_t>(layer_.inter));
  }

  /// Gives an element of h its token, expert and index. `partner` is the element of w2 that it meets.
  void name_h(Leaf& leaf, const std::optional<Leaf>& partner) {
    if (leaf.tensor != Tensor::h) throw Undecided("its activation could not be followed");
    const auto [entry, added] = named_.try_emplace(leaf.col);
    if (added && !first_stage_flaw_) entry->second = examine(formula_.activation(leaf), partner);
    static_cast<Element&>(leaf) = entry->second;
  }

  using Halves = std::array<std::vector<Product>, 2>;

  /// Nothing says which element of h a kernel meant to make, so the codes and the scales of both halves vote, and the
  /// partner breaks a tie.
  Element elect(const Halves& halves, const std::optional<Leaf>& partner) const {
    std::map<std::pair<std::int64_t, std::int64_t>, int> votes{{{std::max(layer_.ids(token_, 0), 0), 0}, 0}};
    if (partner && partner->place == Element::Place::inside) votes[{partner->expert, partner->col}] += 3;
    for (const std::vector<Product>& half : halves) {
      for (const std::optional<Element>& row : {usual_row(half, &Product::right), row_of_scales(half)}) {
        if (row) votes[{row->expert, index_in_h(row->row)}] += 2;
      }
    }
    const auto [expert, index] =
        std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; })->first;
    const std::optional<Element> x = usual_row(halves[0], &Product::left);
    return {Tensor::h, Element::Place::inside, expert, x ? x->row : token_, index};
  }

  Element examine(const Formula::Activation& activation, const std::optional<Leaf>& partner) {
    const Halves halves{products_of(formula_, *activation.sums[0]), products_of(formula_, *activation.sums[1])};
    const Element h = elect(halves, partner);
    const auto has_row = [&](std::size_t half, bool of_gate) {
      const std::optional<Element> row = usual_row(halves[half], &Product::right);
      return row && row->row == row_in_w13(h.col, of_gate);
    };
    const std::size_t gate = activation.gate.value_or(has_row(1, true) || has_row(0, false) ? 1 : 0);
    for (std::size_t half = 0; half < halves.size() && !first_stage_flaw_; ++half) {
      const DotProduct wanted{{.tensor = Tensor::a, .row = h.row},
                              {.tensor = Tensor::b, .expert = h.expert, .row = row_in_w13(h.col, half == gate)},
                              static_cast<std::int64_t>(layer_.hidden()),
                              false,
                              rules_.x.format->scaled};
      first_stage_flaw_ = if_sure(
          find_flaw(halves[half], wanted, subject_, names_, [&](std::int64_t k) { return layer_.x(h.row, k) == 0; }));
      if (!first_stage_flaw_) continue;
      std::string& sentence = first_stage_flaw_->sentence;
      sentence = fmt::format("needs {}, whose {} {}", names_.of(Leaf{h}), half == gate ? "gate" : "up", sentence);
      if (has_row(gate, false) && has_row(1 - gate, true)) {
        sentence += " Gate and up are swapped.";
        first_stage_flaw_->routes.push_back({"the gate", halves[gate].front().term->product, activation.node});
      }
    }
    return h;
  }

  /// The row that all the scales belong to, if they agree.
  static std::optional<Element> row_of_scales(const std::vector<Product>& products) {
    std::optional<Element> row;
    for (const Product& product : products) {
      for (Leaf scale : product.is_whole() ? product.tags_of(Tensor::b_scale) : Leaves()) {
        std::tie(scale.tensor, scale.col) = std::pair(Tensor::b, 0);
        if (scale.place != Element::Place::inside || (row && *row != scale)) return std::nullopt;
        row = scale;
      }
    }
    return row;
  }

  DotProduct second_product(std::int64_t token, std::int64_t expert, std::int64_t col) const {
    return {{Tensor::h, Element::Place::inside, expert, token},
            {Tensor::w2, Element::Place::inside, expert, col},
            static_cast<std::int64_t>(layer_.inter),
            false,
            rules_.h.format->scaled};
  }

  std::optional<Flaw> misplaced_sum(const Shares& shares) const {
    if (shares.empty()) return std::nullopt;
    const auto& [expert, share] = *shares.begin();
    const std::optional<Element> h = usual_row(share, &Product::left);
    const std::optional<Element> w2 = usual_row(share, &Product::right);
    if (!h || !w2) return std::nullopt;
    const Product& some = *std::ranges::find_if(share, &Product::is_whole);
    // A wrong load of x leaves the token its own routing weight.
    const Leaves weights = some.tags_of(Tensor::routing_weight);
    const bool is_another_tokens = h->row != token_ && !weights.empty() && weights[0].row == h->row;
    if ((w2->row == col_ && !is_another_tokens) ||
        find_flaw(share, second_product(h->row, expert, w2->row), subject_, names_) ||
        subject_.clears_store({static_cast<std::size_t>(h->row), static_cast<std::size_t>(w2->row)}))
      return std::nullopt;
    Flaw flaw{"c", fmt::format("the sum for y[{}, {}]", token_, col_),
              fmt::format("a sum for y[{}, {}]", h->row, w2->row)};
    flaw.sentence = fmt::format(
        "holds {}: it is moved to the wrong place, or whole rows are loaded from the wrong one.", flaw.actual);
    flaw.routes = {{"the sum", some.term->product}};
    if (w2->row != col_) flaw.routes.push_back({names_.of_row(*w2), some.right->node, some.term->product});
    if (is_another_tokens && some.term->left->own) flaw.routes.push_back(route_into(some, &Product::left));
    flaw.is_ambiguous = true;
    return flaw;
  }

  /// The first leaf of one of the sums behind an element of h.
  Route route_into(const Product& product, std::optional<Leaf> Product::* side) const {
    const Leaf& h = *product.term->left->own;
    for (const Product& first : products_of(formula_, *formula_.activation(h).sums[0])) {
      if (first.is_whole()) return {names_.of(*(first.*side)), (first.*side)->node};
    }
    return {"h", h.node};
  }

  /// An element of h is known only by the rows of w13 that made it, so wrong rows there look like a wrong load of h.
  /// They are to blame if one element was made twice, and otherwise both ways are given.
  void consider_rows_of_w13(const std::vector<Product>& share, Flaw& flaw) const {
    const auto is_made = [](const Product& each) { return each.is_whole() && each.term->left->own; };
    const auto wrong = std::ranges::find_if(
        share, [&](const Product& each) { return is_made(each) && each.left->col != each.right->col; });
    if (wrong == share.end()) return;
    const Element& made = *wrong->left;
    const bool is_made_twice = std::ranges::any_of(share, [&](const Product& each) {
      return is_made(each) && *each.left == made && each.term->left->own->col != wrong->term->left->own->col;
    });
    Route rows = route_into(*wrong, &Product::right);
    rows.to = wrong->term->product;
    if (!is_made_twice) return flaw.routes.push_back(rows);
    Element needed = made;
    needed.col = wrong->right->col;
    flaw = {"b", "the rows of w13 for " + names_.of(Leaf{needed}), "those for " + names_.of(Leaf{made})};
    flaw.sentence = fmt::format("needs {}, but used {}.", flaw.expected, flaw.actual);
    flaw.routes = {rows};
  }

  std::optional<Flaw> flaw_of_share(std::int64_t expert, const std::vector<Product>& share) const {
    const auto some =
        std::ranges::find_if(share, [](const Product& each) { return each.is_whole() && each.term->left->own; });
    if (some == share.end()) throw Undecided("some of its terms could not be followed");
    if (some->left->row != token_) {
      Flaw flaw{"a", fmt::format("token {}", token_), fmt::format("token {}", some->left->row)};
      flaw.sentence = fmt::format("holds what expert {} made of {}; it needs {}.", expert, flaw.actual, flaw.expected);
      flaw.routes = {route_into(*some, &Product::left)};
      return flaw;
    }
    if (!is_routed_to(some->left->expert)) {
      Flaw flaw{"b", "an expert that the token is routed to", fmt::format("expert {}", some->left->expert)};
      flaw.sentence = fmt::format("used w13 of {}, to which token {} is not routed.", flaw.actual, token_);
      flaw.routes = {route_into(*some, &Product::right)};
      return flaw;
    }
    if (auto flaw = if_sure(find_flaw(share, second_product(token_, expert, col_), subject_, names_))) {
      if (flaw->operand == "a" || flaw->operand == "pairing") consider_rows_of_w13(share, *flaw);
      flaw->sentence = fmt::format("in expert {} {}", expert, flaw->sentence);
      return flaw;
    }
    if (rules_.weighted != reference::Weighted::output) return std::nullopt;
    const auto ids = layer_.ids.row(token_);
    const Leaf needed{
        {.tensor = Tensor::routing_weight, .row = token_, .col = std::ranges::find(ids, expert) - ids.begin()}};
    const Leaves used = some->tags_of(Tensor::routing_weight);
    if (std::ranges::count(used, needed) != 0 || (used.empty() && layer_.weights(token_, needed.col) == 1))
      return std::nullopt;
    Flaw flaw{"sum", names_.of(needed), used.empty() ? "no routing weight" : names_.of(used[0])};
    flaw.sentence =
        fmt::format("multiplied the output of expert {} by {}; it needs {}.", expert, flaw.actual, flaw.expected);
    if (!used.empty()) flaw.routes.push_back({"the weight", used[0].node});
    flaw.routes.push_back({"the output", some->term->product});
    return flaw;
  }

  const Subject& subject_;
  const reference::MoeLayer& layer_;
  const reference::MoeRules& rules_;
  const Formula& formula_;
  Names names_;
  std::int64_t token_;
  std::int64_t col_;
  std::map<std::int64_t, Element> named_;
  std::optional<Flaw> first_stage_flaw_;
};

}  // namespace

Trace trace_moe(const Subject& subject, const reference::MoeLayer& layer, const reference::MoeRules& rules) {
  return report(subject, fmt::format("y[{}, {}]", subject.output.row, subject.output.col),
                [&](const Formula& formula) { return MoeTracer(subject, layer, rules, formula).flaw(); });
}

}  // namespace mxv::operations::trace
