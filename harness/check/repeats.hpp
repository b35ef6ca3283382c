#pragma once

#include <memory>
#include <string>
#include <vector>

#include "check/call.hpp"

namespace mxv::check {

inline constexpr const char* kWithNewData = "with new data at the same addresses";

/// A further call, after one that gave the right output.
struct Repeat {
  /// Completes "It was right at first, but not ...".
  std::string change;
  std::shared_ptr<const fixtures::Problem> problem;
  std::optional<std::uint8_t> pad_byte;
  std::uint16_t poison = kDefaultPoison;
  Reuses reuses;
  /// What a wrong output means.
  FindingKind kind = FindingKind::stale_state;
};

/// The calls that `property` makes after a call on `first`. Each may count on the buffers that the one before left.
/// None returns to the data of `first` once another has replaced it.
std::vector<Repeat> repeats_of(Property property, Entry entry, const std::shared_ptr<const fixtures::Problem>& first);

/// The first call again, with nothing changed.
Repeat plain_repeat(const std::shared_ptr<const fixtures::Problem>& first);

}  // namespace mxv::check
