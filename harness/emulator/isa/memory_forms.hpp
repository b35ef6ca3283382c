// What the global and the LDS memory instructions share.
#pragma once

#include <span>
#include <utility>

#include "emulator/isa/operand_types.hpp"
#include "emulator/isa/table.hpp"
#include "emulator/transfer.hpp"
#include "emulator/workgroup.hpp"

namespace mxv::emulator::isa {

/// A load or store of one width, under its two spellings.
struct Width {
  const char* global;
  const char* lds;
  u8 size;
  bool sign_extend = false;
  /// The half of the register that a d16 form loads or stores.
  Field field = {};
};

std::span<const Width> load_widths();
std::span<const Width> store_widths();

/// An empty spelling does not exist.
struct Atomic {
  std::string global;
  /// With `%` where the form that returns the old value has "_rtn".
  std::string lds;
  u8 size;
  decltype(Op::atomic) update;
  bool has_second_operand = false;
};

std::span<const Atomic> atomics();

inline unsigned registers_for(unsigned bytes) { return (bytes + 3) / 4; }

/// Sets the size and action, and takes the destination or the data from the text.
void decode_destination(Text& text, Op& op, const Width& width);
void decode_data(Text& text, Op& op, const Width& width);

/// Runs `access` between the two register steps of a vector memory instruction.
template <class AccessMemory>
[[gnu::always_inline]] inline void stage(Wave& wave, const Op& op, AccessMemory access) {
  Workgroup& group = *wave.workgroup;
  if (op.action == Action::store) collect(op, wave.rows.data(), group.staging);
  access();
  if (op.dst && !std::exchange(group.delivered, false)) deliver(op, group.staging, wave.rows.data(), wave.exec());
  if (op.dst) group.tell_loaded(wave, op);
}

}  // namespace mxv::emulator::isa
