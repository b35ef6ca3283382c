// The search goes from the likely to the general: one named fault, up to three, any reshape and permute, a part of the
// tensor, and then plain observations. It works on bytes. A wider element is stood for by a one-byte hash, and whatever
// is found is then checked on the elements themselves.

#include "diagnose/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "diagnose/detail/arrangement/histogram.hpp"
#include "diagnose/detail/arrangement/permutation.hpp"
#include "diagnose/detail/arrangement/search.hpp"
#include "diagnose/detail/arrangement/side_by_side.hpp"
#include "diagnose/detail/arrangement/window.hpp"
#include "diagnose/detail/line_sources.hpp"
#include "diagnose/detail/scatter.hpp"
#include "diagnose/wording.hpp"
#include "support/error.hpp"
#include "support/memory.hpp"

namespace mxv::diagnose {
namespace {

using reference::Extent;
using Bytes = std::span<const std::uint8_t>;

constexpr double kConvincingBits = 24;
constexpr int kMostFaults = 3;

/// One way to see the two tensors: expert by expert, or as one tall matrix.
struct Grouping {
  BytePair bytes;
  std::vector<Candidate> candidates;
};

/// One byte for each element: the element itself, or else 0 for zero and a hash for any other.
std::vector<std::uint8_t> keys_of(Bytes bytes, std::size_t element_size) {
  if (element_size == 1) return {bytes.begin(), bytes.end()};
  std::vector<std::uint8_t> keys(bytes.size() / element_size);
  for (std::size_t index = 0; index < keys.size(); ++index) {
    std::uint64_t element = 0;
    std::memcpy(&element, &bytes[index * element_size], element_size);
    keys[index] = element == 0 ? 0 : 1 + mixed(0, element) % 254;
  }
  return keys;
}

/// `actual` with the rows that its shape gives it, or else with those of the expected tensor.
std::optional<Elements> with_rows(Bytes actual, std::span<const std::size_t> shape, std::size_t element_size,
                                  Extent expected) {
  const std::size_t count = actual.size() / element_size;
  const std::size_t cols = shape.size() > 1 && shape.back() <= expected.cols ? shape.back() : expected.cols;
  return count % cols == 0 ? std::optional(Elements{actual, {count / cols, cols}}) : std::nullopt;
}

/// What a copy into uint8 makes of the value of an E8M0 scale, while that fits.
bool is_cast_scale(std::uint8_t scale, std::uint8_t cast) {
  const double value = reference::decode_e8m0(scale);
  return value < 256 ? cast == static_cast<std::uint8_t>(value) : cast == 0 || cast == 255;
}

class LayoutSearch {
 public:
  LayoutSearch(Bytes expected, Extent extent, Bytes actual, std::span<const std::size_t> actual_shape,
               std::size_t element_size)
      : expected_bytes_(expected),
        actual_bytes_(actual),
        element_size_(element_size),
        expected_(keys_of(expected, element_size)),
        actual_(keys_of(actual, element_size)),
        actual_shape_(actual_shape),
        extent_(extent),
        noun_(element_size == 1 ? "byte" : "element"),
        changes_{.nibbles = element_size == 1, .offset = element_size == 1} {}

  /// The single fault that makes `actual`, if there is one and chance would not give it.
  std::optional<Cause> single_fault() {
    return name_layout(1) && bits_ >= 2 * kConvincingBits ? std::optional(result_.causes.front()) : std::nullopt;
  }

  LayoutDiagnosis run() {
    compare();
    if (result_.as_expected) {
      name_layouts_that_change_nothing();
      return std::move(result_);
    }
    draw(1, extent_.cols, {});
    if (name_cast()) return std::move(result_);
    // Nearly every case is a single fault, and those are a small part of the candidates.
    if (name_layout(1)) {
      if (element_size_ > 1) add_expression();
      return std::move(result_);
    }
    if (name_constant()) return std::move(result_);
    if (name_layout(kMostFaults)) {
      add_expression();
    } else if (!infer_layout() && !name_window() && !name_moved_rows()) {
      find_partial_fit();
    }
    return std::move(result_);
  }

 private:
  bool same_element(std::size_t in_expected, std::size_t in_actual) const {
    return std::memcmp(&expected_bytes_[in_expected * element_size_], &actual_bytes_[in_actual * element_size_],
                       element_size_) == 0;
  }

