// The short way through a vector instruction: its lane loop writes the destination itself.
#pragma once

#include "emulator/wave.hpp"

namespace mxv::emulator::isa {

/// For an instruction that `is_direct`, once it is prepared.
[[gnu::always_inline]] inline const Row* source_rows(const Wave& wave, const Op& op, unsigned index) {
  const uint64_t place = op.brief.values[index];
  return reinterpret_cast<const Row*>(place < sizeof(Wave) ? reinterpret_cast<uint64_t>(&wave) + place : place);
}

void write_flags(Wave& wave, const Op& op, LaneMask flags);

/// The instruction `is_direct`, and MODE has no effect on it. It writes the inactive lanes of its rows too.
[[gnu::always_inline]] inline void execute_directly(Wave& wave, const Op& op, LaneMask exec) {
  if (op.prepare != nullptr) op.prepare(wave, op);
  // A comparison has no rows to write.
  Row* result = &wave.rows[op.brief.dst % reg::kFirstScalar];
  const LaneMask flags =
      op.lanes(wave, op, source_rows(wave, op, 0), source_rows(wave, op, 1), source_rows(wave, op, 2), result);
  if (op.writes_flags) write_flags(wave, op, flags & exec);
}

}  // namespace mxv::emulator::isa
