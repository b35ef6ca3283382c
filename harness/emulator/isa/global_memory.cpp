// Buffer, global, flat, scratch and scalar memory instructions.
#include "emulator/isa/memory_forms.hpp"
#include "support/cpu_path.hpp"

namespace mxv::emulator::isa {
namespace {

enum class Segment : u8 { buffer, global, flat, scratch };

/// What a buffer op keeps in its second immediate.
enum BufferFlag : i32 { has_offset = 1, has_index = 2 };

Piece whole(const Wave& wave, const Op& op) { return {op.action, wave.exec(), op.size}; }

void clear_staging(Wave& wave, const Op& op) {
  std::memset(wave.workgroup->staging.data(), 0, kWaveSize * lane_stride(op));
}

u64 uniform_address(const Wave& wave, const Op& op) {
  return wave.uniform(op.src[scalar_address]) + static_cast<u64>(i64{op.immediate[0]});
}

/// For a vector address of 32 bits, or none.
Addresses narrow_addresses(const Wave& wave, const Op& op) {
  const Operand& vector = op.src[vector_address];
  return {uniform_address(wave, op), vector ? &wave.rows[vector.first] : &kZeroRow};
}

WideAddresses wide_addresses(const Wave& wave, const Op& op) {
  const u64 base = uniform_address(wave, op);
  const Row& low = *narrow_addresses(wave, op).row;
  const Row& high = op.src[vector_address].count == 2 ? (&low)[1] : kZeroRow;
  WideAddresses addresses;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) addresses[lane] = base + (low[lane] | u64{high[lane]} << 32);
  return addresses;
}

[[gnu::always_inline]] inline void access_segment_global(Wave& wave, const Op& op) {
  Addresses addresses = narrow_addresses(wave, op);
  if (op.src[vector_address].count == 2 && wave.exec() != 0) {
    // The lanes mostly share their high dword, which then joins the base.
    const Row& high = addresses.row[1];
    const u32 first = high[std::countr_zero(wave.exec())];
    if (!all_between(high, wave.exec(), first, 0))
      return access_global(wave, op, whole(wave, op), wide_addresses(wave, op));
    addresses.base += u64{first} << 32;
  }
  access_global(wave, op, whole(wave, op), addresses);
}

void access_segment_scratch(Wave& wave, const Op& op) {
  access_scratch(wave, op, whole(wave, op), narrow_addresses(wave, op));
}

void access_segment_flat(Wave& wave, const Op& op) {
  const WideAddresses addresses = wide_addresses(wave, op);
  Piece rest = whole(wave, op);
  Row offsets;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) offsets[lane] = static_cast<u32>(addresses[lane]);
  const auto take_aperture = [&](u64 aperture) {
    Piece piece{op.action, 0, op.size};
    for (unsigned lane = 0; lane < kWaveSize; ++lane)
      piece.lanes |= LaneMask{addresses[lane] - aperture <= UINT32_MAX} << lane;
    piece.lanes &= rest.lanes;
    rest.lanes &= ~piece.lanes;
    return piece;
  };
  access_lds(wave, op, take_aperture(kLdsAperture), {0, &offsets});
  access_scratch(wave, op, take_aperture(kScratchAperture), {0, &offsets});
  access_global(wave, op, rest, addresses);
}

struct Descriptor {
  u64 base;
  u32 stride;
  u32 records;
  bool bound;

  Descriptor(const Wave& wave, Register first)
      : base(wave.pair(first) & ((u64{1} << 48) - 1)),
        stride(wave.scalar(first + 1) >> 16 & 0x3FFF),
        records(wave.scalar(first + 2)),
        bound((wave.scalar(first + 3) >> 15 & 0xF) != 0) {
    if (wave.scalar(first + 1) >> 31 != 0) throw Fault(FindingKind::unsupported, "swizzled buffers are not modelled");
    if ((wave.scalar(first + 3) >> 23 & 1) != 0)
      throw Fault(FindingKind::unsupported, "buffers with add-tid are not modelled");
  }
};

