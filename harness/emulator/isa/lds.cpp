// The ds_* loads, stores and atomics.
#include "emulator/isa/memory_forms.hpp"
#include "support/cpu_path.hpp"

namespace mxv::emulator::isa {
namespace {

/// With two addresses, each moves half of the lane's bytes.
template <unsigned AddressCount>
void execute_lds(Wave& wave, const Op& op) {
  stage(wave, op, [&]() __attribute__((always_inline)) {
    const Row& base = wave.rows[op.src[vector_address].first];
    const unsigned size = op.size / AddressCount;
    for (unsigned which = 0; which < AddressCount; ++which) {
      access_lds(wave, op, {op.action, wave.exec(), size, which * size},
                 {static_cast<u32>(op.immediate[which]), &base});
    }
  });
}

void execute_transposing(Wave& wave, const Op& op) {
  if (wave.exec() != kAllLanes)
    throw Fault(FindingKind::unsupported, "a transposing read is modelled only with every lane active");
  execute_lds<1>(wave, op);
}

void decode_address(Text& text, Op& op) {
  op.unit = Unit::lds;
  op.src[vector_address] = text.vector(1);
  op.immediate[0] = static_cast<i32>(text.number("offset"));
  op.execute = PerCpuPath<execute_lds<1>>::select();
}

void decode_two_addresses(Text& text, Op& op, unsigned step) {
  decode_address(text, op);
  op.immediate = {static_cast<i32>(text.number("offset0") * step), static_cast<i32>(text.number("offset1") * step)};
  op.execute = PerCpuPath<execute_lds<2>>::select();
}

void define_two_addresses(Table& table, u8 size, unsigned stride) {
  const std::string suffix = (stride == 1 ? "2_b" : "2st64_b") + std::to_string(8 * size);
  table.add("ds_read" + suffix, [=](Text& text, Op& op) {
    decode_destination(text, op, {.size = static_cast<u8>(2 * size)});
    decode_two_addresses(text, op, size * stride);
  });
  table.add("ds_write" + suffix, [=](Text& text, Op& op) {
    decode_two_addresses(text, op, size * stride);
    decode_data(text, op, {.size = size});
    op.src[second_data] = text.vector(registers_for(size));
    op.size = 2 * size;
  });
}

void define_atomic(Table& table, const Atomic& atomic, bool returns) {
  std::string name = atomic.lds;
  name.replace(name.find('%'), 1, returns ? "_rtn" : "");
  table.add("ds_" + name, [=](Text& text, Op& op) {
    if (returns) op.dst = text.vector(registers_for(atomic.size));
    decode_address(text, op);
    decode_data(text, op, {.size = atomic.size});
    if (atomic.has_second_operand) op.src[second_data] = text.vector(registers_for(atomic.size));
    op.action = Action::atomic;
    op.atomic = atomic.update;
  });
}

void define_transposing(Table& table, i32 width, uint32_t traits) {
  const u8 size = width == 6 ? 12 : 8;
  table.add("ds_read_b" + std::to_string(8 * size) + "_tr_b" + std::to_string(width), [=](Text& text, Op& op) {
    decode_destination(text, op, {.size = size});
    decode_address(text, op);
    op.traits = cross_lane | traits;
    op.immediate[1] = width;
    op.execute = execute_transposing;
  });
}

}  // namespace

void define_lds(Table& table) {
  table.group("LDS", "The ISA guide. Compiled kernels and aiter's assembly give exact results through it.");
  for (const Width& width : load_widths()) {
    table.add(std::string("ds_read_") + width.lds, [=](Text& text, Op& op) {
      decode_destination(text, op, width);
      decode_address(text, op);
    });
  }
  for (const Width& width : store_widths()) {
    table.add(std::string("ds_write_") + width.lds, [=](Text& text, Op& op) {
      decode_address(text, op);
      decode_data(text, op, width);
    });
  }
  for (const unsigned stride : {1, 64}) {
    define_two_addresses(table, 4, stride);
    define_two_addresses(table, 8, stride);
  }
  for (const Atomic& atomic : atomics()) {
    if (atomic.lds.empty()) continue;
    define_atomic(table, atomic, true);
    if (!atomic.lds.starts_with("wrxchg")) define_atomic(table, atomic, false);
  }
  table.group(
      "Transposing LDS reads",
      "A hardware measurement by AMD gives the lane map of b16. Triton's kernels give exact products through b8 "
      "and b4. The map of b6 follows by analogy, and is reported as unspecified.");
  define_transposing(table, 16, 0);
  define_transposing(table, 8, 0);
  define_transposing(table, 6, assumed);
  define_transposing(table, 4, 0);
}

}  // namespace mxv::emulator::isa