  /// Whether what was found on the hashes of wide elements holds for the elements, in each of `parts`.
  bool holds_for_elements(const SourceOf& source_of, std::size_t parts) const {
    const std::size_t each = actual_.size() / parts;
    for (std::size_t place = 0; element_size_ > 1 && place < actual_.size(); ++place) {
      const std::int64_t source = source_of(place % each);
      if (source >= 0 && !same_element(place / each * (expected_.size() / parts) + source, place)) return false;
    }
    return true;
  }

  bool conclude(const Description& description) {
    result_.causes = {to_cause(description, reproduces_all(actual_.size(), noun_))};
    return true;
  }

  bool name_cast() {
    constexpr std::size_t kFewestScales = 8;
    // Scales of real data lie in a narrow band around 127, which codes do not.
    constexpr std::uint8_t kLeastUsualScale = 96;
    const auto is_usual = [](std::uint8_t scale) {
      return scale >= kLeastUsualScale && scale < 2 * reference::kE8m0Bias - kLeastUsualScale;
    };
    if (element_size_ != 1 || expected_.size() < kFewestScales ||
        2 * std::ranges::count_if(expected_, is_usual) < std::ssize(expected_) ||
        !std::ranges::equal(expected_, actual_, is_cast_scale))
      return false;
    const Description cast{{"scales-cast"},
                           "the values of the E8M0 scales were converted to integers, where their bytes were wanted",
                           "Copy scale.view(torch.uint8), and not the float8_e8m0fnu tensor itself."};
    if (!name_constant()) return conclude(cast);
    result_.notes.back() +=
        fmt::format(" Either it was never written, or {}: every scale is below 1. {}", cast.clause, cast.fix);
    return true;
  }

  /// A constant is no evidence for any arrangement.
  bool name_constant() {
    const std::uint8_t first = actual_bytes_.front();
    if (actual_bytes_.size() == 1 || std::ranges::count(actual_bytes_, first) != std::ssize(actual_bytes_))
      return false;
    result_.notes.push_back(fmt::format("Every byte of actual is {}.", first));
    return true;
  }

  bool name_window() {
    const auto part = with_rows(actual_bytes_, actual_shape_, element_size_, extent_);
    const auto window = part ? find_window({expected_bytes_, extent_}, *part) : std::nullopt;
    return window && conclude(*window);
  }

  bool name_moved_rows() {
    const std::size_t rows = extent_.experts * extent_.rows;
    const std::size_t width = extent_.cols * element_size_;
    // Each row must say more than it takes to choose its source, or any row would be found somewhere.
    const double bits_per_row = entropy_bits(histogram(actual_)) / static_cast<double>(rows);
    if (actual_.size() != expected_.size() || bits_per_row < std::log2(rows) + 2) return false;
    const auto sources = find_line_sources(rows, [&](std::size_t row, std::size_t source) {
      return std::ranges::equal(actual_bytes_.subspan(row * width, width),
                                expected_bytes_.subspan(source * width, width));
    });
    return sources &&
           conclude({{"rows-moved"},
                     "every row is one of the expected rows, where " + describe_line_sources(*sources, "row"),
                     "Check the index by which each row is fetched or stored."});
  }

  std::vector<Grouping> groupings(int most_faults) const {
    std::vector<Grouping> result;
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
      result_.summary = fmt::format("Expected has {}, and actual has {}.", counted(expected_.size(), noun_),
                                    with_commas(actual_.size()));
      return;
    }
    result_.errors = ErrorMap(extent_.experts * extent_.rows, extent_.cols);
    for (std::size_t index = 0; index < expected_.size(); ++index) {
      const bool same = expected_[index] == actual_[index] && (element_size_ == 1 || same_element(index, index));
      result_.errors.data()[index] = same ? Cell::right : Cell::wrong;
    }
    result_.as_expected = count_wrong(result_.errors) == 0;
    result_.summary = summarize_damage(result_.errors, noun_);
  }

