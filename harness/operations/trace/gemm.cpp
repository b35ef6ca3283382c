#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "operations/trace/report.hpp"

namespace mxv::operations::trace {
namespace {

using reference::QuantizedView;

class GemmTracer {
 public:
  GemmTracer(const Subject& subject, const GemmModel& model, const Formula& formula)
      : subject_(subject), model_(model), formula_(formula), names_(subject, false) {
    if (formula.sum() == nullptr) throw Undecided("no product of A and B reaches it");
    products_ = products_of(formula, *formula.sum());
    const auto batch = static_cast<std::int64_t>(subject.output.expert);
    wanted_ = {{.tensor = Tensor::a, .expert = batch, .row = static_cast<std::int64_t>(subject.output.row)},
               {.tensor = Tensor::b, .expert = batch, .row = static_cast<std::int64_t>(subject.output.col)},
               static_cast<std::int64_t>(model.a.k()),
               model.a.format->scaled && !model.quantizes_a,
               model.a.format->scaled && model.quantizes_a};
    for (std::int64_t k = 0; k < wanted_.k; ++k) add(exact_, term_at(k));
    if (!model.bias.empty()) add(exact_, model.bias[subject.output.col]);
  }

  Flaw flaw() const {
    std::optional<Flaw> flaw = misplaced_sum();
    if (!flaw) flaw = find_flaw(products_, wanted_, subject_, names_, [&](std::int64_t k) { return term_at(k) == 0; });
    if (!flaw) flaw = wrong_bias();
    if (flaw && flaw->needs_confirming && !explains_output())
      throw Undecided("the terms that could be followed do not add up to it");
    if (!flaw) flaw = wrong_value(&Term::left);
    if (!flaw) flaw = wrong_value(&Term::right);
    return flaw ? *flaw : spoilt_sum();
  }

 private:
  struct Total {
    double sum = 0;
    double magnitude = 0;
  };

  static void add(Total& total, double term) { total = {total.sum + term, total.magnitude + std::abs(term)}; }
  double float_error(const Total& total) const { return static_cast<double>(wanted_.k) * 0x1p-23 * total.magnitude; }

  const QuantizedView& matrix_of(const Element& element) const {
    return element.tensor == Tensor::a || element.tensor == Tensor::a_scale ? model_.a : model_.b;
  }
  std::size_t row_of(const Element& element) const {
    return element.expert * (matrix_of(element).rows() / model_.batch) + element.row;
  }
  double term_at(std::int64_t k) const {
    return model_.a.value(row_of(wanted_.left), k) * model_.b.value(row_of(wanted_.right), k);
  }

  /// What the leaf brings to its term. A's values come with their scale, where the kernel quantises them.
  double value_of(const Leaf& leaf) const {
    if (leaf.place != Element::Place::inside || leaf.tensor == Tensor::junk) return NAN;
    if (leaf.tensor == Tensor::bias) return model_.bias[leaf.col];
    const QuantizedView& matrix = matrix_of(leaf);
    if (leaf.tensor == Tensor::a_scale || leaf.tensor == Tensor::b_scale)
      return reference::decode_e8m0(matrix.scale_at(row_of(leaf), leaf.col));
    if (leaf.tensor == Tensor::a && model_.quantizes_a) return matrix.value(row_of(leaf), leaf.col);
    return decode(*matrix.format, matrix.code(row_of(leaf), leaf.col));
  }

  /// Whether the terms that were found give the wrong output, and could not give the right one.
  bool explains_output() const {
    Total total;
    for (const Product& product : products_) {
      if (!product.is_whole() && product.tags_of(Tensor::bias).empty()) continue;
      double term = product.count * (product.is_whole() ? value_of(*product.left) * value_of(*product.right) : 1);
      for (const Leaf& tag : product.tags) term *= value_of(tag);
      add(total, term);
    }
    constexpr double kRounding = 0x1p-8;
    const double error = kRounding * std::abs(total.sum) + float_error(total);
    return std::abs(total.sum - model_.actual) <= error && std::abs(total.sum - exact_.sum) > float_error(exact_);
  }

  std::string output_name(const Element& left, const Element& right) const {
    return model_.batch == 1 ? fmt::format("C[{}, {}]", left.row, right.row)
                             : fmt::format("C[{}, {}, {}]", left.expert, left.row, right.row);
  }

  /// A wrong store and wrong loads of a whole row look alike, unless the sum is in its own place too.
  std::optional<Flaw> misplaced_sum() const {
    const std::optional<Element> left = usual_row(products_, &Product::left);
    const std::optional<Element> right = usual_row(products_, &Product::right);
    if (!left || (left == wanted_.left && right == wanted_.right) || !right || left->expert != right->expert)
      return std::nullopt;
    DotProduct other = wanted_;
    std::tie(other.left, other.right) = std::pair(*left, *right);
    if (find_flaw(products_, other, subject_, names_)) return std::nullopt;
    const reference::Position home{static_cast<std::size_t>(left->row), static_cast<std::size_t>(right->row),
                                   static_cast<std::size_t>(left->expert)};
    if (subject_.clears_store(home)) return std::nullopt;

    Flaw flaw{"c", "the sum for " + output_name(wanted_.left, wanted_.right),
              "the sum for " + output_name(*left, *right)};
    flaw.sentence = fmt::format(
        "holds {}: it is stored in the wrong place, or whole rows are loaded from the wrong one.", flaw.actual);
    flaw.is_ambiguous = true;
    const Product& some = *std::ranges::find_if(products_, &Product::is_whole);
    flaw.routes = {{"the sum", some.term->product}};
    if (left != wanted_.left) flaw.routes.push_back({names_.of_row(*left), some.left->node, some.term->product});
    if (right != wanted_.right) flaw.routes.push_back({names_.of_row(*right), some.right->node, some.term->product});
    return flaw;
  }

