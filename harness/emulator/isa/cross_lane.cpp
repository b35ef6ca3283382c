// Instructions and modifiers that move values between lanes or registers.
#include <fmt/core.h>

#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

template <class SourceOf>
void map_lanes(Op& op, SourceOf source_of) {
  for (int lane = 0; lane < int{kWaveSize}; ++lane) {
    const int source = source_of(lane);
    op.lane_map[lane] = static_cast<int8_t>(source >= 0 && source < int{kWaveSize} ? source : -1);
  }
}

int item(const std::vector<std::string_view>& items, std::size_t index) {
  if (index >= items.size()) throw Refusal("a lane pattern is incomplete");
  return static_cast<int>(parse_integer(items[index]) & 63);
}

bool decode_dpp_pattern(Text& text, Op& op) {
  struct Pattern {
    const char* name;
    int (*source_of)(int lane, int n);
  };
  static constexpr std::array<Pattern, 11> kPatterns{{
      {"row_shl", [](int lane, int n) { return lane % 16 + n < 16 ? lane + n : -1; }},
      {"row_shr", [](int lane, int n) { return lane % 16 >= n ? lane - n : -1; }},
      {"row_ror", [](int lane, int n) { return lane / 16 * 16 + ((lane - n) & 15); }},
      {"wave_shl", [](int lane, int) { return lane + 1; }},
      {"wave_shr", [](int lane, int) { return lane - 1; }},
      {"wave_rol", [](int lane, int) { return (lane + 1) & 63; }},
      {"wave_ror", [](int lane, int) { return (lane - 1) & 63; }},
      {"row_mirror", [](int lane, int) { return lane ^ 15; }},
      {"row_half_mirror", [](int lane, int) { return lane ^ 7; }},
      {"row_bcast", [](int lane, int n) { return n == 15 ? lane / 16 * 16 - 1 : (lane >= 32 ? 31 : -1); }},
      {"row_newbcast", [](int lane, int n) { return lane / 16 * 16 + n; }},
  }};
  if (const auto quad = text.list("quad_perm")) {
    map_lanes(op, [&](int lane) { return lane / 4 * 4 + item(*quad, lane % 4); });
    return true;
  }
  for (const Pattern& pattern : kPatterns) {
    const i64 amount = text.flag(pattern.name) ? 0 : text.number(pattern.name, -1);
    if (amount < 0) continue;
    map_lanes(op, [&](int lane) { return pattern.source_of(lane, static_cast<int>(amount & 63)); });
    return true;
  }
  return false;
}

// ds_swizzle works within halves of the wave. LLVM prints its offset as one of these patterns.
void decode_swizzle(Text& text, Op& op) {
  const auto pattern = text.value("offset");
  if (!pattern) return map_lanes(op, [](int lane) { return lane & 32; });
  const auto items = split_list(*pattern);
  const std::string_view name = items.empty() ? *pattern : items[0];
  if (name == "QUAD_PERM") return map_lanes(op, [&](int lane) { return lane / 4 * 4 + item(items, 1 + lane % 4); });
  if (name == "SWAP") return map_lanes(op, [&](int lane) { return lane ^ item(items, 1); });
  if (name == "REVERSE") return map_lanes(op, [&](int lane) { return lane ^ (item(items, 1) - 1); });
  if (name == "BROADCAST") return map_lanes(op, [&](int lane) { return (lane & -item(items, 1)) | item(items, 2); });
  if (name == "ROTATE") {
    const int step = item(items, 1) == 0 ? item(items, 2) : -item(items, 2);
    return map_lanes(op, [&](int lane) { return (lane & 32) | ((lane + step) & 31); });
  }
  if (name != "BITMASK_PERM" || items.size() != 2 || items[1].size() != 7) {
    throw Refusal(fmt::format("the swizzle {} is not modelled", name));
  }
  map_lanes(op, [&](int lane) {
    int source = lane & 32;
    for (int bit = 0; bit < 5; ++bit) {
      const char rule = items[1][5 - bit];
      const bool own = (lane >> bit & 1) != 0;
      source |= (rule == '1' || (rule == 'p' && own) || (rule == 'i' && !own) ? 1 : 0) << bit;
    }
    return source;
  });
}

