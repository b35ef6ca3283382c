// Branches, calls, barriers, waits and the hardware registers.
#include <fmt/core.h>

#include "emulator/isa/operand_types.hpp"
#include "emulator/isa/table.hpp"
#include "emulator/program.hpp"
#include "emulator/workgroup.hpp"

namespace mxv::emulator::isa {
namespace {

constexpr Operand scalar_register(Register first, uint8_t count) {
  return {.first = first, .count = count, .kind = Operand::Kind::scalar};
}

void nothing(Wave& /*wave*/, const Op& /*op*/) {}

void jump(Wave& wave, const Op* target) {
  if (target == nullptr) throw Fault(FindingKind::crash, "the wave jumps to an address that holds no instruction");
  wave.next = target;
}

void jump_to_address(Wave& wave, u64 address) {
  const Program& program = *wave.workgroup->dispatch().program;
  jump(wave, program.at(address - program.base()));
}

u64 following_address(const Wave& wave, const Op& op) {
  return wave.workgroup->dispatch().program->base() + op.offset + op.length;
}

/// Taken when `tested` is not zero, or when it is.
template <bool WhenSet>
void add_branch(Table& table, const std::string& mnemonic, Operand tested) {
  table.add(mnemonic, [=](Text& text, Op& op) {
    op.traits = ends_run;
    op.src[0] = tested;
    op.immediate[0] = static_cast<i16>(text.integer());
    op.execute = [](Wave& wave, const Op& self) {
      if ((wave.uniform(self.src[0]) != 0) == WhenSet) jump(wave, self.target);
    };
  });
}

void add_plain(Table& table, const std::string& mnemonic, uint32_t traits, Op::Handler execute) {
  table.add(mnemonic, [=](Text& text, Op& op) {
    op.traits = traits;
    op.execute = execute;
    if (text.operands_left() != 0) op.immediate[0] = static_cast<i32>(text.integer());
  });
}

void decode_wait(Text& text, Op& op) {
  const auto count = [&](std::string_view counter, i64 most) {
    const auto items = text.list(counter);
    return static_cast<i32>(items && !items->empty() ? std::clamp<i64>(parse_integer(items->front()), 0, most) : most);
  };
  op.traits = waits;
  op.immediate = {count("vmcnt", 63), count("lgkmcnt", 15)};
  count("expcnt", 7);
  op.execute = nothing;
}

void define_calls(Table& table) {
  table.add("s_getpc_b64", [](Text& text, Op& op) {
    op.dst = text.scalar_destination();
    op.execute = [](Wave& wave, const Op& self) { wave.set_uniform(self.dst, following_address(wave, self)); };
  });
  table.add("s_setpc_b64", [](Text& text, Op& op) {
    op.traits = ends_run;
    op.src[0] = text.scalar(Type::b64);
    op.execute = [](Wave& wave, const Op& self) { jump_to_address(wave, wave.uniform(self.src[0])); };
  });
  table.add("s_swappc_b64", [](Text& text, Op& op) {
    op.traits = ends_run;
    op.dst = text.scalar_destination();
    op.src[0] = text.scalar(Type::b64);
    op.execute = [](Wave& wave, const Op& self) {
      jump_to_address(wave, wave.uniform(self.src[0]));
      wave.set_uniform(self.dst, following_address(wave, self));
    };
  });
  table.add("s_call_b64", [](Text& text, Op& op) {
    op.traits = ends_run;
    op.dst = text.scalar_destination();
    op.immediate[0] = static_cast<i16>(text.integer());
    op.execute = [](Wave& wave, const Op& self) {
      jump(wave, self.target);
      wave.set_uniform(self.dst, following_address(wave, self));
    };
  });
}

/// Gives the register's name, and leaves the field's offset in immediate[0] and its mask in immediate[1].
std::string_view decode_hardware_register(Text& text, Op& op) {
  const auto items = text.list("hwreg");
  if (!items || items->empty()) throw Refusal("the hardware register has no name");
  const bool partial = items->size() == 3;
  const u32 offset = partial ? parse_integer((*items)[1]) & 31 : 0;
  const u64 width = partial ? std::min<u64>(parse_integer((*items)[2]), 32) : 32;
  op.immediate = {static_cast<i32>(offset), static_cast<i32>(((u64{1} << width) - 1) << offset)};
  return items->front();
}

u32 mode_of(const Wave& wave) { return wave.mode; }

/// In its default partitioning, an MI355X deals workgroups to its eight chiplets in turn.
u32 chiplet_of(const Wave& wave) { return wave.workgroup->index() % 8; }

template <u32 (*Read)(const Wave&)>
void get_field(Wave& wave, const Op& op) {
  wave.set_uniform(op.dst, (Read(wave) & static_cast<u32>(op.immediate[1])) >> op.immediate[0]);
}

void set_mode(Wave& wave, const Op& op) {
  constexpr u32 kModelled = 0x3FF | mode::kFp16Overflow | mode::kGprIndexing;
  const auto mask = static_cast<u32>(op.immediate[1]);
  const u32 bits = static_cast<u32>(wave.uniform(op.src[0])) << op.immediate[0] & mask;
  if ((bits & ~kModelled) != 0)
    throw Fault(FindingKind::unsupported, fmt::format("MODE bits {:#x} are not modelled", bits & ~kModelled));
  wave.mode = (wave.mode & ~mask) | bits;
}

i32 indexed_operands(Text& text) {
  i32 enabled = 0;
  for (const std::string_view name : text.list("gpr_idx").value_or(std::vector<std::string_view>{})) {
    enabled |= name == "DST" ? 8 : 1 << (name.back() & 3);
  }
  return enabled;
}

void define_mode(Table& table) {
  table.add("s_getreg_b32", [](Text& text, Op& op) {
    op.traits = gets_hardware_register;
    op.dst = text.scalar_destination();
    const std::string_view name = decode_hardware_register(text, op);
    if (name != "HW_REG_MODE" && name != "HW_REG_XCC_ID") throw Refusal(fmt::format("{} is not modelled", name));
    op.execute = name == "HW_REG_MODE" ? get_field<mode_of> : get_field<chiplet_of>;
  });
  for (const char* mnemonic : {"s_setreg_b32", "s_setreg_imm32_b32"}) {
    table.add(mnemonic, [](Text& text, Op& op) {
      op.traits = sets_hardware_register | ends_run;
      if (decode_hardware_register(text, op) != "HW_REG_MODE") throw Refusal("only writes to MODE are modelled");
      op.src[0] = text.scalar(Type::b32);
      op.execute = set_mode;
    });
  }
  table.add("s_set_gpr_idx_on", [](Text& text, Op& op) {
    op.traits = ends_run;
    op.dst = scalar_register(reg::kM0, 1);
    op.src[0] = text.scalar(Type::b32);
    op.immediate[1] = indexed_operands(text);
    op.execute = [](Wave& wave, const Op& self) {
      u32& m0 = wave.scalar(reg::kM0);
      m0 = (m0 & ~0xF0FFU) | (wave.uniform(self.src[0]) & 0xFF) | self.immediate[1] << 12;
      wave.mode |= mode::kGprIndexing;
    };
  });
  table.add("s_set_gpr_idx_idx", [](Text& text, Op& op) {
    op.dst = scalar_register(reg::kM0, 1);
    op.src[0] = text.scalar(Type::b32);
    op.execute = [](Wave& wave, const Op& self) {
      wave.scalar(reg::kM0) = (wave.scalar(reg::kM0) & ~0xFFU) | (wave.uniform(self.src[0]) & 0xFF);
    };
  });
  table.add("s_setvskip", [](Text& text, Op& op) {
    op.traits = ends_run;
    op.src[0] = text.scalar(Type::b32);
    op.src[1] = text.scalar(Type::b32);
    op.execute = [](Wave& wave, const Op& self) {
      const bool skips = (wave.uniform(self.src[0]) >> (wave.uniform(self.src[1]) & 31) & 1) != 0;
      wave.mode = skips ? wave.mode | mode::kSkipsVector : wave.mode & ~mode::kSkipsVector;
    };
  });
  add_plain(table, "s_set_gpr_idx_off", ends_run, [](Wave& wave, const Op&) { wave.mode &= ~mode::kGprIndexing; });
}

}  // namespace

void define_control(Table& table) {
  table.group("Control", "The ISA guide. Compiled kernels and aiter's assembly give exact results through it.");
  add_branch<false>(table, "s_branch", {});
  add_branch<false>(table, "s_cbranch_scc0", scalar_register(reg::kScc, 1));
  add_branch<true>(table, "s_cbranch_scc1", scalar_register(reg::kScc, 1));
  add_branch<false>(table, "s_cbranch_vccz", scalar_register(reg::kVcc, 2));
  add_branch<true>(table, "s_cbranch_vccnz", scalar_register(reg::kVcc, 2));
  add_branch<false>(table, "s_cbranch_execz", scalar_register(reg::kExec, 2));
  add_branch<true>(table, "s_cbranch_execnz", scalar_register(reg::kExec, 2));
  add_plain(table, "s_endpgm", ends_run, [](Wave& wave, const Op&) { wave.state = Wave::State::ended; });
  add_plain(table, "s_barrier", ends_run, [](Wave& wave, const Op&) { wave.state = Wave::State::at_barrier; });
  add_plain(table, "s_sleep", ends_run, [](Wave& wave, const Op&) { wave.state = Wave::State::sleeping; });
  add_plain(table, "s_trap", ends_run, [](Wave&, const Op&) {
    throw Fault(FindingKind::crash, "the kernel traps, as it does on a failed assertion or an abort");
  });
  for (const char* hint :
       {"s_nop", "s_setprio", "s_wakeup", "s_icache_inv", "s_dcache_inv", "s_dcache_inv_vol", "s_dcache_wb",
        "s_dcache_wb_vol", "s_incperflevel", "s_decperflevel", "s_ttracedata", "v_nop"}) {
    add_plain(table, hint, 0, nothing);
  }
  table.add("s_waitcnt", decode_wait);
  define_calls(table);
  define_mode(table);
  // A clock that counts the wave's instructions is the same in every run.
  for (const char* clock : {"s_memtime", "s_memrealtime"}) {
    table.add(clock, [](Text& text, Op& op) {
      op.unit = Unit::scalar_memory;
      op.dst = text.scalar_destination();
      op.execute = [](Wave& wave, const Op& self) { wave.set_uniform(self.dst, wave.instructions); };
    });
  }
}

}  // namespace mxv::emulator::isa