/// The range check counts elements, and the lanes may lie far apart.
[[gnu::noinline]] void access_structured(Wave& wave, const Op& op, const Descriptor& descriptor, Addresses offsets) {
  const Row& indices = wave.rows[op.src[vector_address].first];
  WideAddresses addresses;
  LaneMask inside = 0;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    addresses[lane] = descriptor.base + offsets[lane] + u64{descriptor.stride} * indices[lane];
    inside |= LaneMask{indices[lane] < descriptor.records} << lane;
  }
  inside &= descriptor.bound ? wave.exec() : 0;
  if (inside != wave.exec() && op.action != Action::store) clear_staging(wave, op);
  access_global(wave, op, {op.action, inside, op.size}, addresses);
}

/// A wide access is checked dword by dword.
void access_clipped(Wave& wave, const Op& op, const Descriptor& descriptor, Addresses offsets) {
  const auto lanes_holding = [&](unsigned bytes) {
    LaneMask lanes = 0;
    for (u64 lane = 0; lane < kWaveSize; ++lane) lanes |= LaneMask{offsets[lane] + bytes <= descriptor.records} << lane;
    return lanes & (descriptor.bound ? wave.exec() : 0);
  };
  if (op.action != Action::store) clear_staging(wave, op);
  const LaneMask inside = lanes_holding(op.size);
  Piece piece{op.action, inside, op.size};
  for (unsigned skip = 0;; skip += 4) {
    access_global(wave, op, piece, {descriptor.base + offsets.base + piece.skip, offsets.row});
    if (op.action == Action::atomic || skip + 4 >= op.size) return;
    piece = {op.action, lanes_holding(skip + 4) & ~inside, 4, skip};
    if (piece.lanes == 0) return;
  }
}

// On gfx950 the scalar offset counts in the range check. What fails it loads zero, and stores nothing.
[[gnu::always_inline]] inline void access_segment_buffer(Wave& wave, const Op& op) {
  const Descriptor descriptor(wave, op.src[scalar_address].first);
  const bool indexed = (op.immediate[1] & has_index) != 0;
  const Row* rows = &wave.rows[op.src[vector_address].first];
  const Row& vector_offsets = (op.immediate[1] & has_offset) != 0 ? rows[indexed ? 1 : 0] : kZeroRow;
  const auto immediate = static_cast<u32>(op.immediate[0]);
  Row summed;
  if (immediate != 0) {
    for (unsigned lane = 0; lane < kWaveSize; ++lane) summed[lane] = vector_offsets[lane] + immediate;
  }
  const Addresses offsets{static_cast<u32>(wave.uniform(op.src[scalar_offset])),
                          immediate != 0 ? &summed : &vector_offsets};
  if (indexed && descriptor.stride != 0) return access_structured(wave, op, descriptor, offsets);
  const Piece piece = whole(wave, op);
  if (!descriptor.bound || !all_fit(offsets, piece.lanes, op.size, descriptor.records)) {
    return PerCpuPath<access_clipped>::select()(wave, op, descriptor, offsets);
  }
  access_global(wave, op, piece, {descriptor.base + offsets.base, offsets.row});
}

constexpr Row ramp(u32 step) {
  Row row{};
  for (unsigned lane = 0; lane < kWaveSize; ++lane) row[lane] = lane * step;
  return row;
}

