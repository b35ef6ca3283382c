#include "emulator/transfer.hpp"

#include <algorithm>

#include "emulator/workgroup.hpp"
#include "support/cpu_path.hpp"

namespace mxv::emulator {
namespace {

struct Hull {
  uint64_t lowest;
  uint64_t highest;
  /// Every lane takes part, and their bytes follow one another.
  bool contiguous;
};

template <class Offset>
Hull hull_as(const Addresses& offsets, Offset size) {
  Offset lowest = ~Offset{0};
  Offset highest = 0;
  Offset gaps = 0;
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    const auto offset = static_cast<Offset>(offsets[lane]);
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
    gaps |= offset - static_cast<Offset>(offsets[0]) - lane * size;
  }
  return {lowest, highest, gaps == 0 && lowest == offsets[0]};
}

/// Makes the addresses of `lanes` relative to `base`, and gives every other lane the first one's.
Hull rebase_lanes(Addresses& addresses, LaneMask lanes, uint64_t base, unsigned size) {
  const uint64_t first = addresses[std::countr_zero(lanes)] - base;
  if (std::has_single_bit(lanes)) {
    addresses.fill(first);
    return {first, first, false};
  }
  uint64_t any_bits = 0;
  if (lanes == all_lanes) {
    for (uint64_t& address : addresses) any_bits |= address -= base;
  } else {
    for (uint64_t lane = 0; lane < wave_size; ++lane)
      any_bits |= addresses[lane] = (lanes >> lane & 1) != 0 ? addresses[lane] - base : first;
  }
  // Before AVX-512, only values of 32 bits have a vector minimum, maximum and product.
  return any_bits >> 32 == 0 ? hull_as<uint32_t>(addresses, size) : hull_as<uint64_t>(addresses, size);
}

Hull rebase(Addresses& addresses, LaneMask lanes, uint64_t base, unsigned size) {
  return PerCpuPath<rebase_lanes>::select()(addresses, lanes, base, size);
}

bool fits(uint64_t offset, unsigned size, uint64_t limit) { return offset <= limit && size <= limit - offset; }

template <class Test>
LaneMask lanes_where(LaneMask lanes, Test test) {
  LaneMask found = 0;
  for_each_bit(lanes, [&](unsigned lane) { found |= LaneMask{test(lane)} << lane; });
  return found;
}

/// Calls `copy(lane, size)` for each lane, with a size that is a constant where that is worth it.
template <class Copy>
void for_each_lane(LaneMask lanes, unsigned size, Copy copy) {
  const auto with_size = [&](auto bytes) {
    if (lanes != all_lanes) return for_each_bit(lanes, [&](unsigned lane) { copy(lane, bytes); });
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < wave_size; ++lane) copy(lane, bytes);
  };
  if (size == 16) return with_size(std::integral_constant<size_t, 16>{});
  if (size == 8) return with_size(std::integral_constant<size_t, 8>{});
  if (size == 4) return with_size(std::integral_constant<size_t, 4>{});
  if (size == 2) return with_size(std::integral_constant<size_t, 2>{});
  if (size == 1) return with_size(std::integral_constant<size_t, 1>{});
  with_size(size_t{size});
}

class Transfer {
 public:
  Transfer(Wave& wave, const Op& op, Piece piece, Space space)
      : wave_(wave),
        op_(op),
        group_(*wave.workgroup),
        staged_(group_.staging.data() + piece.skip),
        stride_(lane_stride(op)),
        access_{
            .space = space, .action = piece.action, .size = piece.size, .skip = piece.skip, .staged = &group_.staging} {
  }

