#include "diagnose/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "diagnose/arrangement/histogram.hpp"
#include "diagnose/arrangement/matcher.hpp"
#include "diagnose/arrangement/permutation.hpp"
#include "diagnose/arrangement/side_by_side.hpp"
#include "diagnose/scatter.hpp"
#include "diagnose/wording.hpp"
#include "support/error.hpp"

namespace mxv::diagnose {
namespace {

using reference::Extent;

constexpr ByteChanges kAnyChange{.nibbles = true, .offset = true};
constexpr double kConvincingBits = 24;
constexpr int kMostFaults = 3;

/// One way to see the two tensors: expert by expert, or as one tall matrix.
struct Reading {
  BytePair bytes;
  std::vector<Candidate> candidates;
};

class LayoutSearch {
 public:
  LayoutSearch(std::span<const std::uint8_t> expected, Extent extent, std::span<const std::uint8_t> actual,
               std::span<const std::size_t> actual_shape)
      : expected_(expected), actual_(actual), actual_shape_(actual_shape), extent_(extent) {}

  LayoutDiagnosis run() {
    compare();
    if (result_.as_expected) {
      name_layouts_that_change_nothing();
      return std::move(result_);
    }
    draw(1, extent_.cols, {});
    // Nearly every case is a single fault, and those are a small part of the candidates.
    if (name_layout(1)) return std::move(result_);
    if (name_layout(kMostFaults)) {
      add_expression();
    } else if (!infer_layout()) {
      find_partial_fit();
    }
    return std::move(result_);
  }

 private:
  std::vector<Reading> readings(int most_faults) const {
    std::vector<Reading> result;
    for (const std::size_t parts : {extent_.experts, std::size_t{1}}) {
      if (actual_.size() % parts != 0 || (!result.empty() && extent_.experts == 1)) continue;
      result.push_back({{expected_, actual_, parts},
                        arrangement_candidates({.rows = extent_.experts / parts * extent_.rows,
                                                .cols = extent_.cols,
                                                .stored_size = actual_.size() / parts,
                                                .expected = &reference::find_layout(reference::kRowMajor),
                                                .most_faults = most_faults,
                                                .experts = parts})});
    }
    return result;
  }

  void compare() {
    if (expected_.size() != actual_.size()) {
      result_.summary = fmt::format("Expected has {}, and actual has {}.", counted(expected_.size(), "byte"),
                                    with_commas(actual_.size()));
      return;
    }
    result_.errors = ErrorMap(extent_.experts * extent_.rows, extent_.cols);
    std::ranges::transform(expected_, actual_, result_.errors.data(), [](std::uint8_t left, std::uint8_t right) {
      return left == right ? Cell::right : Cell::wrong;
    });
    result_.as_expected = count_wrong(result_.errors) == 0;
    result_.summary = summarize_damage(result_.errors, "byte");
  }

  void name_layouts_that_change_nothing() {
    Account same{{}, "the bytes lie as expected"};
    const Reading reading = std::move(readings(1).front());
    for (const Candidate& candidate : reading.candidates) {
      const bool same_size = candidate.moves.size() * reading.bytes.parts == actual_.size();
      if (candidate.layout != nullptr && same_size && reproduces(reading.bytes, {&candidate})) {
        same.names.push_back(candidate.layout->name);
      }
    }
    result_.causes.push_back(to_cause(same, reproduces_all(actual_.size(), "byte")));
    if (same.names.size() > 1) result_.notes.emplace_back("These layouts all leave this data as it is.");
  }

  bool name_layout(int most_faults) {
    CauseList causes;
    int cost = most_faults == 1 ? kFaultCost : kMostFaults * kFaultCost + kOtherSizeCost;
    double bits = 0;
    for (const Reading& reading : readings(most_faults)) {
      const auto matches = match_arrangements(reading.bytes, extent_.cols, reading.candidates, kAnyChange);
      if (matches.empty() || matches.front().cost > cost) continue;
      causes = {};
      for (const ArrangementMatch& match : matches) {
        causes.add(match.effect, worded(match), reproduces_all(match.compared, "byte"));
      }
      describe(reading.bytes, matches.front());
      bits = matches.front().bits;
      cost = matches.front().cost - 1;
    }
    result_.causes = causes.causes();
    if (result_.causes.size() > 1 || (!result_.causes.empty() && bits < kConvincingBits)) ask_for_probe();
    return !result_.causes.empty();
  }

  /// Row-major goes unsaid beside a fault, and is the whole account where only the size differs.
  static Account worded(const ArrangementMatch& match) {
    const Account account = match.account();
    return account.deed.empty() ? Account{{std::string(reference::kRowMajor)}, "the bytes lie in row-major order"}
                                : account;
  }