/// Each lane has a slot of 4 or 16 bytes. Narrow values are extended to a dword.
[[gnu::always_inline]] inline void store_staged_to_lds(Wave& wave, const Op& op) {
  static constexpr Row kNarrowSlots = ramp(4);
  static constexpr Row kWideSlots = ramp(16);
  Staging& staged = wave.workgroup->staging;
  for (unsigned lane = 0; op.size < 4 && lane < kWaveSize; ++lane) {
    const bool negative = op.dst.sign_extend && (staged[4 * lane + op.size - 1] & std::byte{0x80}) != std::byte{0};
    std::memset(&staged[4 * lane + op.size], negative ? 0xFF : 0, 4 - op.size);
  }
  const u32 m0 = wave.scalar(reg::kM0) & (op.has(through_descriptor) ? 0x3FFFF : 0x3FFFC);
  const u32 first = m0 + static_cast<u32>(op.immediate[0]);
  // Spelt out, the usual case has its checks done at compile time.
  if (op.size == 16 && wave.exec() == kAllLanes)
    return access_lds(wave, op, {Action::store, kAllLanes, 16}, {first, &kWideSlots});
  access_lds(wave, op, {Action::store, wave.exec(), lane_stride(op)},
             {first, op.size > 4 ? &kWideSlots : &kNarrowSlots});
}

template <auto AccessSegment>
void execute_memory(Wave& wave, const Op& op) {
  stage(wave, op, [&]() __attribute__((always_inline)) { AccessSegment(wave, op); });
  if (op.has(to_lds)) store_staged_to_lds(wave, op);
}

void decode_cache_bits(Text& text, Op& op) {
  if (text.flag("sc1")) op.traits |= coherent;
  if (text.flag("sc0") && op.action != Action::atomic) op.traits |= workgroup_scope;
  text.flag("nt");
}

/// What follows the data in the text.
void decode_addressing(Text& text, Op& op, Segment segment) {
  op.unit = segment == Segment::flat ? Unit::flat_memory : Unit::vector_memory;
  op.immediate[0] = static_cast<i32>(text.number("offset"));
  if (segment == Segment::buffer) {
    op.traits |= through_descriptor;
    op.src[vector_address] = text.vector_or_off();
    op.src[scalar_address] = text.scalar(Type::b32);
    op.src[scalar_offset] = text.scalar(Type::b32);
    op.immediate[1] = (text.flag("offen") ? has_offset : 0) | (text.flag("idxen") ? has_index : 0);
    if (op.src[scalar_address].count != 4 || op.src[vector_address].count != std::popcount<u32>(op.immediate[1])) {
      throw Refusal("its address operands are not modelled");
    }
  } else if (segment != Segment::flat) {
    op.src[scalar_address] = text.scalar(Type::b64);
  }
  decode_cache_bits(text, op);
  const std::array handlers{PerCpuPath<execute_memory<access_segment_buffer>>::select(),
                            PerCpuPath<execute_memory<access_segment_global>>::select(),
                            &execute_memory<access_segment_flat>, &execute_memory<access_segment_scratch>};
  op.execute = handlers[static_cast<unsigned>(segment)];
}

/// Outside buffer instructions, the vector address comes before the data.
void decode_leading_address(Text& text, Op& op, Segment segment) {
  if (segment != Segment::buffer) op.src[vector_address] = text.vector_or_off();
}

void decode_load(Text& text, Op& op, Segment segment, const Width& width, bool into_lds) {
  if (into_lds) {
    op.action = Action::load;
    op.size = width.size;
    op.dst.sign_extend = width.sign_extend;
    op.traits |= to_lds;
    op.use.add(reg::kM0, 1, false);
    if (width.size == 8 || !width.field.whole()) throw Refusal("no load into LDS has this width");
  } else {
    decode_destination(text, op, width);
  }
  decode_leading_address(text, op, segment);
  decode_addressing(text, op, segment);
  if (!into_lds || segment == Segment::buffer) return;
  if (op.immediate[0] < 0) throw Refusal("no source says where in LDS a negative offset puts the data");
  if (width.size == 12) op.traits |= assumed;
}