  void within(const Allocation& allocation, LaneMask lanes, const Addresses& offsets, const Hull& hull) {
    access_.allocation = &allocation;
    const bool apart = group_.dispatch().pass == Pass::apart;
    if (access_.action == Action::atomic || (access_.action == Action::load && op_.has(coherent))) {
      if (apart && (access_.action == Action::atomic || !allocation.read_only)) throw SharedMemoryFound{};
      group_.sampled_shared_memory = group_.sampled_shared_memory || op_.dst;
    }
    (access_.action == Action::load ? group_.counts.bytes_loaded : group_.counts.bytes_stored) +=
        uint64_t{access_.size} * std::popcount(lanes);
    if (access_.action == Action::load) {
      if (apart) StoreLog::note_load(allocation);
      return within(allocation.data, lanes, offsets, hull);
    }
    std::array<Extent, wave_size> extents;
    access_.extents = join_lanes(lanes, offsets, extents);
    announce(allocation.data, lanes, offsets, hull);
    if (!apart) return move(allocation.data, hull);
    std::byte* held = group_.stores.add(allocation, access_.extents);
    for_each_lane(lanes, access_.size, [&](unsigned lane, auto size) {
      std::memcpy(held, staged_ + lane * stride_, size);
      held += size;
    });
  }

  void within(std::byte* memory, LaneMask lanes, const Addresses& offsets, const Hull& hull) {
    announce(memory, lanes, offsets, hull);
    move(memory, hull);
  }

  /// A stray load still gives the bytes that do lie in `valid`.
  void stray(const Allocation* nearest, LaneMask lanes, const Addresses& offsets, std::span<const std::byte> valid) {
    Access access = access_;
    access.stray = true;
    access.allocation = nearest;
    access.lanes = lanes;
    access.offsets = &offsets;
    access.extents = {};
    group_.observer().access(wave_, op_, access);
    if (access.action == Action::store) return;
    const std::byte outside = access.space == Space::lds ? std::byte{0} : poison;
    for_each_bit(lanes, [&](unsigned lane) {
      for (unsigned byte = 0; byte < access.size; ++byte) {
        const uint64_t at = offsets[lane] + byte;
        staged_[lane * stride_ + byte] = at < valid.size() ? valid[at] : outside;
      }
    });
  }

 private:
  std::span<const Extent> join_lanes(LaneMask lanes, const Addresses& offsets,
                                     std::array<Extent, wave_size>& extents) const {
    size_t count = 0;
    uint64_t end = UINT64_MAX;
    for_each_bit(lanes, [&](unsigned lane) {
      if (offsets[lane] != end) extents[count++] = {offsets[lane], 0};
      extents[count - 1].size += access_.size;
      end = offsets[lane] + access_.size;
    });
    return {extents.data(), count};
  }

  void announce(const std::byte* memory, LaneMask lanes, const Addresses& offsets, const Hull& hull) {
    access_.lanes = lanes;
    access_.offsets = &offsets;
    access_.memory = memory;
    access_.lowest = hull.lowest;
    access_.end = hull.highest + access_.size;
    if (group_.watched() || !access_.extents.empty()) group_.observer().access(wave_, op_, access_);
  }

  void move(std::byte* memory, const Hull& hull) const {
    const uint64_t* const offsets = access_.offsets->data();
    std::byte* const staged = staged_;
    const size_t stride = stride_;
    const bool one_block = hull.contiguous && access_.size == stride;
    if (one_block && access_.action == Action::load) {
      std::memcpy(staged, memory + hull.lowest, wave_size * stride);
    } else if (one_block && access_.action == Action::store) {
      std::memcpy(memory + hull.lowest, staged, wave_size * stride);
    } else if (access_.action == Action::load) {
      for_each_lane(access_.lanes, access_.size, [=](unsigned lane, auto size) {
        std::memcpy(staged + lane * stride, memory + offsets[lane], size);
      });
    } else if (access_.action == Action::store) {
      for_each_lane(access_.lanes, access_.size, [=](unsigned lane, auto size) {
        std::memcpy(memory + offsets[lane], staged + lane * stride, size);
      });
    } else {
      for_each_bit(access_.lanes, [&](unsigned lane) { update(memory + offsets[lane], lane); });
    }
  }

  void update(std::byte* target, unsigned lane) const {
    const auto operand = [&](const Operand& source) {
      const uint64_t high = source.count == 2 ? wave_.read(source, lane, 1) : 0;
      return wave_.read(source, lane) | high << 32;
    };
    uint64_t old = 0;
    std::memcpy(&old, target, access_.size);
    // Float atomics in LDS obey MODE's denormal bits; those in global memory flush f32.
    const uint32_t mode = access_.space == Space::global ? 0 : wave_.mode;
    const uint64_t next = op_.atomic(old, operand(op_.src[data]), operand(op_.src[second_data]), mode);
    std::memcpy(target, &next, access_.size);
    std::memcpy(staged_ + lane * stride_, &old, access_.size);
  }