/// Each lane takes the value of lane `source_of(lane)`, or 0 if that one is inactive.
template <class SourceOf>
void gather(Wave& wave, const Op& op, const Row& values, SourceOf source_of) {
  const LaneMask exec = wave.exec();
  Row result;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    const unsigned source = source_of(lane) % kWaveSize;
    result[lane] = has_lane(exec, source) ? values[source] : 0;
  }
  merge(wave.rows[op.dst.first], result, exec);
}

unsigned addressed_lane(const Wave& wave, const Op& op, unsigned lane) {
  return (wave.rows[op.src[0].first][lane] + op.immediate[0]) / 4 % kWaveSize;
}

void add_permute(Table& table, const std::string& mnemonic, Op::Handler execute) {
  table.add(mnemonic, [=](Text& text, Op& op) {
    op.unit = Unit::lds;
    op.traits = cross_lane;
    op.dst = text.vector(1);
    op.src = {text.vector(1), text.vector(1)};
    op.sources = 2;
    op.immediate[0] = static_cast<i32>(text.number("offset"));
    op.execute = execute;
  });
}

void define_lds_shuffles(Table& table) {
  add_permute(table, "ds_bpermute_b32", [](Wave& wave, const Op& op) {
    gather(wave, op, wave.rows[op.src[1].first], [&](unsigned lane) { return addressed_lane(wave, op, lane); });
  });
  add_permute(table, "ds_permute_b32", [](Wave& wave, const Op& op) {
    Row result{};
    for_each_bit(wave.exec(),
                 [&](unsigned lane) { result[addressed_lane(wave, op, lane)] = wave.read(op.src[1], lane); });
    merge(wave.rows[op.dst.first], result, wave.exec());
  });
  table.add("ds_swizzle_b32", [](Text& text, Op& op) {
    op.unit = Unit::lds;
    op.traits = cross_lane;
    op.dst = text.vector(1);
    op.src[op.sources++] = text.vector(1);
    decode_swizzle(text, op);
    op.execute = [](Wave& wave, const Op& self) {
      gather(wave, self, wave.rows[self.src[0].first],
             [&](unsigned lane) { return unsigned(self.lane_map[lane] & 63); });
    };
  });
}

/// Odd groups of `Group` lanes in the first register trade places with even groups in the second. What an inactive
/// partner gives is a guess: its value, or zero.
template <unsigned Group>
void swap_groups(Wave& wave, const Op& op) {
  const LaneMask exec = wave.exec();
  const Row old_first = wave.rows[op.dst.first];
  const Row old_second = wave.rows[op.second_dst.first];
  const auto offered = [&](const Row& row, unsigned lane) {
    return wave.guess == 0 || has_lane(exec, lane) ? row[lane] : 0;
  };
  Row first = old_first;
  Row second = old_second;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    if ((lane & Group) != 0) continue;
    first[lane + Group] = offered(old_second, lane);
    second[lane] = offered(old_first, lane + Group);
  }
  merge(wave.rows[op.dst.first], first, exec);
  merge(wave.rows[op.second_dst.first], second, exec);
}

void add_swap(Table& table, const std::string& mnemonic, uint32_t traits, Op::Handler execute) {
  table.add(mnemonic, [=](Text& text, Op& op) {
    op.unit = Unit::vector_alu;
    op.traits = traits;
    op.dst = op.src[0] = text.vector(1);
    op.second_dst = op.src[1] = text.vector(1);
    op.sources = 2;
    op.execute = execute;
    if (!op.has(swaps_lanes)) return;
    // These matter only under a partial EXEC, which is reported anyway.
    text.number("bound_ctrl");
    text.number("fi");
    op.unspecified = [](const Wave& wave, const Op&) {
      return wave.exec() != kAllLanes ? "a lane swap with an inactive partner" : nullptr;
    };
  });
}