/// The data is one tuple: the value, then the second operand. A buffer atomic returns the old value there.
void decode_atomic(Text& text, Op& op, Segment segment, const Atomic& atomic) {
  const auto registers = static_cast<u8>(registers_for(atomic.size));
  const bool returns = text.has_flag("sc0");
  if (returns && segment != Segment::buffer) op.dst = text.vector(registers);
  decode_leading_address(text, op, segment);
  op.src[data] = text.vector(atomic.has_second_operand ? 2 * registers : registers);
  op.src[data].count = registers;
  if (atomic.has_second_operand) {
    op.src[second_data] = op.src[data];
    op.src[second_data].first += registers;
  }
  if (returns && segment == Segment::buffer) op.dst = op.src[data];
  op.action = Action::atomic;
  op.size = atomic.size;
  op.atomic = atomic.update;
  decode_addressing(text, op, segment);
}

void define_segment(Table& table, const std::string& name, Segment segment) {
  for (const Width& width : load_widths()) {
    table.add(name + "_load_" + width.global, [=](Text& text, Op& op) {
      decode_load(text, op, segment, width, segment == Segment::buffer && text.flag("lds"));
    });
    if (segment == Segment::global && width.size != 8 && width.field.whole()) {
      table.add(name + "_load_lds_" + width.global,
                [=](Text& text, Op& op) { decode_load(text, op, segment, width, true); });
    }
  }
  for (const Width& width : store_widths()) {
    table.add(name + "_store_" + width.global, [=](Text& text, Op& op) {
      decode_leading_address(text, op, segment);
      decode_data(text, op, width);
      decode_addressing(text, op, segment);
    });
  }
  for (const Atomic& atomic : atomics()) {
    if (atomic.global.empty() || segment == Segment::scratch) continue;
    table.add(name + "_atomic_" + atomic.global, [=](Text& text, Op& op) { decode_atomic(text, op, segment, atomic); });
  }
}

// The emulator has no caches, so these matter only to the observers.
void define_cache_control(Table& table, const std::string& mnemonic, bool writes_back) {
  table.add(mnemonic, [=](Text& text, Op& op) {
    op.unit = Unit::vector_memory;
    decode_cache_bits(text, op);
    if (op.has(coherent)) op.traits |= writes_back ? releases : invalidates;
    op.execute = [](Wave&, const Op&) {};
  });
}

void execute_scalar_load(Wave& wave, const Op& op) {
  const u64 offset = static_cast<u32>(wave.uniform(op.src[scalar_offset])) + static_cast<u64>(i64{op.immediate[0]});
  u64 base = wave.pair(op.src[scalar_address].first);
  unsigned size = op.size;
  Workgroup& group = *wave.workgroup;
  if (op.has(through_descriptor)) {
    const Descriptor descriptor(wave, op.src[scalar_address].first);
    const u64 limit = u64{descriptor.records} * std::max(descriptor.stride, 1U);
    base = descriptor.base;
    size = static_cast<unsigned>(std::min<u64>(size, (limit - std::min(limit, offset)) / 4 * 4));
    std::memset(group.staging.data(), 0, op.size);
  }
  access_global(wave, op, {Action::load, size != 0 ? 1U : 0U, size}, Addresses{(base + offset) & ~u64{3}});
  std::memcpy(&wave.scalar(op.dst.first), group.staging.data(), op.size);
  group.tell_loaded(wave, op);
}

void execute_scalar_write(Wave& wave, const Op& op) {
  const u64 address = wave.pair(op.src[scalar_address].first) + static_cast<u32>(wave.uniform(op.src[scalar_offset])) +
                      static_cast<u64>(i64{op.immediate[0]});
  Workgroup& group = *wave.workgroup;
  std::memcpy(group.staging.data(), &wave.scalar(op.src[data].first), op.size);
  access_global(wave, op, {op.action, 1, op.size}, Addresses{address & ~u64{3}});
  if (!op.dst) return;
  std::memcpy(&wave.scalar(op.dst.first), group.staging.data(), op.size);
  group.tell_loaded(wave, op);
}

void decode_scalar_offset(Text& text, Op& op) {
  const Operand offset = text.scalar(Type::b32);
  const bool fixed = offset.kind == Operand::Kind::constant;
  if (!fixed) op.src[scalar_offset] = offset;
  op.immediate[0] = static_cast<i32>(fixed ? static_cast<i64>(offset.value) : text.number("offset"));
}

