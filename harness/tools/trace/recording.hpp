#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

#include "emulator/program.hpp"
#include "emulator/registers.hpp"

// What the recorder keeps of a run: each instruction that touched data, with who wrote its operands. Data is whatever
// derives from an input. Indices, addresses and selectors do not, and count as constants.

namespace mxv::trace {

using emulator::LaneMask;
using emulator::Op;
using emulator::Register;
using emulator::Row;

/// What wrote a byte or a register: one of these, an input, or an event.
using Writer = uint32_t;
constexpr Writer kConstant = 0;
constexpr Writer kUnwritten = 1;
constexpr Writer kStray = 2;
constexpr Writer kOpaque = 3;
constexpr Writer kFirstInput = 4;
constexpr Writer kFirstEvent = 64;

/// Where a byte of memory came from.
struct Cell {
  Writer writer = kConstant;
  /// In the input, or among the event's staged bytes.
  int32_t position = 0;
};

/// Consecutive staged bytes that a load took from consecutive places.
struct Run {
  uint16_t staged;
  uint16_t length;
  Cell from;
};

/// A register as an instruction found it.
struct Read {
  Register number;
  Writer writer;
  /// A scalar's value, or the index of a vector's in `Recording::rows`.
  uint32_t value;
  /// The lanes that hold data; all or none in a scalar.
  LaneMask data;
};

struct Kernel {
  std::string name;
  uint64_t entry;
  const emulator::Program* program;
};

struct Event {
  const Op* op;
  LaneMask exec;
  uint32_t mode;
  uint32_t kernel;
  /// Those that it reads, and destinations of which it leaves some lanes.
  std::vector<Read> reads;
  /// What a load or an atomic found in memory.
  std::vector<Run> runs;
  /// A load or store that went to LDS.
  bool in_lds = false;

  LaneMask written_lanes() const { return op->has(emulator::ignores_exec) ? emulator::kAllLanes : exec; }
  const Read* read_of(Register number) const {
    const auto found = std::ranges::find(reads, number, &Read::number);
    return found == reads.end() ? nullptr : &*found;
  }
};

struct Recording {
  std::deque<Event> events;
  std::deque<Row> rows;
  std::vector<Kernel> kernels;
  /// Under GPR indexing, an instruction is a copy that would not outlive its turn.
  std::deque<Op> copied_ops;
  /// About how much memory all that takes.
  std::size_t bytes = 0;

  const Event& at(Writer writer) const { return events[writer - kFirstEvent]; }
};

}  // namespace mxv::trace
