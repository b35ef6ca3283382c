#include "check/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "hip/extension.h"
#include "reference/judge.hpp"
#include "support/terminal.hpp"

namespace mxv::check {
namespace {

using diagnose::Cell;
using diagnose::ErrorMap;
using reference::Bf16;
using reference::kBlockSize;

constexpr std::size_t kMostListed = 4;

/// What is known of one element of the result.
struct Element {
  Cell cell = Cell::right;
  std::uint8_t state = 0;
  bool holds_poison = false;
};

/// A result, whether C or a quantised matrix, as elements to look at one by one.
struct Elements {
  std::size_t rows = 0;
  std::size_t cols = 0;
  const char* noun = "";
  std::function<Element(std::size_t row, std::size_t col)> at;
  /// "C[0, 3] is 1.5, expected 2".
  std::function<std::string(std::size_t row, std::size_t col)> describe;
};

ErrorMap only(const ErrorMap& map, bool unwritten) {
  ErrorMap part = map;
  std::ranges::replace_if(part.flat(), [&](Cell cell) { return (cell == Cell::unwritten) != unwritten; }, Cell::right);
  return part;
}

/// A coarse name for the look of the damage, so that two faults in one kernel are not taken for one.
std::string look_of(const ErrorMap& map) {
  if (std::ranges::find(map.flat(), Cell::nonfinite) != map.flat().end()) return std::string(kNonfiniteDamage);
  std::size_t top = map.rows(), bottom = 0, left = map.cols(), right = 0, count = 0;
  for (std::size_t row = 0; row < map.rows(); ++row) {
    for (std::size_t col = 0; col < map.cols(); ++col) {
      if (map(row, col) == Cell::right) continue;
      top = std::min(top, row);
      bottom = row + 1;
      left = std::min(left, col);
      right = std::max(right, col + 1);
      ++count;
    }
  }
  constexpr std::size_t kTile = 16;
  if (count < kTile / 2 || 2 * count < (bottom - top) * (right - left)) return "";
  return std::string(bottom - top < map.rows() ? "some rows " : "") +
         (right - left + kTile <= map.cols() ? "some columns" : "");
}

std::string first_wrong(const ErrorMap& map, const Elements& elements) {
  std::string text;
  std::size_t listed = 0;
  for (std::size_t i = 0; i < map.size() && listed < kMostListed; ++i) {
    if (map.data()[i] == Cell::right) continue;
    text += "\n  " + elements.describe(i / map.cols(), i % map.cols());
    ++listed;
  }
  return text;
}

/// Fills in the error map and the findings, for a result in which something is amiss.
void examine(const Elements& elements, bool was_watched, bool sampled, Comparison& comparison) {
  ErrorMap map(elements.rows, elements.cols, Cell::right);
  std::size_t unspecified = 0;
  std::size_t unwritten = 0;
  for (std::size_t row = 0; row < map.rows(); ++row) {
    for (std::size_t col = 0; col < map.cols(); ++col) {
      const Element element = elements.at(row, col);
      const bool is_unwritten = was_watched ? (element.state & MXV_BYTE_UNWRITTEN) != 0 : element.holds_poison;
      unwritten += is_unwritten;
      if (sampled && (is_unwritten || (element.state & MXV_BYTE_UNDEFINED) != 0)) {
        --comparison.judged;
      } else if (is_unwritten) {
        map(row, col) = Cell::unwritten;
      } else if (element.cell != Cell::right && element.state == MXV_BYTE_UNSPECIFIED) {
        ++unspecified;
      } else {
        map(row, col) = element.cell;
      }
    }
  }
  comparison.judged_exactly = std::min(comparison.judged_exactly, comparison.judged);
  comparison.wrote_anything = unwritten < map.size();

  const auto share = [&](std::size_t count) {
    return fmt::format("{} of {} {}", with_commas(count), with_commas(map.size()), elements.noun);
  };
  if (const ErrorMap part = only(map, true); const std::size_t count = diagnose::count_wrong(part)) {
    comparison.findings.push_back(
        {FindingKind::unwritten_output, Severity::error,
         fmt::format("{} were never written, {}", share(count), diagnose::describe_damage(part))});
  }
  if (const ErrorMap part = only(map, false); const std::size_t count = diagnose::count_wrong(part)) {
    comparison.findings.push_back(
        {FindingKind::mismatch, Severity::error,
         fmt::format("{} are wrong, {}{}", share(count), diagnose::describe_damage(part), first_wrong(part, elements)),
         look_of(part)});
  }
  if (!comparison.findings.empty()) comparison.errors = std::move(map);
  if (unspecified > 0) {
    comparison.findings.push_back(
        {FindingKind::unspecified, Severity::warning,
         share(unspecified) + " differ from the model, but rest on hardware behaviour that no source settles",
         "difference"});
  }
}

std::string describe_output(std::size_t row, std::size_t col, Bf16 actual, const reference::Allowed& allowed) {
  const auto text = [](Bf16 value) { return fmt::format("{} ({:#06x})", reference::to_float(value), value.bits); };
  const bool is_range = allowed.demand != reference::Demand::nan && allowed.lowest != allowed.highest;
  return fmt::format("C[{}, {}] is {}, expected {}", row, col, text(actual),
                     is_range ? text(allowed.lowest) + " to " + text(allowed.highest) : text(allowed.nearest));
}

Comparison compare_product(const Call& call, const Expectation& expected, const CallResult& result, bool sampled) {
  const Output& output = result.outputs.at(0);
  const reference::MatrixView<Bf16> c = as_bf16(output);
  const reference::Judgement judgement = reference::judge(expected.product, c, 0);
  Comparison comparison{.judged = judgement.outputs - judgement.excused,
                        .judged_exactly = judgement.exact,
                        .leaderboard_accepts = judgement.leaderboard_accepts()};
  // Where NaN is an allowed answer, the judge takes the poison for one.
  const bool hides_poison = !result.was_watched && std::ranges::count(c.flat(), Bf16{kDefaultPoison}) > 0;
  if (judgement.passed() && output.states.empty() && !hides_poison) return comparison;

  const auto at = [&](std::size_t row, std::size_t col) {
    const Bf16 value = c(row, col);
    const bool is_right = expected.product.allowed(row, col).accepts(value);
    const std::size_t byte = (row * c.cols() + col) * sizeof(Bf16);
    return Element{is_right ? Cell::right : diagnose::wrong_cell(value),
                   static_cast<std::uint8_t>(output.states.empty() ? 0 : output.states[byte] | output.states[byte + 1]),
                   value.bits == call.poison && (!is_right || reference::is_nan(value))};
  };
  const auto describe = [&](std::size_t row, std::size_t col) {
    return describe_output(row, col, c(row, col), expected.product.allowed(row, col));
  };
  examine({c.rows(), c.cols(), "outputs", at, describe}, result.was_watched, sampled, comparison);
  for (Finding& finding : comparison.findings) {
    if (finding.kind != FindingKind::mismatch || sampled) continue;
    finding.message += fmt::format("\nThe leaderboard's tolerance (rtol = atol = 0.01) would have {} this output.",
                                   comparison.leaderboard_accepts ? "accepted" : "rejected");
  }
  return comparison;
}

/// Clears the sign of each zero in a byte of two codes.
std::uint8_t without_negative_zeros(std::uint8_t byte) {
  return ((byte & 0x07) != 0 ? byte & 0x0F : 0) | ((byte & 0x70) != 0 ? byte & 0xF0 : 0);
}

bool same_codes(std::span<const std::uint8_t> left, std::span<const std::uint8_t> right) {
  std::uint8_t difference = 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    difference |= without_negative_zeros(left[i]) ^ without_negative_zeros(right[i]);
  }
  return difference == 0;
}

/// The quantiser's two outputs, beside the model's.
class QuantizedResult {
 public:
  QuantizedResult(const Call& call, const CallResult& result)
      : problem_(*call.problem),
        poison_(call.poison),
        codes_(result.outputs.at(0)),
        map_(fixtures::a_scale_map(problem_.recipe)),
        scales_(map_.inverse(result.outputs.at(1).bytes.flat())) {
    const auto& states = result.outputs.at(1).states;
    scale_states_ =
        states.empty() ? reference::Matrix<std::uint8_t>(scales_.rows(), scales_.cols()) : map_.inverse(states);
  }