  std::optional<Flaw> wrong_bias() const {
    if (model_.bias.empty()) return std::nullopt;
    const Leaf needed{{.tensor = Tensor::bias, .col = wanted_.right.row}};
    std::uint32_t count = 0;
    NodeId node = formula_.last_addition();
    for (const Product& product : products_) {
      for (const Leaf& bias : product.tags_of(Tensor::bias)) {
        if (bias != needed) {
          return Flaw{"sum",
                      names_.of(needed),
                      names_.of(bias),
                      fmt::format("added {}; it needs {}.", names_.of(bias), names_.of(needed)),
                      {{"", bias.node}}};
        }
        count += product.count;
        node = bias.node;
      }
    }
    if (count == 1 || model_.bias[needed.col] == 0) return std::nullopt;
    const std::string actual = fmt::format("{} {} times", names_.of(needed), count);
    return Flaw{"sum",        names_.of(needed) + " once",
                actual,       fmt::format("added {}; it needs it once.", actual),
                {{"", node}}, true};
  }

  /// The right element may be decoded or quantised wrongly. Scales can be applied at any point, so only what is not a
  /// power of two away counts, except in a matrix instruction that has been given all the scales.
  std::optional<Flaw> wrong_value(const Factor* Term::* side) const {
    const bool of_a = side == &Term::left;
    for (const Product& product : products_) {
      if (!product.is_whole()) continue;
      const Slice::Node& node = subject_.slice.nodes[(product.term->*side)->node];
      const Leaf& leaf = of_a ? *product.left : *product.right;
      if (!node.value || node.kind == Slice::Kind::add || std::isnan(term_at(leaf.col))) continue;
      const double needed = matrix_of(leaf).value(row_of(leaf), leaf.col);
      const bool is_final = subject_.slice.sites[node.site].step == Slice::Step::dot && product.term->others.empty();
      const double ratio = *node.value / needed;
      const bool off_by_a_scale = ratio > 0 && std::isfinite(ratio) && ratio == std::exp2(std::ilogb(ratio));
      if (*node.value == static_cast<float>(needed) || (off_by_a_scale && !(is_final && is_product_wrong(product))))
        continue;

      const Leaves scales = product.tags_of(scales_of(leaf.tensor));
      const bool blames_scale = off_by_a_scale && !scales.empty();
      Flaw flaw{std::string(of_a ? "a" : "b") + (blames_scale ? "_scale" : ""),
                fmt::format("{}", static_cast<float>(needed)), fmt::format("{}", *node.value)};
      flaw.sentence =
          fmt::format("takes the right elements, but {} is {} where it is multiplied; with its scale it is {}.",
                      names_.of(leaf), flaw.actual, flaw.expected);
      flaw.routes = {{"", blames_scale ? scales[0].node : leaf.node, product.term->product}};
      return flaw;
    }
    return std::nullopt;
  }

  /// Also false if a constant factor makes up for it later.
  bool is_product_wrong(const Product& product) const {
    const auto value = [&](const Factor* factor) {
      return double{subject_.slice.nodes[factor->node].value.value_or(NAN)};
    };
    const std::optional<float> sum = subject_.slice.nodes[formula_.last_addition()].value;
    return value(product.term->left) * value(product.term->right) != term_at(product.left->col) && sum &&
           std::abs(*sum - model_.actual) <= 0x1p-7 * std::abs(*sum);
  }

  Flaw spoilt_sum() const {
    const auto expected = fmt::format("{}", static_cast<float>(exact_.sum));
    const auto actual = fmt::format("{}", model_.actual);
    if (const NodeId part = formula_.narrowed_part(); part != kNoNode) {
      return {"sum",
              expected,
              actual,
              "adds the right terms, but a part of the sum is rounded to 16 bits on the way.",
              {{"", part}}};
    }
    const NodeId last = formula_.last_addition();
    const std::optional<float> sum = last == kNoNode ? std::nullopt : subject_.slice.nodes[last].value;
    if (!sum || !(std::abs(*sum - exact_.sum) <= std::min(float_error(exact_), 0x1p-12 * std::abs(exact_.sum))))
      throw WrongArithmetic("it takes the right elements and scales, each once");
    return {"c",
            expected,
            actual,
            fmt::format("has the right sum, {}, but it is stored as {}.", *sum, actual),
            {{"", last}}};
  }

  const Subject& subject_;
  const GemmModel& model_;
  const Formula& formula_;
  Names names_;
  std::vector<Product> products_;
  DotProduct wanted_;
  Total exact_;
};

}  // namespace

Trace trace_gemm(const Subject& subject, const GemmModel& model) {
  const auto [row, col, batch] = subject.output;
  return report(subject,
                model.batch == 1 ? fmt::format("C[{}, {}]", row, col) : fmt::format("C[{}, {}, {}]", batch, row, col),
                [&](const Formula& formula) { return GemmTracer(subject, model, formula).flaw(); });
}

}  // namespace mxv::operations::trace