  void name_layouts_that_change_nothing() {
    Description same{{}, "the bytes lie as expected"};
    const Grouping grouping = std::move(groupings(1).front());
    for (const Candidate& candidate : grouping.candidates) {
      const bool same_size = candidate.moves.size() * grouping.bytes.parts == actual_.size();
      if (candidate.layout != nullptr && same_size && reproduces(grouping.bytes, {&candidate})) {
        same.names.push_back(candidate.layout->name);
      }
    }
    result_.causes.push_back(to_cause(same, reproduces_all(actual_.size(), noun_)));
    if (same.names.size() > 1) result_.notes.emplace_back("These layouts all leave this data as it is.");
  }

  bool name_layout(int most_faults) {
    CauseList causes;
    int cost = most_faults == 1 ? kFaultCost : kMostFaults * kFaultCost + kOtherSizeCost;
    bits_ = 0;
    for (const Grouping& grouping : groupings(most_faults)) {
      auto matches = match_arrangements(grouping.bytes, extent_.cols, grouping.candidates, changes_);
      std::erase_if(matches, [&](const ArrangementMatch& match) {
        return !holds_for_elements(sources_in(match.candidate->moves), grouping.bytes.parts);
      });
      if (matches.empty() || matches.front().cost > cost) continue;
      causes = {};
      for (const ArrangementMatch& match : matches) {
        causes.add(match.effect, worded(match), reproduces_all(match.compared, noun_));
      }
      describe(grouping.bytes, matches.front());
      bits_ = matches.front().bits;
      cost = matches.front().cost - 1;
    }
    result_.causes = causes.causes();
    if (result_.causes.size() > 1 || (!result_.causes.empty() && bits_ < kConvincingBits)) ask_for_probe();
    return !result_.causes.empty();
  }

  /// A match with no words of its own is row-major data in a buffer of another size.
  static Description worded(const ArrangementMatch& match) {
    const Description description = match.description();
    return description.clause.empty()
               ? Description{{std::string(reference::kRowMajor)}, "the bytes lie in row-major order"}
               : description;
  }

  void describe(const BytePair& bytes, const ArrangementMatch& match) {
    const Rearrangement& moves = match.candidate->moves;
    result_.notes.clear();
    if (moves.size() * bytes.parts != actual_.size()) {
      result_.notes.push_back(fmt::format("That gives {}, but actual has {}.",
                                          counted(moves.size() * bytes.parts, noun_), with_commas(actual_.size())));
    }
    if (match.compared < expected_.size() && moves.size() >= expected_.size() / bytes.parts) {
      result_.notes.push_back(
          fmt::format("Of the expected bytes, {} are lost.", with_commas(expected_.size() - match.compared)));
    }
    const std::string padding = element_size_ == 1 ? describe_padding(bytes.stored, moves, bytes.parts) : "";
    if (!padding.empty()) result_.notes.push_back(padding);
    draw(bytes.parts, moves.cols(), sources_in(moves));
  }

  /// Draws the first of `parts`.
  void draw(std::size_t parts, std::size_t actual_width, const SourceOf& source_of) {
    const SourceOf in_place = source_of ? sources_in({expected_.size(), 1}) : SourceOf();
    result_.layouts = {
        picture_of("Expected", Bytes(expected_).first(expected_.size() / parts), extent_.cols, in_place, extent_.cols),
        picture_of("Actual", Bytes(actual_).first(actual_.size() / parts), actual_width, source_of, extent_.cols)};
  }

  /// Several faults at once may be a coincidence, and then the expression is the plainer description.
  void add_expression() {
    const PermutationSearch search = infer_permutation(expected_, extent_, actual_);
    if (search.undecided || search.found.empty()) return;
    result_.expression = search.found.front().expression(actual_shape_);
    result_.notes.push_back("As one expression of the expected x:\n" + result_.expression);
  }

  bool infer_layout() {
    for (const bool swapped : {false, true}) {
      if (swapped && !changes_.nibbles) break;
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
      if (!holds_for_elements([&](std::size_t place) { return permutation.source_of(place); }, 1)) continue;
      result_.expression = permutation.expression(actual_shape_, swapped ? "(x << 4 | x >> 4)" : "x");
      result_.unnamed = fmt::format("A layout with no name: this expression of the expected x reproduces all {}.\n{}",
                                    counted(expected_.size(), noun_), result_.expression);
      draw(1, permutation.padded.cols, [&](std::size_t place) { return permutation.source_of(place); });
      return true;
    }
    return false;
  }

