// Each candidate says where every stored byte comes from, so it can be refuted by a few bytes from all over. Those that
// survive are compared in full, the cheapest first, and must agree on more information than it took to choose them.

#include "diagnose/detail/arrangement/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnose/detail/arrangement/histogram.hpp"
#include "diagnose/detail/scatter.hpp"
#include "reference/formats.hpp"

namespace mxv::diagnose {
namespace {

constexpr std::size_t kScreenedBytes = 512;
constexpr std::size_t kScreenedPlaces = 1 << 16;
/// Each unit of cost multiplies the number of candidates by far less than 2^8.
constexpr double kArrangementBitsPerCost = 8;
/// What a match must agree on if it covers under half of the bytes.
constexpr double kBitsOfSmallMatch = 64;
/// An offset that fewer bytes than this show is believed only if it is no larger than this.
constexpr int kFewBytes = 4;

/// Compares one candidate with the data, a stored place at a time.
class ByteComparison {
 public:
  ByteComparison(const BytePair& bytes, const ArrangementMatch& match)
      : bytes_(bytes),
        moves_(match.candidate->moves),
        order_(match.nibbles != nullptr ? match.nibbles->order : NibbleOrder::low_first),
        offset_(match.offset),
        source_size_(bytes.source.size() / bytes.parts),
        stored_size_(bytes.stored.size() / bytes.parts) {}

  std::size_t places() const { return std::min(moves_.size(), stored_size_); }
  std::uint8_t stored(std::size_t part, std::size_t place) const { return bytes_.stored[part * stored_size_ + place]; }
  std::uint8_t source(std::size_t part, std::size_t index) const {
    return repacked(bytes_.source.data() + part * source_size_, index, order_);
  }

  /// Calls `visit(part, source index, agrees)` for each part, if data lands at `place`.
  template <class Visit>
  void compare(std::size_t place, Visit visit) {
    const std::size_t index = moves_.source_of(place);
    if (index >= Rearrangement::kNowhere) return;
    for (std::size_t part = 0; part < bytes_.parts; ++part) {
      visit(part, index, becomes(source(part, index), stored(part, place)) || overwritten(part, place));
    }
  }

  /// Of a few bytes from all over, the share that differs. It gives up beyond `most_differing`.
  double screen(std::size_t most_differing) {
    std::size_t compared = 0;
    std::size_t differing = 0;
    Scatter scatter(places());
    for (std::size_t step = 0; step < std::min(places(), kScreenedPlaces) && compared < kScreenedBytes; ++step) {
      compare(scatter.next(), [&](std::size_t, std::size_t, bool agrees) {
        ++compared;
        differing += agrees ? 0 : 1;
      });
      if (differing > most_differing) return 1;
    }
    return compared == 0 ? 1 : static_cast<double>(differing) / static_cast<double>(compared);
  }

  bool agrees_everywhere() {
    bool all = true;
    for (std::size_t place = 0; all && place < places(); ++place) {
      compare(place, [&](std::size_t, std::size_t, bool agrees) { all &= agrees; });
    }
    return all;
  }

  /// What was added to the first byte that cannot have been clamped.
  int guess_offset() const {
    Scatter scatter(places());
    for (std::size_t step = 0; step < std::min(places(), kScreenedPlaces); ++step) {
      const std::size_t place = scatter.next();
      const std::size_t index = moves_.source_of(place);
      if (index >= Rearrangement::kNowhere || stored(0, place) == 0 || stored(0, place) >= 254) continue;
      if (moves_.writers() > 1 && contested(place, index)) continue;
      return static_cast<std::int8_t>(stored(0, place) - source(0, index));
    }
    return 0;
  }

 private:
  /// An offset may wrap or clamp.
  bool becomes(std::uint8_t source, std::uint8_t stored) const {
    const int sum = source + offset_;
    return stored == static_cast<std::uint8_t>(sum) || (sum < 0 && stored == 0) ||
           (offset_ > 0 && sum > 254 && stored >= 254);
  }

  bool contested(std::size_t place, std::size_t index) const {
    for (std::size_t writer = 0; writer < moves_.writers(); ++writer) {
      const std::size_t other = moves_.source_of(place, writer);
      if (other != index && other != Rearrangement::kNowhere) return true;
    }
    return false;
  }

  /// Where stores collide, any of them may have won, and that includes stores of one pad byte.
  bool overwritten(std::size_t part, std::size_t place) {
    if (moves_.writers() == 1) return false;
    bool padding = false;
    for (std::size_t writer = 0; writer < moves_.writers(); ++writer) {
      const std::size_t index = moves_.source_of(place, writer);
      if (index < Rearrangement::kNowhere && becomes(source(part, index), stored(part, place))) return true;
      padding |= index == Rearrangement::kPadding;
    }
    if (padding && !pad_byte_) pad_byte_ = stored(part, place);
    return padding && pad_byte_ == stored(part, place);
  }

