#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "diagnose/damage.hpp"
#include "diagnose/detail/arrangement/candidates.hpp"
#include "diagnose/detail/arrangement/faults.hpp"

namespace mxv::diagnose {

/// A row-major source and a stored buffer, each as the same number of equal parts that are arranged alike: experts, or
/// the runs of a kernel.
struct BytePair {
  std::span<const std::uint8_t> source;
  std::span<const std::uint8_t> stored;
  std::size_t parts = 1;
};

struct ArrangementMatch {
  const Candidate* candidate = nullptr;
  const NibbleFault* nibbles = nullptr;  ///< Null for the usual order.
  int offset = 0;                        ///< Added to every byte.
  int cost = 0;
  std::size_t compared = 0;  ///< Stored bytes that have a source.
  std::size_t differing = 0;
  double bits = 0;           ///< How unlikely chance is to agree so well.
  std::uint64_t effect = 0;  ///< Equal for matches that move every byte alike.

  /// `format` is that of the codes whose scales these may be.
  Description description(const reference::ElementFormat& format = reference::kMxfp4) const;
};

/// What may have happened to the bytes themselves.
struct ByteChanges {
  bool nibbles = false;
  bool offset = false;
};

/// The cheapest candidates, with or without a change to the bytes, that give every stored byte but for padding. Those
/// that cost more than one fault must also be too good to be chance.
std::vector<ArrangementMatch> match_arrangements(const BytePair& bytes, std::size_t source_cols,
                                                 std::span<const Candidate> candidates, ByteChanges changes);

/// Whether `match` gives every stored byte but for padding.
bool reproduces(const BytePair& bytes, const ArrangementMatch& match);

/// The single fault that gives most of the bytes, if it does far better than chance and than no fault.
std::optional<ArrangementMatch> best_partial_match(const BytePair& bytes, std::span<const Candidate> candidates,
                                                   ByteChanges changes);

/// Marks the bytes of the source that do not arrive as `match` says.
ErrorMap misplaced_bytes(const BytePair& bytes, std::size_t source_cols, const ArrangementMatch& match);

/// Such as "2 is taken from every scale byte".
Description offset_description(int offset, const reference::ElementFormat& format = reference::kMxfp4);

}  // namespace mxv::diagnose