  bool is_plainly_right() const {
    return codes_.states.empty() && std::ranges::all_of(scale_states_.flat(), std::logical_not<>()) &&
           scales_ == problem_.a_q.scale && same_codes(codes_.bytes.flat(), problem_.a_q.data.flat());
  }

  Element at(std::size_t row, std::size_t col) const {
    const std::size_t block = col / kBlockSize;
    const std::uint8_t code_state = codes_.states.empty() ? 0 : codes_.states[row * codes_.bytes.cols() + col / 2];
    Element element{.state = static_cast<std::uint8_t>(code_state | scale_states_(row, block))};
    const bool scale_differs = scales_(row, block) != problem_.a_q.scale(row, block);
    const bool code_differs =
        without_negative_zeros(code(row, col)) != without_negative_zeros(problem_.a_q.view().code(row, col));
    if ((!scale_differs && !code_differs) || !is_finite_block(row, block)) return element;
    element.cell = Cell::wrong;
    // Codes that rest on unspecified behaviour do not excuse their scale.
    if (scale_differs && scale_states_(row, block) == 0) element.state &= ~MXV_BYTE_UNSPECIFIED;
    element.holds_poison =
        scale_differs ? scales_(row, block) == poison_at(map_.offset_of({row, block})) : block_holds_poison(row, block);
    return element;
  }