  const BytePair& bytes_;
  const Rearrangement& moves_;
  NibbleOrder order_;
  int offset_;
  std::size_t source_size_;
  std::size_t stored_size_;
  std::optional<std::uint8_t> pad_byte_;
};

/// Fills in the counts of `match` from all the data.
void measure(const BytePair& bytes, ArrangementMatch& match) {
  ByteComparison comparison(bytes, match);
  Histogram seen{};
  match.effect = mixed(match.offset, match.nibbles != nullptr ? static_cast<int>(match.nibbles->order) : 0);
  for (std::size_t place = 0; place < comparison.places(); ++place) {
    comparison.compare(place, [&](std::size_t part, std::size_t index, bool agrees) {
      ++match.compared;
      match.differing += agrees ? 0 : 1;
      if (part == 0) match.effect += mixed(place << 32, index);
      if (agrees) ++seen[comparison.stored(part, place)];
    });
  }
  match.bits = entropy_bits(seen);
}

/// `candidate` with each change that is allowed.
std::vector<ArrangementMatch> variants_of(const BytePair& bytes, const Candidate& candidate, ByteChanges changes,
                                          bool whole_blocks) {
  std::vector<ArrangementMatch> variants{{.candidate = &candidate, .cost = candidate.cost}};
  for (const NibbleFault& nibbles : nibble_faults()) {
    if (!changes.nibbles || (nibbles.order != NibbleOrder::high_first && !whole_blocks)) continue;
    variants.push_back({.candidate = &candidate, .nibbles = &nibbles, .cost = candidate.cost + kFaultCost});
  }
  for (std::size_t index = 0; changes.offset && index < (changes.nibbles ? 2U : 1U); ++index) {
    ArrangementMatch shifted = variants[index];
    shifted.offset = ByteComparison(bytes, shifted).guess_offset();
    shifted.cost += kFaultCost;
    if (shifted.offset != 0) variants.push_back(shifted);
  }
  return variants;
}

bool convincing(const BytePair& bytes, const ArrangementMatch& match) {
  if (2 * match.compared < std::min(bytes.source.size(), bytes.stored.size()) && match.bits < kBitsOfSmallMatch)
    return false;
  // Any one byte is some offset away from any other.
  if (match.offset != 0 && match.compared < kFewBytes && std::abs(match.offset) > kFewBytes) return false;
  if (match.cost <= kFaultCost + kOtherSizeCost && match.compared >= bytes.source.size()) return true;
  return match.bits >= kArrangementBitsPerCost * std::max(match.cost - kFaultCost, 1);
}

}  // namespace

Description offset_description(int offset, const reference::ElementFormat& format) {
  return {{fault_name::kScaleOffset},
          fmt::format("{} is {} every scale byte, which {} the values by {:g}", std::abs(offset),
                      offset > 0 ? "added to" : "taken from", offset > 0 ? "multiplies" : "divides",
                      std::ldexp(1.0, std::abs(offset))),
          fmt::format("A scale byte is 127 plus the exponent, and {}'s largest exponent, {}, is subtracted just once.",
                      format.name, format.most_exponent())};
}

Description ArrangementMatch::description(const reference::ElementFormat& format) const {
  const Description moved = description_of(*candidate);
  std::vector<const Description*> parts{&moved};
  if (nibbles != nullptr) parts.push_back(&nibbles->description);
  const Description shift = offset_description(offset, format);
  if (offset != 0) parts.push_back(&shift);
  return together(parts);
}

std::vector<ArrangementMatch> match_arrangements(const BytePair& bytes, std::size_t source_cols,
                                                 std::span<const Candidate> candidates, ByteChanges changes) {
  std::vector<ArrangementMatch> screened;
  for (const Candidate& candidate : candidates) {
    for (const ArrangementMatch& match :
         variants_of(bytes, candidate, changes, source_cols % reference::kBlockBytes == 0)) {
      if (ByteComparison(bytes, match).screen(0) == 0) screened.push_back(match);
    }
  }
  std::ranges::stable_sort(screened, {}, &ArrangementMatch::cost);
  std::vector<ArrangementMatch> matches;
  for (ArrangementMatch& match : screened) {
    if (!matches.empty() && match.cost > matches.front().cost) break;
    if (!reproduces(bytes, match)) continue;
    measure(bytes, match);
    if (convincing(bytes, match)) matches.push_back(match);
  }
  return matches;
}

bool reproduces(const BytePair& bytes, const ArrangementMatch& match) {
  return ByteComparison(bytes, match).agrees_everywhere();
}

std::optional<ArrangementMatch> best_partial_match(const BytePair& bytes, std::span<const Candidate> candidates,
                                                   ByteChanges changes) {
  const Histogram counts = histogram(bytes.source);
  // Chance does no better than guessing the commonest byte everywhere. A fit must leave half as many bytes wrong as
  // that.
  double least_differing = (1 - static_cast<double>(std::ranges::max(counts)) / bytes.source.size()) / 2;
  std::optional<ArrangementMatch> best;
  for (const Candidate& candidate : candidates) {
    for (const ArrangementMatch& match : variants_of(bytes, candidate, changes, false)) {
      if (match.cost > kFaultCost || candidate.moves.size() * bytes.parts != bytes.stored.size()) continue;
      const double differing = ByteComparison(bytes, match).screen(kScreenedBytes / 2);
      if (differing >= least_differing) continue;
      best = match;
      least_differing = differing / 2;
    }
  }
  if (best) measure(bytes, *best);
  if (best && (best->cost == 0 || best->differing == 0 || best->bits < 4 * kArrangementBitsPerCost)) best.reset();
  return best;
}

ErrorMap misplaced_bytes(const BytePair& bytes, std::size_t source_cols, const ArrangementMatch& match) {
  ErrorMap map(bytes.source.size() / source_cols, source_cols);
  ByteComparison comparison(bytes, match);
  for (std::size_t place = 0; place < comparison.places(); ++place) {
    comparison.compare(place, [&](std::size_t part, std::size_t index, bool agrees) {
      if (!agrees) map.flat()[part * (map.size() / bytes.parts) + index] = Cell::wrong;
    });
  }
  return map;
}

}  // namespace mxv::diagnose