  Wave& wave_;
  const Op& op_;
  Workgroup& group_;
  std::byte* staged_;
  size_t stride_;
  Access access_;
};

// The lanes go to several allocations, or some to none.
void access_scattered(Wave& wave, const Op& op, Piece piece, const Addresses& addresses) {
  const Dispatch& dispatch = wave.workgroup->dispatch();
  const Memory& memory = *dispatch.memory;
  for (LaneMask left = piece.lanes; left != 0;) {
    const uint64_t first = addresses[std::countr_zero(left)];
    const Allocation* allocation = memory.find(first);
    const bool inside = allocation != nullptr && allocation->holds(first, piece.size);
    if (allocation == nullptr) allocation = memory.nearest(first);
    const bool live = allocation != nullptr && !allocation->freed;
    const LaneMask lanes = lanes_where(left, [&](unsigned lane) {
      if (live && allocation->holds(addresses[lane], piece.size)) return inside;
      const Allocation* other = memory.find(addresses[lane]);
      return !inside && (other == nullptr || other == allocation);
    });
    left &= ~lanes;
    Addresses offsets = addresses;
    const Hull hull = rebase(offsets, lanes, allocation != nullptr ? allocation->address() : 0, piece.size);
    Transfer transfer(wave, op, piece, Space::global);
    if (inside) {
      transfer.within(*allocation, lanes, offsets, hull);
      continue;
    }
    const bool straddles = live && piece.action == Action::load && hull.lowest < allocation->size;
    if (straddles && dispatch.pass == Pass::apart) StoreLog::note_load(*allocation);
    transfer.stray(allocation, lanes, offsets,
                   straddles ? std::span(allocation->data, allocation->size) : std::span<std::byte>{});
  }
}

}  // namespace

void access_global(Wave& wave, const Op& op, Piece piece, Addresses& addresses) {
  if (piece.lanes == 0) return;
  if (const Allocation* allocation =
          wave.workgroup->dispatch().memory->find(addresses[std::countr_zero(piece.lanes)])) {
    const Hull hull = rebase(addresses, piece.lanes, allocation->address(), piece.size);
    if (fits(hull.highest, piece.size, allocation->size)) {
      return Transfer(wave, op, piece, Space::global).within(*allocation, piece.lanes, addresses, hull);
    }
    for (uint64_t& address : addresses) address += allocation->address();
  }
  access_scattered(wave, op, piece, addresses);
}

void access_lds(Wave& wave, const Op& op, Piece piece, Addresses& addresses) {
  if (piece.lanes == 0) return;
  std::vector<std::byte>& lds = wave.workgroup->lds;
  Transfer transfer(wave, op, piece, Space::lds);
  const Hull hull = rebase(addresses, piece.lanes, 0, piece.size);
  if (fits(hull.highest, piece.size, lds.size())) return transfer.within(lds.data(), piece.lanes, addresses, hull);
  const LaneMask stray =
      lanes_where(piece.lanes, [&](unsigned lane) { return !fits(addresses[lane], piece.size, lds.size()); });
  transfer.stray(nullptr, stray, addresses, lds);
  piece.lanes &= ~stray;
  access_lds(wave, op, piece, addresses);
}

void access_scratch(Wave& wave, const Op& op, Piece piece, Addresses& addresses) {
  const uint64_t each = wave.scratch.size() / wave_size;
  Transfer transfer(wave, op, piece, Space::scratch);
  const LaneMask stray =
      lanes_where(piece.lanes, [&](unsigned lane) { return !fits(addresses[lane], piece.size, each); });
  if (stray != 0) transfer.stray(nullptr, stray, addresses, {});
  const LaneMask lanes = piece.lanes & ~stray;
  if (lanes == 0) return;
  for (unsigned lane = 0; lane < wave_size; ++lane) addresses[lane] += lane * each;
  const Hull hull = rebase(addresses, lanes, 0, piece.size);
  transfer.within(wave.scratch.data(), lanes, addresses, hull);
}

}  // namespace mxv::emulator
