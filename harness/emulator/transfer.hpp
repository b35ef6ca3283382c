// Every memory instruction is made of these steps: `collect` registers into the staging area, move the staged bytes
// to or from memory with exact bounds, and `deliver` them into registers. The usual cases are inline, so that they are
// compiled for the CPU path of the instruction that calls them.
#pragma once

#include "emulator/wide_copies.hpp"
#include "emulator/workgroup.hpp"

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

namespace detail {

/// Memory that holds every lane of a piece.
struct Region {
  Space space;
  std::byte* memory;
  const Allocation* allocation = nullptr;
};

[[gnu::always_inline]] inline void announce(Wave& wave, const Op& op, Piece piece, const Region& region,
                                            Addresses offsets) {
  const Access access{.space = region.space,
                      .action = piece.action,
                      .lanes = piece.lanes,
                      .size = piece.size,
                      .skip = piece.skip,
                      .allocation = region.allocation,
                      .offsets = offsets,
                      .memory = region.memory,
                      .staged = &wave.workgroup->staging};
  const Interest least = access.writes_global_memory() ? Interest::stores : Interest::accesses;
  for (Observer* observer : wave.workgroup->observers(least)) observer->access(wave, op, access);
}

// These take host addresses.

void update_lanes(Wave& wave, const Op& op, Piece piece, Space space, Addresses addresses);
void move_lanes(Wave& wave, const Op& op, Piece piece, Addresses addresses);
/// A whole load, straight to its registers.
void load_registers(Wave& wave, const Op& op, Addresses addresses);

[[gnu::always_inline]] inline void move(Wave& wave, const Op& op, Piece piece, const Region& region,
                                        Addresses offsets) {
  const bool loads = piece.action == Action::load;
  const Addresses host{reinterpret_cast<uint64_t>(region.memory) + offsets.base, offsets.row};
  const bool is_whole = piece.lanes == wave.exec() && piece.size == op.size;
  if (loads && is_whole && op.dst.kind == Operand::Kind::vector && !op.has(cross_lane)) {
    wave.workgroup->delivered = true;
    if (piece.size == 16 && piece.lanes == kAllLanes) return gather_quads(&wave.rows[op.dst.first], host);
    return load_registers(wave, op, host);
  }
  if (piece.action == Action::atomic) return update_lanes(wave, op, piece, region.space, host);
  if (piece.lanes == kAllLanes && piece.size == lane_stride(op)) {
    Staging& staged = wave.workgroup->staging;
    if (is_ramp(*offsets.row, piece.size)) {
      std::byte* block = region.memory + offsets[0];
      return copy_block(loads ? staged.data() : block, loads ? block : staged.data(), piece.size);
    }
    if (loads && piece.size == 16) return gather_quads(staged.data(), host);
  }
  move_lanes(wave, op, piece, host);
}

[[gnu::always_inline]] inline void access_region(Wave& wave, const Op& op, Piece piece, const Region& region,
                                                 Addresses offsets) {
  announce(wave, op, piece, region, offsets);
  move(wave, op, piece, region, offsets);
}

[[gnu::always_inline]] inline void note_load(Wave& wave, Piece piece, const Allocation& allocation, Addresses offsets) {
  if (Writes::Writer* writer = wave.workgroup->writer)
    return writer->note_load(wave.index, allocation, offsets, piece.lanes, piece.size);
  allocation.use.store(Allocation::kLoaded, std::memory_order_relaxed);
}

/// A store, an atomic or a coherent load: what other workgroups may have a part in.
void access_shared(Wave& wave, const Op& op, Piece piece, const Allocation& allocation, Addresses offsets);

[[gnu::always_inline]] inline void access_allocation(Wave& wave, const Op& op, Piece piece,
                                                     const Allocation& allocation, Addresses offsets) {
  if (piece.action != Action::load || op.has(coherent)) return access_shared(wave, op, piece, allocation, offsets);
  Workgroup& group = *wave.workgroup;
  group.counts.bytes_loaded += uint64_t{piece.size} * std::popcount(piece.lanes);
  note_load(wave, piece, allocation, offsets);
  access_region(wave, op, piece, {Space::global, allocation.data, &allocation}, offsets);
}

/// The lanes go to several allocations, or some to none.
void access_scattered(Wave& wave, const Op& op, Piece piece, Addresses addresses);
/// Some lanes wrap around, or lie outside LDS.
void access_lds_partly(Wave& wave, const Op& op, Piece piece, Addresses addresses);

}  // namespace detail

// An atomic leaves the old values staged.

[[gnu::always_inline]] inline void access_global(Wave& wave, const Op& op, Piece piece, Addresses addresses) {
  if (piece.lanes == 0) return;
  if (const Allocation* allocation = wave.workgroup->allocation_at(op, addresses.first_of(piece.lanes))) {
    const Addresses offsets = addresses.relative_to(allocation->address());
    if (all_fit(offsets, piece.lanes, piece.size, allocation->size))
      return detail::access_allocation(wave, op, piece, *allocation, offsets);
  }
  detail::access_scattered(wave, op, piece, addresses);
}

void access_global(Wave& wave, const Op& op, Piece piece, const WideAddresses& addresses);

/// LDS addresses wrap at 32 bits.
[[gnu::always_inline]] inline void access_lds(Wave& wave, const Op& op, Piece piece, Addresses addresses) {
  if (piece.lanes == 0) return;
  const std::span<std::byte> lds = wave.workgroup->lds;
  if (!all_fit(addresses, piece.lanes, piece.size, lds.size()))
    return detail::access_lds_partly(wave, op, piece, addresses);
  detail::access_region(wave, op, piece, {Space::lds, lds.data()}, addresses);
}

/// So do those of scratch.
void access_scratch(Wave& wave, const Op& op, Piece piece, Addresses addresses);

// These two only move bits, so an observer can apply them to its own shadow of the registers.

/// Stages the data of a store or an atomic. `rows` is the whole register file.
void collect(const Op& op, const Row* rows, Staging& staged);
/// Writes staged bytes to the destination registers, in `lanes`.
void deliver(const Op& op, const Staging& staged, Row* rows, LaneMask lanes);

}  // namespace mxv::emulator
