#pragma once

#include <deque>
#include <span>
#include <vector>

#include "emulator/op.hpp"

namespace mxv::emulator {

/// Consecutive instructions that only compute, from registers into registers and under one EXEC. The first may be a
/// wait. An observer can mostly tell from their registers that none concerns it, and so need not see them one by one.
struct Stretch {
  const Op* first = nullptr;
  /// The instruction that follows the last.
  const Op* end = nullptr;
  /// Without the waits and hints, which do nothing.
  std::vector<const Op*> work;
  /// If `Op::unspecified` gives null for all of these at the start, it does so for every instruction in its turn.
  std::vector<const Op*> guessers;
  /// It reads a register only if the value from before the stretch is read, or is kept in part.
  RegisterUse use;
  /// The vector registers among those that it writes.
  std::vector<Register> written_rows;
  /// Some instruction reads or writes inactive lanes.
  bool passes_exec = false;

  /// Executes `work`. If that throws a Fault, `current` is the instruction.
  void run(Wave& wave, const Op*& current) const;
};

/// Also sets `Op::stretch` of all the instructions, which must be linked.
std::deque<Stretch> find_stretches(std::span<Op> ops);

}  // namespace mxv::emulator
