// The part of TaintTracker that follows taints through loads and stores, by way of a shadow of the staging area.
#include <functional>

#include "emulator/transfer.hpp"
#include "tools/sanitizer/taint_tracker.hpp"

namespace mxv::sanitizer {
namespace {

std::size_t staged_index(const Op& op, const Access& access, unsigned lane) {
  return lane * lane_stride(op) + access.skip;
}

Origin::Home home_of(Space space) {
  return space == Space::global ? Origin::Home::global
                                : (space == Space::lds ? Origin::Home::lds : Origin::Home::scratch);
}

}  // namespace

void TaintTracker::begin_staging(const Origin& origin) {
  if (staged_) return;
  context_.course.drop();
  staged_ = true;
  staged_bits_.fill(std::byte{0});
  staged_origin_ = origin;
  rows_.resize(reg::kFirstScalar);
}

void TaintTracker::follow_memory(const Wave& wave, const Op& op) {
  const ShadowRegisters& registers = waves_[wave.index].registers;
  const LaneMask exec = op.unit == Unit::scalar_memory ? kAllLanes : wave.exec();
  const auto tainted_lanes = [&](Register number) {
    return is_vector(number) ? registers.lanes(number) & exec : (registers.lanes(number) != 0 ? exec : 0);
  };
  const auto for_each_register = [&](std::initializer_list<MemoryOperand> operands, auto visit) {
    for (const MemoryOperand operand : operands) {
      for (unsigned part = 0; part < op.src[operand].count; ++part)
        visit(static_cast<Register>(op.src[operand].first + part));
    }
  };
  const auto check_address = [&](Register number) {
    if (const LaneMask lanes = tainted_lanes(number); lanes != 0)
      report(wave, op, number, is_vector(number) ? lanes : 0, true);
  };
  for_each_register({vector_address, scalar_address, scalar_offset}, check_address);
  if (op.has(to_lds)) check_address(reg::kM0);

  for_each_register({data, second_data}, [&](Register number) {
    const LaneMask lanes = tainted_lanes(number);
    if (lanes != 0) begin_staging(registers.origin(number, {wave, op, std::countr_zero(lanes)}));
  });
  if (staged_) {
    for_each_register({data, second_data}, [&](Register number) { rows_[number] = registers.row(number); });
    collect(op, rows_.data(), staged_bits_);
  }
  clear_results(wave, op);
}

void TaintTracker::follow_access(const Wave& wave, const Op& op, const Access& access) {
  if (access.stray) {
    if (taint_ == Taint::stray && access.action != Action::store) load_stray(wave, op, access);
    return;
  }
  if (access.action != Action::store) {
    const ShadowMemory* shadow = access.space == Space::global ? context_.shadows.find(taint_, *access.allocation)
                                 : access.space == Space::lds  ? &lds_
                                                               : &waves_[wave.index].scratch;
    const bool swaps = op.action == Action::atomic && !op.dst && op.mnemonic.find("_atomic_swap") != std::string::npos;
    if (shadow != nullptr && !swaps) load_taints(wave, op, access, *shadow);
  }
  if (access.action != Action::load) store_taints(wave, op, access);
}

// An atomic's old value joins the taints of its operand, and both go back to memory.
void TaintTracker::load_taints(const Wave& wave, const Op& op, const Access& access, const ShadowMemory& shadow) {
  const Bitmap& tainted = shadow.tainted();
  if (access.space == Space::lds ? !context_.footprint.meets(tainted.words()) : !shadow.meets(access)) return;
  for_each_bit(access.lanes, [&](unsigned lane) {
    const uint64_t offset = access.offsets[lane];
    if (!tainted.any(offset, access.size)) return;
    if (!staged_) {
      uint64_t first = offset;
      while (!tainted.test(first)) ++first;
      Origin origin = shadow.at(first).origin;
      if (!origin.place && access.space == Space::scratch) origin.offset %= wave.scratch.size() / kWaveSize;
      if (!origin.place) origin.place = {wave, op, static_cast<int>(lane)};
      begin_staging(origin);
    }
    shadow.add_bits(offset, {&staged_bits_[staged_index(op, access, lane)], access.size});
  });
}

void TaintTracker::load_stray(const Wave& wave, const Op& op, const Access& access) {
  const Allocation* allocation = access.allocation;
  uint64_t valid = access.space == Space::lds ? wave.workgroup->lds.size() : 0;
  if (allocation != nullptr && !allocation->freed) valid = allocation->size;
  const int first = std::countr_zero(access.lanes);
  begin_staging({allocation != nullptr && allocation->freed ? "a load from freed memory" : "a load out of bounds",
                 home_of(access.space),
                 allocation != nullptr ? allocation->id : 0,
                 access.offsets[first],
                 {wave, op, first}});
  for_each_bit(access.lanes, [&](unsigned lane) {
    for (unsigned byte = 0; byte < access.size; ++byte) {
      if (access.offsets[lane] + byte >= valid) staged_bits_[staged_index(op, access, lane) + byte] = std::byte{0xFF};
    }
  });
}

void TaintTracker::store_taints(const Wave& wave, const Op& op, const Access& access) {
  const Addresses offsets = access.offsets;
  ShadowMemory& local = access.space == Space::lds ? lds_ : waves_[wave.index].scratch;
  if (access.space == Space::lds) {
    context_.footprint.clear_in(lds_.tainted().words());
  } else if (access.space == Space::scratch) {
    for_each_bit(access.lanes, [&](unsigned lane) { local.tainted().clear(offsets[lane], access.size); });
  } else if (context_.pass == Pass::in_order) {
    if (ShadowMemory* shadow = context_.shadows.find(taint_, *access.allocation))
      for_each_word(offsets, access.lanes, access.size, std::bind_front(&Bitmap::clear_in_word, &shadow->tainted()));
  }
  if (!staged_) return;
  const Place place(wave, op);
  for_each_bit(access.lanes, [&](unsigned lane) {
    std::array<uint8_t, 16> bits{};
    std::memcpy(bits.data(), &staged_bits_[staged_index(op, access, lane)], access.size);
    if (bits == decltype(bits){}) return;
    if (access.space != Space::global)
      return local.store(offsets[lane], std::span(bits).first(access.size), staged_origin_, place.in_lane(lane));
    const GlobalShadows::Stored stored{taint_, access.allocation, offsets[lane],
                                       bits,   staged_origin_,    place.in_lane(lane)};
    context_.pass == Pass::apart ? context_.stored.push_back(stored) : context_.shadows.store(stored);
  });
}

void TaintTracker::deliver_taints(const Wave& wave, const Op& op) {
  ShadowRegisters& registers = waves_[wave.index].registers;
  const bool scalar = op.unit == Unit::scalar_memory;
  if (!scalar) deliver(op, staged_bits_, rows_.data(), kAllLanes);
  for (unsigned part = 0; part < op.dst.count; ++part) {
    const auto number = static_cast<Register>(op.dst.first + part);
    if (scalar) std::memcpy(rows_[0].data(), &staged_bits_[std::size_t{4} * part], 4);
    registers.set(number, rows_[scalar ? 0 : number], scalar ? kAllLanes : wave.exec(), staged_origin_);
  }
}

}  // namespace mxv::sanitizer
