#include "emulator/transfer.hpp"

#include "emulator/host_services.hpp"
#include "support/cpu_path.hpp"

namespace mxv::emulator {
namespace {

using detail::Region;

template <class Test>
LaneMask lanes_where(LaneMask lanes, Test test) {
  LaneMask found = 0;
  for_each_bit(lanes, [&](unsigned lane) { found |= LaneMask{test(lane)} << lane; });
  return found;
}

/// Calls `copy(lane, size, stride)` for each lane, with numbers that are constants where that is worth it.
template <class Copy>
void for_each_lane(Piece piece, std::size_t stride, Copy copy) {
  const auto with = [&](auto bytes, auto step) {
    if (piece.lanes != kAllLanes) return for_each_bit(piece.lanes, [&](std::size_t lane) { copy(lane, bytes, step); });
#pragma GCC unroll 16
    for (std::size_t lane = 0; lane < kWaveSize; ++lane) copy(lane, bytes, step);
  };
  constexpr std::integral_constant<std::size_t, 16> sixteen;
  constexpr std::integral_constant<std::size_t, 4> four;
  if (piece.size == sixteen && stride == sixteen) return with(sixteen, sixteen);
  if (piece.size == 8) return with(std::integral_constant<std::size_t, 8>{}, stride);
  if (piece.size == 4 && stride == four) return with(four, four);
  if (piece.size == 4) return with(four, stride);
  if (piece.size == 2 && stride == four) return with(std::integral_constant<std::size_t, 2>{}, four);
  if (piece.size == 1 && stride == four) return with(std::integral_constant<std::size_t, 1>{}, four);
  for_each_bit(piece.lanes, [&](std::size_t lane) { copy(lane, std::size_t{piece.size}, stride); });
}

std::byte* staged_bytes(Wave& wave, Piece piece) { return wave.workgroup->staging.data() + piece.skip; }

/// A stray load still gives the bytes that do lie in `valid`.
void access_stray(Wave& wave, const Op& op, Piece piece, Space space, const Allocation* nearest, Addresses offsets,
                  std::span<const std::byte> valid) {
  const Access access{.space = space,
                      .action = piece.action,
                      .stray = true,
                      .lanes = piece.lanes,
                      .size = piece.size,
                      .skip = piece.skip,
                      .allocation = nearest,
                      .offsets = offsets,
                      .staged = &wave.workgroup->staging};
  for (Observer* observer : wave.workgroup->observers()) observer->access(wave, op, access);
  if (piece.action == Action::store) return;
  const std::byte outside = space == Space::lds ? std::byte{0} : kPoison;
  for_each_bit(piece.lanes, [&](unsigned lane) {
    for (unsigned byte = 0; byte < piece.size; ++byte) {
      const uint64_t at = offsets[lane] + byte;
      staged_bytes(wave, piece)[lane * lane_stride(op) + byte] = at < valid.size() ? valid[at] : outside;
    }
  });
}

/// Deals with the lanes that lie outside [0, limit), and gives the others.
Piece without_strays(Wave& wave, const Op& op, Piece piece, Space space, Addresses offsets, uint64_t limit,
                     std::span<const std::byte> valid) {
  if (all_fit(offsets, piece.lanes, piece.size, limit)) return piece;
  Piece stray = piece;
  stray.lanes = lanes_where(piece.lanes, [&](unsigned lane) { return !fits(offsets[lane], piece.size, limit); });
  if (stray.lanes != 0) access_stray(wave, op, stray, space, nullptr, offsets, valid);
  piece.lanes &= ~stray.lanes;
  return piece;
}

/// Reads `Count` values of type T for each lane. A destination may hold the addresses.
template <class T, unsigned Count>
void load_lanes(Row* rows, LaneMask lanes, Addresses addresses) {
  const auto load = [=](unsigned lane) {
    const auto* from = reinterpret_cast<const std::byte*>(addresses[lane]);
#pragma GCC unroll 4
    for (unsigned part = 0; part < Count; ++part) {
      T value;
      std::memcpy(&value, from + part * sizeof value, sizeof value);
      rows[part][lane] = static_cast<uint32_t>(int64_t{value});
    }
  };
  if (lanes != kAllLanes) return for_each_bit(lanes, load);
#pragma GCC unroll 16
  for (unsigned lane = 0; lane < kWaveSize; ++lane) load(lane);
}

void access_shared_on_any_path(Wave& wave, const Op& op, Piece piece, const Allocation& allocation, Addresses offsets) {
  Workgroup& group = *wave.workgroup;
  const Region region{Space::global, allocation.data, &allocation};
  const bool apart = group.dispatch().pass == Pass::apart;
  const bool loads = piece.action == Action::load;
  if (piece.action != Action::store) {
    if (apart && !(loads && allocation.read_only)) throw SharedMemoryFound{};
    group.sampled_shared_memory = group.sampled_shared_memory || op.dst;
  }
  (loads ? group.counts.bytes_loaded : group.counts.bytes_stored) += uint64_t{piece.size} * std::popcount(piece.lanes);
  loads ? detail::note_load(wave, piece, allocation, offsets) : allocation.note_write();
  if (!loads && apart) group.writer->claim(wave.index, allocation, offsets, piece.lanes, piece.size);
  access_region(wave, op, piece, region, offsets);
}

/// Takes the lanes that lie within 2 GiB of the first, then those near the first that is left, and so on.
void access_by_windows(Wave& wave, const Op& op, Piece piece, const WideAddresses& addresses) {
  for (LaneMask left = piece.lanes; left != 0; left &= ~piece.lanes) {
    const uint64_t base = addresses[std::countr_zero(left)] - (uint64_t{1} << 31);
    Row row;
    uint64_t any_bits = 0;
    for (unsigned lane = 0; lane < kWaveSize; ++lane) {
      row[lane] = static_cast<uint32_t>(addresses[lane] - base);
      any_bits |= addresses[lane] - base;
    }
    piece.lanes = any_bits <= UINT32_MAX
                      ? left
                      : lanes_where(left, [&](unsigned lane) { return addresses[lane] - base <= UINT32_MAX; });
    access_global(wave, op, piece, {base, &row});
  }
}

}  // namespace

void detail::update_lanes(Wave& wave, const Op& op, Piece piece, Space space, Addresses addresses) {
  // Float atomics in LDS obey MODE's denormal bits; those in global memory flush f32.
  const uint32_t mode = space == Space::global ? 0 : wave.mode;
  for_each_bit(piece.lanes, [&](unsigned lane) {
    const auto operand = [&](const Operand& source) {
      const uint64_t high = source.count == 2 ? wave.read(source, lane, 1) : 0;
      return wave.read(source, lane) | high << 32;
    };
    void* target = reinterpret_cast<void*>(addresses[lane]);
    uint64_t old = 0;
    std::memcpy(&old, target, piece.size);
    const uint64_t next = op.atomic(old, operand(op.src[data]), operand(op.src[second_data]), mode);
    std::memcpy(target, &next, piece.size);
    std::memcpy(staged_bytes(wave, piece) + lane * lane_stride(op), &old, piece.size);
  });
}

void detail::load_registers(Wave& wave, const Op& op, Addresses addresses) {
  Row* rows = &wave.rows[op.dst.first];
  const LaneMask lanes = wave.exec();
  const bool is_signed = op.dst.sign_extend;
  if (op.size == 1) (is_signed ? load_lanes<int8_t, 1> : load_lanes<uint8_t, 1>)(rows, lanes, addresses);
  if (op.size == 2) (is_signed ? load_lanes<int16_t, 1> : load_lanes<uint16_t, 1>)(rows, lanes, addresses);
  if (op.size == 4) load_lanes<uint32_t, 1>(rows, lanes, addresses);
  if (op.size == 8) load_lanes<uint32_t, 2>(rows, lanes, addresses);
  if (op.size == 12) load_lanes<uint32_t, 3>(rows, lanes, addresses);
  if (op.size == 16) load_lanes<uint32_t, 4>(rows, lanes, addresses);
  if (const Field field = op.dst.field; !field.whole())
    for_each_bit(lanes, [&](unsigned lane) { (*rows)[lane] = (*rows)[lane] << field.shift & field.mask(); });
}

void detail::move_lanes(Wave& wave, const Op& op, Piece piece, Addresses addresses) {
  std::byte* const staged = staged_bytes(wave, piece);
  const auto place = [addresses](std::size_t lane) { return reinterpret_cast<void*>(addresses[lane]); };
  if (piece.action == Action::load) {
    for_each_lane(piece, lane_stride(op), [=](std::size_t lane, auto size, auto stride) {
      std::memcpy(staged + lane * stride, place(lane), size);
    });
  } else {
    for_each_lane(piece, lane_stride(op), [=](std::size_t lane, auto size, auto stride) {
      std::memcpy(place(lane), staged + lane * stride, size);
    });
  }
}

void detail::access_shared(Wave& wave, const Op& op, Piece piece, const Allocation& allocation, Addresses offsets) {
  PerCpuPath<access_shared_on_any_path>::select()(wave, op, piece, allocation, offsets);
}

void detail::access_scattered(Wave& wave, const Op& op, Piece piece, Addresses addresses) {
  if (piece.lanes != 0 && access_host_service(wave, op, piece, addresses)) return;
  const Memory& memory = *wave.workgroup->dispatch().memory;
  for (LaneMask left = piece.lanes; left != 0; left &= ~piece.lanes) {
    const uint64_t first = addresses.first_of(left);
    const Allocation* allocation = memory.find(first);
    const bool inside = allocation != nullptr && allocation->holds(first, piece.size);
    if (allocation == nullptr) allocation = memory.nearest(first);
    const bool live = allocation != nullptr && !allocation->freed;
    piece.lanes = lanes_where(left, [&](unsigned lane) {
      if (live && allocation->holds(addresses[lane], piece.size)) return inside;
      const Allocation* other = memory.find(addresses[lane]);
      // A lane that is far away is the graver fault, and must not hide behind one that is near.
      const bool alike = allocation == nullptr || allocation->is_near(addresses[lane]);
      return !inside && alike && (other == nullptr || other == allocation);
    });
    const Addresses offsets = addresses.relative_to(allocation != nullptr ? allocation->address() : 0);
    if (inside) {
      access_allocation(wave, op, piece, *allocation, offsets);
      continue;
    }
    const LaneMask starts_inside = lanes_where(live && piece.action == Action::load ? piece.lanes : 0,
                                               [&](unsigned lane) { return offsets[lane] < allocation->size; });
    const bool straddles = starts_inside != 0;
    for_each_bit(starts_inside, [&](unsigned lane) {
      const auto size = static_cast<unsigned>(allocation->size - offsets[lane]);
      note_load(wave, {Action::load, LaneMask{1} << lane, size}, *allocation, offsets);
    });
    access_stray(wave, op, piece, Space::global, allocation, offsets,
                 straddles ? std::span(allocation->data, allocation->size) : std::span<std::byte>{});
  }
}

void detail::access_lds_partly(Wave& wave, const Op& op, Piece piece, Addresses addresses) {
  const std::span<std::byte> lds = wave.workgroup->lds;
  const Row offsets = wrapped(addresses);
  piece = without_strays(wave, op, piece, Space::lds, {0, &offsets}, lds.size(), lds);
  if (piece.lanes != 0) access_region(wave, op, piece, {Space::lds, lds.data()}, {0, &offsets});
}

void access_global(Wave& wave, const Op& op, Piece piece, const WideAddresses& addresses) {
  PerCpuPath<access_by_windows>::select()(wave, op, piece, addresses);
}

void access_scratch(Wave& wave, const Op& op, Piece piece, Addresses addresses) {
  const uint64_t each = wave.scratch.size() / kWaveSize;
  Row offsets = wrapped(addresses);
  piece = without_strays(wave, op, piece, Space::scratch, {0, &offsets}, each, {});
  if (piece.lanes == 0) return;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) offsets[lane] += lane * static_cast<uint32_t>(each);
  detail::access_region(wave, op, piece, {Space::scratch, wave.scratch.data()}, {0, &offsets});
}

}  // namespace mxv::emulator