  std::string describe(std::size_t row, std::size_t col) const {
    const std::size_t block = col / kBlockSize;
    return fmt::format("x[{}, {}] = {} got code {:#x} and scale byte {}, expected code {:#x} and scale byte {}", row,
                       col, reference::to_float(problem_.a(row, col)), code(row, col), scales_(row, block),
                       problem_.a_q.view().code(row, col), problem_.a_q.scale(row, block));
  }

 private:
  std::uint8_t code(std::size_t row, std::size_t col) const {
    return reference::code_at(codes_.bytes.row(row).data(), col);
  }
  std::uint8_t poison_at(std::size_t offset) const { return poison_ >> (offset % 2 * 8); }

  /// Quantisers disagree on a block that holds NaN or Inf, so any answer passes there.
  bool is_finite_block(std::size_t row, std::size_t block) const {
    return std::ranges::all_of(problem_.a.row(row).subspan(block * kBlockSize, kBlockSize), reference::is_finite);
  }

  bool block_holds_poison(std::size_t row, std::size_t block) const {
    for (std::size_t i = 0; i < reference::kBlockBytes; ++i) {
      if (codes_.bytes(row, block * reference::kBlockBytes + i) != poison_at(i)) return false;
    }
    return true;
  }

  const fixtures::Problem& problem_;
  std::uint16_t poison_;
  const Output& codes_;
  reference::LayoutMap map_;
  reference::Matrix<std::uint8_t> scales_;
  reference::Matrix<std::uint8_t> scale_states_;
};

Comparison compare_quantized(const Call& call, const CallResult& result, bool sampled) {
  const QuantizedResult quantized(call, result);
  const auto& x = call.problem->a;
  Comparison comparison{.judged = x.size(), .judged_exactly = x.size()};
  if (quantized.is_plainly_right()) return comparison;
  examine({x.rows(), x.cols(), "quantised elements", std::bind_front(&QuantizedResult::at, &quantized),
           std::bind_front(&QuantizedResult::describe, &quantized)},
          result.was_watched, sampled, comparison);
  return comparison;
}

}  // namespace

Expectation expectation_of(Entry entry, std::shared_ptr<const fixtures::Problem> problem,
                           const reference::GemmOptions& options) {
  Expectation expectation{std::move(problem)};
  if (entry != Entry::quant) expectation.product = fixtures::expected_product(*expectation.problem, options);
  return expectation;
}

Comparison compare(const Call& call, const Expectation& expected, const CallResult& result, bool sampled) {
  return call.entry == Entry::quant ? compare_quantized(call, result, sampled)
                                    : compare_product(call, expected, result, sampled);
}

}  // namespace mxv::check