  void find_partial_fit() {
    const Grouping grouping = std::move(groupings(1).front());
    const auto best = best_partial_match(grouping.bytes, grouping.candidates, changes_);
    if (!best) {
      if (histogram(expected_) == histogram(actual_)) {
        result_.notes.emplace_back(
            "Both hold the same values, but no reshape and permute moves them so. If that holds for a probe too, read "
            "the map from what the same code makes of its tensors `index0`, `index1` and so on.");
        ask_for_probe();
      }
      return;
    }
    describe(grouping.bytes, *best);
    result_.partial = partial_fit(worded(*best), misplaced_bytes(grouping.bytes, extent_.cols, *best), noun_);
  }

  void ask_for_probe() {
    result_.needs_probe = true;
    result_.notes.push_back(fmt::format(
        "These values do not suffice to settle the layout. Write index-coded ones with `mxverify layout probe --shape "
        "{}{}x{} -o probe.safetensors`, put its tensor `probe` through the same code, and diagnose that.",
        extent_.experts > 1 ? fmt::format("{}x", extent_.experts) : "", extent_.rows, extent_.cols));
  }

  Bytes expected_bytes_;
  Bytes actual_bytes_;
  std::size_t element_size_;
  std::vector<std::uint8_t> expected_;  ///< As `keys_of` gives them.
  std::vector<std::uint8_t> actual_;
  std::span<const std::size_t> actual_shape_;
  Extent extent_;
  const char* noun_;
  ByteChanges changes_;
  double bits_ = 0;  ///< The evidence for the named layout.
  LayoutDiagnosis result_;
};

}  // namespace

LayoutDiagnosis diagnose_layout(std::span<const std::uint8_t> expected, Extent extent,
                                std::span<const std::uint8_t> actual, std::span<const std::size_t> actual_shape,
                                std::size_t element_size) {
  if (expected.empty() || actual.empty()) throw InputError("there is nothing to compare: a tensor is empty");
  if (element_size == 0 || element_size > sizeof(std::uint64_t) || actual.size() % element_size != 0)
    throw InputError(fmt::format("cannot compare elements of {} bytes", element_size));
  if (expected.size() != extent.size() * element_size) {
    throw InputError(
        fmt::format("expected has {} bytes, but its shape holds {}", expected.size(), extent.size() * element_size));
  }
  // The search keeps several copies, and an index for each byte while it infers a permutation.
  constexpr double kMemoryPerByte = 8;
  require_memory(kMemoryPerByte * static_cast<double>(expected.size() + actual.size()),
                 "diagnosing a tensor of this size");
  return LayoutSearch(expected, extent, actual, actual_shape, element_size).run();
}

void search_other_parts(Bytes whole, Extent extent, Bytes actual, std::span<const std::size_t> actual_shape,
                        std::size_t element_size, LayoutDiagnosis& diagnosis) {
  if (diagnosis.as_expected || !diagnosis.causes.empty() || !diagnosis.unnamed.empty()) return;
  const auto conclude = [&](Cause cause) {
    diagnosis.causes = {std::move(cause)};
    diagnosis.partial.reset();
    diagnosis.notes.clear();
    diagnosis.needs_probe = false;
  };
  const Elements all{whole, extent};
  const auto part = with_rows(actual, actual_shape, element_size, extent);
  if (const auto window = part ? find_window(all, *part) : std::nullopt)
    return conclude(to_cause(*window, reproduces_all(actual.size(), "byte")));
  // Another part may have been shuffled as well.
  for (const std::size_t rows : std::set{extent.rows, actual.size() / all.row_bytes()}) {
    if (rows == 0) continue;
    for (const std::size_t first : rows_with_same_bytes(all, rows, actual)) {
      const Bytes source = whole.subspan(first * all.row_bytes(), rows * all.row_bytes());
      const auto fault = LayoutSearch(source, {rows, extent.cols}, actual, actual_shape, element_size).single_fault();
      if (!fault) continue;
      const Description window = describe_window(extent, first, rows, 0, extent.cols);
      const Description names{fault->names};
      return conclude({together({&names, &window}).names,
                       fmt::format("{}. {}", capitalized(window.clause), fault->sentence),
                       window.fix + " " + fault->fix});
    }
  }
}

std::vector<LayoutProbe> layout_probe(Extent extent) {
  std::vector<LayoutProbe> probes;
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