/// Without an `atomic` it is a store.
void decode_scalar_write(Text& text, Op& op, u8 size, const Atomic* atomic) {
  const bool glc = text.flag("glc");
  if (atomic == nullptr && !glc) throw Refusal("a scalar store that stays in the scalar cache is not modelled");
  op.unit = Unit::scalar_memory;
  op.action = atomic != nullptr ? Action::atomic : Action::store;
  op.traits = coherent;
  op.size = size;
  op.src[data] = text.scalar_destination();
  op.src[scalar_address] = text.scalar(Type::b64);
  decode_scalar_offset(text, op);
  const bool has_second = atomic != nullptr && atomic->has_second_operand;
  if (op.src[data].count != size / (has_second ? 2 : 4)) throw Refusal("an operand has the wrong width");
  op.src[data].count = size / 4;
  if (has_second) (op.src[second_data] = op.src[data]).first += size / 4;
  if (atomic != nullptr) op.atomic = atomic->update;
  if (atomic != nullptr && glc) op.dst = op.src[data];
  op.execute = execute_scalar_write;
}

void define_scalar_writes(Table& table) {
  for (const Width& width : store_widths()) {
    if (width.size < 4 || width.size == 12) continue;
    table.add(std::string("s_store_") + width.global,
              [=](Text& text, Op& op) { decode_scalar_write(text, op, width.size, nullptr); });
  }
  for (const Atomic& atomic : atomics()) {
    const bool of_floats =
        atomic.global.find("f16") != std::string::npos || atomic.global.find("_f") != std::string::npos;
    if (atomic.global.empty() || of_floats) continue;
    table.add("s_atomic_" + atomic.global,
              [&atomic](Text& text, Op& op) { decode_scalar_write(text, op, atomic.size, &atomic); });
  }
}

void define_scalar_load(Table& table, unsigned dwords, bool buffer) {
  const std::string suffix = dwords == 1 ? "" : "x" + std::to_string(dwords);
  table.add((buffer ? "s_buffer_load_dword" : "s_load_dword") + suffix, [=](Text& text, Op& op) {
    op.unit = Unit::scalar_memory;
    op.action = Action::load;
    op.traits = (buffer ? through_descriptor : 0U) | (text.flag("glc") ? coherent : 0U);
    op.size = static_cast<u8>(4 * dwords);
    op.dst = text.scalar_destination();
    op.src[scalar_address] = text.scalar(Type::b64);
    if (op.dst.count != dwords || op.src[scalar_address].count != (buffer ? 4 : 2)) {
      throw Refusal("an operand has the wrong width");
    }
    decode_scalar_offset(text, op);
    op.execute = PerCpuPath<execute_scalar_load>::select();
  });
}

}  // namespace

void define_global_memory(Table& table) {
  table.group("Buffer memory",
              "The ISA guide, but for the range check: AMD's own emulator records that on gfx950 silicon the scalar "
              "offset counts, and that a clipped load writes zeros to LDS.");
  define_segment(table, "buffer", Segment::buffer);
  define_cache_control(table, "buffer_wbl2", true);
  define_cache_control(table, "buffer_inv", false);
  table.group("Global, flat, scratch and scalar memory", "The ISA guide, and agreement with the host on compiled C++.");
  define_segment(table, "global", Segment::global);
  define_segment(table, "flat", Segment::flat);
  define_segment(table, "scratch", Segment::scratch);
  for (const unsigned dwords : {1, 2, 4, 8, 16}) {
    define_scalar_load(table, dwords, false);
    define_scalar_load(table, dwords, true);
  }
  table.group("Scalar stores and atomics", "The ISA guide. aiter's split-K bf16 GEMMs use them as a semaphore.");
  define_scalar_writes(table);
}

}  // namespace mxv::emulator::isa