  void describe(const BytePair& bytes, const ArrangementMatch& match) {
    const Rearrangement& moves = match.candidate->moves;
    result_.notes.clear();
    if (moves.size() * bytes.parts != actual_.size()) {
      result_.notes.push_back(fmt::format("That gives {}, but actual has {}.",
                                          counted(moves.size() * bytes.parts, "byte"), with_commas(actual_.size())));
    }
    if (match.compared < expected_.size() && moves.size() >= expected_.size() / bytes.parts) {
      result_.notes.push_back(
          fmt::format("Of the expected bytes, {} are lost.", with_commas(expected_.size() - match.compared)));
    }
    const std::string padding = describe_padding(bytes.stored, moves, bytes.parts);
    if (!padding.empty()) result_.notes.push_back(padding);
    draw(bytes.parts, moves.cols(), sources_in(moves));
  }

  /// Draws the first of `parts`.
  void draw(std::size_t parts, std::size_t actual_width, const SourceOf& source_of) {
    const SourceOf in_place = source_of ? sources_in({expected_.size(), 1}) : SourceOf();
    result_.layouts = {
        picture_of("Expected", expected_.first(expected_.size() / parts), extent_.cols, in_place, extent_.cols),
        picture_of("Actual", actual_.first(actual_.size() / parts), actual_width, source_of, extent_.cols)};
  }

  /// Several faults at once may be a coincidence, and then the expression is the plainer account.
  void add_expression() {
    const PermutationSearch search = infer_permutation(expected_, extent_, actual_);
    if (search.undecided || search.found.empty()) return;
    result_.expression = search.found.front().expression(actual_shape_);
    result_.notes.push_back("As one expression of the expected x:\n" + result_.expression);
  }

  bool infer_layout() {
    for (const bool swapped : {false, true}) {
      std::vector<std::uint8_t> repacked_bytes;
      for (std::size_t index = 0; swapped && index < expected_.size(); ++index) {
        repacked_bytes.push_back(repacked(expected_.data(), index, NibbleOrder::high_first));
      }
      const PermutationSearch search = infer_permutation(swapped ? repacked_bytes : expected_, extent_, actual_);
      if (search.undecided) {
        result_.notes.emplace_back("Actual holds the expected values, and may be a reshape and permute of them.");
        ask_for_probe();
        return true;
      }
      if (search.found.empty()) continue;
      const Permutation& permutation = search.found.front();
      result_.expression = permutation.expression(actual_shape_, swapped ? "(x << 4 | x >> 4)" : "x");
      result_.unnamed = fmt::format("A layout with no name: this expression of the expected x reproduces all {}.\n{}",
                                    counted(expected_.size(), "byte"), result_.expression);
      draw(1, permutation.padded.cols, [&](std::size_t place) { return permutation.source_of(place); });
      return true;
    }
    return false;
  }

  void find_partial_fit() {
    const Reading reading = std::move(readings(1).front());
    const auto best = best_partial_match(reading.bytes, reading.candidates, kAnyChange);
    if (!best) {
      if (histogram(expected_) == histogram(actual_)) {
        result_.notes.emplace_back(
            "Both hold the same values, but no reshape and permute moves them so. If that holds for a probe too, read "
            "the map from what the same code makes of its tensors `index0`, `index1` and so on.");
        ask_for_probe();
      }
      return;
    }
    describe(reading.bytes, *best);
    result_.partial = partial_fit(worded(*best), misplaced_bytes(reading.bytes, extent_.cols, *best), "byte");
  }

  void ask_for_probe() {
    result_.needs_probe = true;
    result_.notes.push_back(fmt::format(
        "These values do not suffice to settle the layout. Write index-coded ones with `mxverify layout probe --shape "
        "{}{}x{} -o probe.safetensors`, put its tensor `probe` through the same code, and diagnose that.",
        extent_.experts > 1 ? fmt::format("{}x", extent_.experts) : "", extent_.rows, extent_.cols));
  }

  std::span<const std::uint8_t> expected_;
  std::span<const std::uint8_t> actual_;
  std::span<const std::size_t> actual_shape_;
  Extent extent_;
  LayoutDiagnosis result_;
};

}  // namespace

LayoutDiagnosis diagnose_layout(std::span<const std::uint8_t> expected, Extent extent,
                                std::span<const std::uint8_t> actual, std::span<const std::size_t> actual_shape) {
  if (expected.empty() || actual.empty()) throw InputError("there is nothing to compare: a tensor is empty");
  if (expected.size() != extent.size()) {
    throw InputError(fmt::format("expected has {} bytes, but its shape holds {}", expected.size(), extent.size()));
  }
  return LayoutSearch(expected, extent, actual, actual_shape).run();
}

std::vector<Probe> layout_probe(Extent extent) {
  std::vector<Probe> probes;
  const auto add = [&](std::string name, auto byte_of) {
    probes.push_back({std::move(name), {extent.experts * extent.rows, extent.cols}});
    for (std::size_t index = 0; index < extent.size(); ++index) probes.back().bytes.flat()[index] = byte_of(index);
  };
  // Neither 0 nor 255, so that those are known for padding.
  add("probe", [](std::size_t index) { return 1 + mixed(0, index) % 254; });
  for (std::size_t plane = 0; 8 * plane < static_cast<std::size_t>(std::bit_width(extent.size())); ++plane) {
    add(fmt::format("index{}", plane), [&](std::size_t index) { return (index + 1) >> (8 * plane) & 0xFF; });
  }
  return probes;
}

}  // namespace mxv::diagnose