void define_single_lanes(Table& table) {
  table.add("v_readfirstlane_b32", [](Text& text, Op& op) {
    op.unit = Unit::vector_alu;
    op.traits = cross_lane | reads_one_lane;
    op.dst = text.scalar_destination();
    op.src[op.sources++] = text.operand();
    op.execute = [](Wave& wave, const Op& self) {
      wave.set_uniform(self.dst, wave.read(self.src[0], std::countr_zero(wave.exec()) % kWaveSize));
    };
  });
  table.add("v_readlane_b32", [](Text& text, Op& op) {
    op.unit = Unit::vector_alu;
    op.traits = cross_lane | reads_one_lane | selects_lane;
    op.dst = text.scalar_destination();
    op.src = {text.vector(1), text.scalar(Type::b32)};
    op.sources = 2;
    op.execute = [](Wave& wave, const Op& self) {
      wave.set_uniform(self.dst, wave.read(self.src[0], wave.uniform(self.src[1]) % kWaveSize));
    };
  });
  table.add("v_writelane_b32", [](Text& text, Op& op) {
    op.unit = Unit::vector_alu;
    op.traits = cross_lane | ignores_exec | selects_lane;
    op.dst = text.vector(1);
    op.src = {text.scalar(Type::b32), text.scalar(Type::b32)};
    op.sources = 2;
    op.use.add(op.dst.first, 1, false);
    op.execute = [](Wave& wave, const Op& self) {
      wave.rows[self.dst.first][wave.uniform(self.src[1]) % kWaveSize] = wave.read(self.src[0], 0);
    };
  });
}

// op_sel picks one dword of each source, and only that one counts as read.
void decode_packed_move(Text& text, Op& op) {
  op.unit = Unit::vector_alu;
  op.dst = text.vector(2);
  op.src = {text.operand(Type::pk_f32), text.operand(Type::pk_f32)};
  op.sources = 2;
  const uint32_t select = text.bits("op_sel");
  text.bits("op_sel_hi");
  for (unsigned index = 0; index < 2; ++index) {
    Operand& source = op.src[index];
    const unsigned part = select >> index & 1;
    source.value >>= 32 * part;
    if (source.count != 2) continue;
    source.first += part;
    source.count = 1;
  }
  op.execute = [](Wave& wave, const Op& self) {
    std::array<Row, 2> result;
    for (unsigned part = 0; part < 2; ++part) {
      for (unsigned lane = 0; lane < kWaveSize; ++lane) result[part][lane] = wave.read(self.src[part], lane);
    }
    for (unsigned part = 0; part < 2; ++part) merge(wave.rows[self.dst.first + part], result[part], wave.exec());
  };
}

}  // namespace

void decode_dpp(Text& text, Op& op) {
  if (!decode_dpp_pattern(text, op)) return;
  op.traits |= uses_dpp | cross_lane;
  const i64 rows = text.number("row_mask", 15);
  const i64 banks = text.number("bank_mask", 15);
  op.dpp_reads_zero = text.number("bound_ctrl", -1) >= 0;
  op.dpp_lanes = 0;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    op.dpp_lanes |= static_cast<LaneMask>(rows >> lane / 16 & banks >> lane / 4 % 4 & 1) << lane;
  }
  // Some lanes may keep their old value.
  op.use.add(op.dst.first, op.dst.count, false);
}

void define_cross_lane(Table& table) {
  table.group("Cross-lane moves, and DPP on any vector instruction",
              "The ISA guide; aiter's assembly depends on v_permlane16_swap. A swap with an inactive partner is "
              "reported as unspecified.");
  define_single_lanes(table);
  define_lds_shuffles(table);
  add_swap(table, "v_permlane16_swap_b32", cross_lane | swaps_lanes, swap_groups<16>);
  add_swap(table, "v_permlane32_swap_b32", cross_lane | swaps_lanes, swap_groups<32>);
  add_swap(table, "v_swap_b32", 0, [](Wave& wave, const Op& op) {
    const Row first = wave.rows[op.dst.first];
    merge(wave.rows[op.dst.first], wave.rows[op.second_dst.first], wave.exec());
    merge(wave.rows[op.second_dst.first], first, wave.exec());
  });
  table.add("v_pk_mov_b32", decode_packed_move);
}

}  // namespace mxv::emulator::isa
