// Every memory instruction is made of these steps: `collect` registers into the staging area, move the staged bytes
// to or from memory with exact bounds, and `deliver` them into registers.
#pragma once

#include "emulator/observer.hpp"

namespace mxv::emulator {

/// Some lanes of a memory instruction, and which of each one's staged bytes move.
/// It is small enough to be passed in registers.
struct Piece {
  Piece(Action action, LaneMask lanes, unsigned size, unsigned skip = 0)
      : lanes(lanes), action(action), size(static_cast<uint8_t>(size)), skip(static_cast<uint8_t>(skip)) {}

  LaneMask lanes;
  Action action;
  uint8_t size;
  uint8_t skip;
};

/// Each may change `addresses`. An atomic leaves the old values staged.
void access_global(Wave& wave, const Op& op, Piece piece, Addresses& addresses);
void access_lds(Wave& wave, const Op& op, Piece piece, Addresses& addresses);
void access_scratch(Wave& wave, const Op& op, Piece piece, Addresses& addresses);

// These two only move bits, so an observer can apply them to its own shadow of the registers.

/// Stages the data of a store or an atomic. `rows` is the whole register file.
void collect(const Op& op, const Row* rows, Staging& staged);
/// Writes staged bytes to the destination registers, in `lanes`.
void deliver(const Op& op, const Staging& staged, Row* rows, LaneMask lanes);

}  // namespace mxv::emulator
