#include <fmt/core.h>

#include <algorithm>

#include "operations/trace/report.hpp"

namespace mxv::operations::trace {
namespace {

Flaw find_quant_flaw(const Subject& subject, const Formula& formula, bool of_scale) {
  const Names names(subject, false, "x");
  const Factor* result = formula.factor();
  if (result == nullptr) throw Undecided("no element of x could be followed to it");
  if (!result->tags.empty()) {
    const std::string junk = names.of(result->tags[0]);
    return {"a", "elements of x", junk, fmt::format("is made from {}.", junk), {{"", result->tags[0].node}}};
  }
  const auto col = static_cast<std::int64_t>(subject.output.col);
  const Leaf needed{{.tensor = Tensor::a,
                     .row = static_cast<std::int64_t>(subject.output.row),
                     .col = of_scale ? col * kBlock : col}};
  const Leaves block = block_of(needed);
  const Leaves all = elements_of(*result);
  if (all.empty()) throw Undecided("no element of x could be followed to it");

  if (of_scale ? all != block && all == block_of(all[0]) : result->own && *result->own != needed) {
    const Leaf& source = of_scale ? all[0] : *result->own;
    Flaw flaw{"a", of_scale ? names.of(block) : names.of(needed), of_scale ? names.of(all) : names.of(source)};
    // If the load were right, the result would be missing from its own place.
    const auto clears_store = [&](const Leaf& leaf) {
      return subject.clears_store(
          {static_cast<std::size_t>(leaf.row), static_cast<std::size_t>(leaf.col / (of_scale ? kBlock : 1))});
    };
    flaw.is_ambiguous =
        source.place == Element::Place::inside && all == block_of(source) && !std::ranges::all_of(all, clears_store);
    if (flaw.is_ambiguous) flaw.operand = "c";
    flaw.sentence =
        fmt::format("is made from {}; it needs {}.{}", flaw.actual, flaw.expected,
                    flaw.is_ambiguous ? " It is stored in the wrong place, or loaded from the wrong one." : "");
    flaw.routes = {{"", source.node}};
    return flaw;
  }
  if (all == block) throw WrongArithmetic("it is made from the right elements");
  if (!of_scale && (!result->own || all.size() == 1)) throw Undecided("its element could not be told from its scale");

  Flaw flaw{"a_scale", "the largest of " + names.of(block), "the largest of " + names.of(all)};
  flaw.sentence =
      fmt::format("is {} {}; it needs {}.", of_scale ? "taken from" : "scaled by", flaw.actual, flaw.expected);
  flaw.routes = routes_of_pool(all, block);
  return flaw;
}

}  // namespace

Trace trace_quant(const Subject& subject, bool of_scale) {
  const auto [row, col, unused] = subject.output;
  return report(subject, fmt::format("{}[{}, {}]", of_scale ? "scale" : "code", row, col),
                [&](const Formula& formula) { return find_quant_flaw(subject, formula, of_scale); });
}

}  // namespace mxv::operations::trace
