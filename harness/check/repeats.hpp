#pragma once

#include <memory>
#include <string>
#include <vector>

#include "check/call.hpp"

namespace mxv::check {

/// A further call, after one that gave the right output.
struct Repeat {
  /// Completes "It was right at first, but not ...".
  std::string change;
  InputsPtr inputs;
  std::optional<std::uint8_t> pad_byte;
  std::uint16_t poison = kDefaultPoison;
  Reuses reuses{};
  bool descending = false;
  /// What a wrong output means.
  FindingKind kind = FindingKind::stale_state;
  /// Set if the entry point's caller never makes such a call. A wrong output is then a warning, which ends in this.
  std::string excuse;
  /// Every input is new, and lies where an old one did.
  bool reuses_addresses = false;
};

/// The calls that `property` makes after a call on `first`. Each may count on the buffers that the one before left.
/// None returns to the data of `first` once another has replaced it.
std::vector<Repeat> repeats_of(Property property, const Entry& entry, const InputsPtr& first);

/// The first call again, with nothing changed.
Repeat plain_repeat(const InputsPtr& first);

/// If so, `repeats_of` needs only the recipe of the first inputs.
bool replaces_every_input(Property property, const Entry& entry);

}  // namespace mxv::check
