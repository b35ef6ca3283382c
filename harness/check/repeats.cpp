#include "check/repeats.hpp"

#include <fmt/core.h>

namespace mxv::check {
namespace {

using fixtures::Problem;
using ProblemPtr = std::shared_ptr<const Problem>;
using enum protocol::Reuse;

/// A finite value, unlike the default poison in every nibble.
constexpr std::uint16_t kOtherPoison = 0x4B5A;

constexpr Reuses kOnlyScalesRewritten{.a = keep, .a_scale = rewrite, .b = keep, .b_scale = rewrite, .output = rewrite};
constexpr Reuses kAllRewritten{rewrite, rewrite, rewrite, rewrite, rewrite};

ProblemPtr shared(Problem problem) { return std::make_shared<const Problem>(std::move(problem)); }

ProblemPtr with_other_data(const Problem& problem) {
  fixtures::Recipe recipe = problem.recipe;
  recipe.seed = ~recipe.seed;
  return shared(fixtures::generate(recipe));
}

/// Halves B, block by block, or doubles it. A block near either end of the range stays as it is.
ProblemPtr with_other_scales(const Problem& problem) {
  reference::Quantized b = problem.b_q;
  std::size_t index = 0;
  for (std::uint8_t& scale : b.scale.flat()) {
    const bool grows = index++ % 3 == 0;
    if (scale > 8 && scale < 240) scale += grows ? 1 : -1;
  }
  return shared(fixtures::make_problem(problem.recipe, problem.a, std::move(b)));
}

std::vector<Repeat> padding_repeats(Entry entry, const ProblemPtr& first) {
  std::vector<Repeat> repeats;
  if (!has_scale_padding(entry, *first)) return repeats;
  for (const std::uint8_t byte : {0x00, 0x7F, 0xFF}) {
    if (byte == first->recipe.pad_byte) continue;
    repeats.push_back({.change = fmt::format("with {:#04x} in the scale padding", byte),
                       .problem = first,
                       .pad_byte = byte,
                       .reuses = kOnlyScalesRewritten,
                       .kind = FindingKind::uninitialized});
  }
  return repeats;
}

std::vector<Repeat> stale_state_repeats(Entry entry, const ProblemPtr& first) {
  const ProblemPtr other = with_other_data(*first);
  std::vector<Repeat> repeats{{.change = kWithNewData, .problem = other, .reuses = kAllRewritten}};
  if (entry != Entry::quant) {
    repeats.push_back({.change = "with only B's scales changed, in place",
                       .problem = with_other_scales(*other),
                       .reuses = kOnlyScalesRewritten});
  }
  return repeats;
}

std::vector<Repeat> replaced_scales_repeats(Entry entry, const ProblemPtr& first) {
  if (entry == Entry::quant) return {};
  const ProblemPtr new_a = shared(fixtures::make_problem(first->recipe, with_other_data(*first)->a, first->b_q));
  return {{.change = "with a new A in a new buffer, and the same B",
           .problem = new_a,
           .reuses = {.a = fresh, .a_scale = fresh, .b = keep, .b_scale = rewrite, .output = rewrite}},
          {.change = "with only B's scales changed, in a new buffer",
           .problem = with_other_scales(*new_a),
           .reuses = {.a = keep, .a_scale = keep, .b = keep, .b_scale = fresh, .output = rewrite}}};
}

}  // namespace

std::vector<Repeat> repeats_of(Property property, Entry entry, const ProblemPtr& first) {
  switch (property) {
    case Property::padding:
      return padding_repeats(entry, first);
    case Property::poison:
      return {{.change = "with other bytes in the output buffer",
               .problem = first,
               .poison = kOtherPoison,
               .reuses = kOnlyScalesRewritten,
               .kind = FindingKind::uninitialized}};
    case Property::stale_state:
      return stale_state_repeats(entry, first);
    case Property::replaced_scales:
      return replaced_scales_repeats(entry, first);
    case Property::agreement:
      break;
  }
  return {};
}

Repeat plain_repeat(const ProblemPtr& first) {
  return {.change = "when called again with the same inputs", .problem = first, .reuses = kOnlyScalesRewritten};
}

}  // namespace mxv::check
