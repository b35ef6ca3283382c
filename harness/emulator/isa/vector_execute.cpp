// Fetches a vector ALU instruction's operands, runs its lane loop, and writes the result under EXEC.
#include <cfenv>

#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

using Kind = Operand::Kind;
using Rows = std::array<Row, 2>;
using Sources = std::array<const Row*, 4>;

bool is_wide(const Operand& operand) { return bits_of(operand.type) == 64 && operand.type != Type::mask; }

/// A scalar or constant operand, as each lane sees it.
const Row* spread(const Wave& wave, const Operand& operand, Rows& spare) {
  const u64 value = wave.uniform(operand);
  const auto [low, high] = std::pair(static_cast<u32>(value), static_cast<u32>(value >> 32));
  if (operand.type == Type::mask) {
    for (unsigned lane = 0; lane < 32; ++lane) {
      spare[0][lane] = low >> lane & 1;
      spare[0][lane + 32] = high >> lane & 1;
    }
  } else {
    spare[0].fill(low);
    if (is_wide(operand)) spare[1].fill(high);
  }
  return spare.data();
}

bool has_modifier(const Operand& operand) {
  return !operand.field.whole() || operand.neg || operand.abs || operand.neg_high || operand.low_from_high ||
         !operand.high_from_high;
}

void extract(Row& row, Field field, bool sign_extend) {
  const unsigned up = 32 - field.shift - field.width;
  const unsigned down = 32 - field.width;
  for (u32& value : row)
    value = sign_extend ? static_cast<u32>(static_cast<i32>(value << up) >> down) : value << up >> down;
}

void set_signs(Row& row, u32 cleared, u32 flipped) {
  for (u32& value : row) value = (value & ~cleared) ^ flipped;
}

void modify_packed(const Operand& operand, Rows& rows) {
  if (operand.type == Type::pk_f32) {
    rows = Rows{rows[operand.low_from_high ? 1 : 0], rows[operand.high_from_high ? 1 : 0]};
    set_signs(rows[0], 0, operand.neg ? 1U << 31 : 0);
    set_signs(rows[1], 0, operand.neg_high ? 1U << 31 : 0);
    return;
  }
  const unsigned low = operand.low_from_high ? 16 : 0;
  const unsigned high = operand.high_from_high ? 16 : 0;
  for (u32& value : rows[0]) value = (value >> low & 0xFFFF) | value >> high << 16;
  set_signs(rows[0], operand.abs ? 0x80008000 : 0, (operand.neg ? 1U << 15 : 0) | (operand.neg_high ? 1U << 31 : 0));
}

void modify(const Operand& operand, Rows& rows) {
  if (is_packed(operand.type)) return modify_packed(operand, rows);
  if (!operand.field.whole()) extract(rows[0], operand.field, operand.sign_extend);
  const u32 sign = bits_of(operand.type) == 16 ? 1U << 15 : 1U << 31;
  set_signs(rows[is_wide(operand) ? 1 : 0], operand.abs ? sign : 0, operand.neg ? sign : 0);
}

/// Applies `change` to each float of `rows`, which hold values of `type`.
template <class Change>
void for_each_float(Type type, Rows& rows, Change change) {
  const auto apply = [&]<class T>(T /*tag*/, u64 bits) { return pack<T>(change(unpack<T>(bits))); };
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    u32& low = rows[0][lane];
    u32& high = rows[1][lane];
    if (type == Type::f32 || type == Type::pk_f32) low = apply(float{}, low);
    if (type == Type::pk_f32) high = apply(float{}, high);
    if (type == Type::f16) low = apply(Half{}, low);
    if (type == Type::pk_f16) low = apply(Half{}, low) | apply(Half{}, low >> 16) << 16;
    if (type == Type::f64) {
      const u64 bits = apply(double{}, low | u64{high} << 32);
      low = static_cast<u32>(bits);
      high = static_cast<u32>(bits >> 32);
    }
  }
}

bool is_single(Type type) { return type == Type::f32 || type == Type::pk_f32; }

[[gnu::noinline]] void flush(Type type, Rows& rows) {
  for_each_float(type, rows, [](auto value) { return flushed(value); });
}

[[gnu::noinline]] void apply_output_modifiers(const Op& op, u32 mode, bool keeps_denormals, Rows& rows) {
  // The hardware ignores mul and div unless it may also flush the result.
  const double scale = (mode & mode::kIeee) != 0 || keeps_denormals ? 1 : op.output_scale;
  for_each_float(op.dst.type, rows, [&]<class T>(T value) {
    if (Layout<T>::is_nan(value)) return op.clamp && (mode & mode::kDx10Clamp) != 0 ? T{} : value;
    const double scaled = value * scale;
    return static_cast<T>(op.clamp ? (scaled > 0 ? std::min(scaled, 1.0) : 0.0) : scaled);
  });
}

/// A loop whose values are narrow reads the row that it writes.
void prepare_result(const Op& op, Rows& result) {
  if (bits_of(op.dst.type) < 32) result[0] = kZeroRow;
}

void run_lanes(Wave& wave, const Op& op, const Sources& sources, Row* result) {
  if (sources[3] != nullptr) wave.fourth_source = *sources[3];
  op.lanes(wave, op, sources[0], sources[1], sources[2], result);
}

/// Runs the loop under MODE's rounding.
[[gnu::noinline]] void run_in_mode(Wave& wave, const Op& op, const Sources& sources, Row* result) {
  const Type type = op.dst.type;
  const bool half = type == Type::f16 || type == Type::pk_f16;
  const u32 rounding = wave.mode >> (is_single(type) ? 0 : 2) & 3;
  const bool rounds = rounding != 0 && !op.has(fixed_rounding) && (half || is_single(type) || type == Type::f64);
  if (half && rounds) throw Fault(FindingKind::unsupported, "f16 results are modelled only when rounded to nearest");
  if (half && !op.has(fixed_rounding) && (wave.mode & mode::kFp16Overflow) != 0) {
    throw Fault(FindingKind::unsupported, "f16 results are not modelled under MODE's FP16_OVFL");
  }
  if (rounds) std::fesetround(std::array{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[rounding]);
  run_lanes(wave, op, sources, result);
  if (rounds) std::fesetround(FE_TONEAREST);
}

/// Gives the lanes that are still to be written.
LaneMask apply_dpp(const Op& op, LaneMask exec, Rows& rows) {
  LaneMask written = exec & op.dpp_lanes;
  for (unsigned part = 0; part < (is_wide(op.src[0]) ? 2U : 1U); ++part) {
    const Row original = rows[part];
    for (unsigned lane = 0; lane < kWaveSize; ++lane) {
      const int8_t from = op.lane_map[lane];
      const bool present = from >= 0 && has_lane(exec, from);
      rows[part][lane] = present ? original[from] : 0;
      if (!present && !op.dpp_reads_zero) written &= ~(LaneMask{1} << lane);
    }
  }
  return written;
}

Row with_field(const Op& op, const Row& old, Row& value) {
  const Field field = op.dst.field;
  if (op.dst.sign_extend) extract(value, {0, field.width}, true);
  const u32 taken = op.dst.sign_extend ? ~0U : field.mask();
  const u32 kept = op.has(keeps_rest) ? ~field.mask() : 0;
  Row row;
  for (unsigned lane = 0; lane < kWaveSize; ++lane)
    row[lane] = (value[lane] << field.shift & taken) | (old[lane] & kept);
  return row;
}

void write_results(Wave& wave, const Op& op, Rows& result, LaneMask lanes) {
  if (op.dst.type == Type::mask) {
    const LaneMask mask = to_mask(result[0]) & lanes;
    wave.set_pair(op.dst.first, mask);
    if (op.has(writes_exec)) wave.set_pair(reg::kExec, mask);
    return;
  }
  Row* destination = &wave.rows[op.dst.first];
  if (op.dst.field.whole()) {
    merge(destination[0], result[0], lanes);
  } else {
    merge(destination[0], with_field(op, destination[0], result[0]), lanes);
  }
  if (is_wide(op.dst)) merge(destination[1], result[1], lanes);
  if (op.second_dst) wave.set_pair(op.second_dst.first, to_mask(wave.flags) & lanes);
}

void execute_modified(Wave& wave, const Op& op) {
  std::array<Rows, 4> operands;
  Rows result;
  prepare_result(op, result);
  Sources sources{};
  LaneMask lanes = wave.exec();
  const bool plain_mode = mode::is_plain(wave.mode);
  for (unsigned index = 0; index < op.sources; ++index) {
    const Operand& source = op.src[index];
    Rows& rows = operands[index];
    const bool moves = index == 0 && op.has(uses_dpp);
    sources[index] = source.kind == Kind::vector ? &wave.rows[source.first] : spread(wave, source, rows);
    if (plain_mode && !moves && !has_modifier(source)) continue;
    if (source.kind == Kind::vector) rows[0] = sources[index][0];
    if (source.kind == Kind::vector && is_wide(source)) rows[1] = sources[index][1];
    sources[index] = rows.data();
    if (moves) lanes = apply_dpp(op, lanes, rows);
    modify(source, rows);
    const u32 keeps = is_single(source.type) ? mode::kF32DenormalsIn : mode::kWideDenormalsIn;
    if ((wave.mode & keeps) == 0) flush(source.type, rows);
    if (source.widen) {
      for (u32& value : rows[0]) value = to_bits(Fp16::decode(value));
    }
  }
  if (plain_mode) {
    run_lanes(wave, op, sources, result.data());
  } else {
    run_in_mode(wave, op, sources, result.data());
  }
  const bool keeps = (wave.mode & (is_single(op.dst.type) ? mode::kF32DenormalsOut : mode::kWideDenormalsOut)) != 0;
  if (op.clamp || op.output_scale != 1) apply_output_modifiers(op, wave.mode, keeps, result);
  if (!keeps) flush(op.dst.type, result);
  write_results(wave, op, result, lanes);
}

bool obeys_mode(const Operand& operand) {
  const Type type = operand.type;
  return is_single(type) || type == Type::f16 || type == Type::pk_f16 || type == Type::f64;
}

/// For an instruction without modifiers.
void execute_plain(Wave& wave, const Op& op) {
  if (!mode::is_plain(wave.mode) && (obeys_mode(op.dst) || obeys_mode(op.src[0]))) [[unlikely]] {
    return PerCpuPath<execute_modified>::select()(wave, op);
  }
  std::array<Rows, 3> operands;
  Rows result;
  prepare_result(op, result);
  Sources sources{};
  for (unsigned index = 0; index < op.sources; ++index) {
    const Operand& source = op.src[index];
    sources[index] = source.kind == Kind::vector ? &wave.rows[source.first] : spread(wave, source, operands[index]);
  }
  run_lanes(wave, op, sources, result.data());
  write_results(wave, op, result, wave.exec());
}

[[gnu::noinline]] void execute_plain_on_this_path(Wave& wave, const Op& op) {
  PerCpuPath<execute_plain>::select()(wave, op);
}

void run_some_lanes(Wave& wave, const Op& op, const Row* first, const Row* second, const Row* third) {
  Rows result;
  prepare_result(op, result);
  op.lanes(wave, op, first, second, third, result.data());
  write_results(wave, op, result, wave.exec());
}

[[gnu::noinline]] void run_some_lanes_on_this_path(Wave& wave, const Op& op, const Row* first, const Row* second,
                                                   const Row* third) {
  PerCpuPath<run_some_lanes>::select()(wave, op, first, second, third);
}

/// For a plain one whose uniform sources are dwords, and whose only result is a vector register or a field of one.
/// Bit i of `Uniform` is set unless source i is a vector register: knowing that here saves the branches on which most
/// of an instruction's time would go.
template <unsigned Count, unsigned Uniform>
void execute_brief(Wave& wave, const Op& op) {
  if (!mode::is_plain(wave.mode)) [[unlikely]] {
    return execute_plain_on_this_path(wave, op);
  }
  Sources sources{};
#pragma GCC unroll 3
  for (unsigned index = 0; index < Count; ++index) {
    if ((Uniform >> index & 1) != 0) {
      wave.spread[index].fill(wave.uniform<u32>(op.brief, index));
      sources[index] = &wave.spread[index];
    } else {
      sources[index] = &wave.rows[op.brief.sources[index]];
    }
  }
  if (wave.exec() == kAllLanes) return run_lanes(wave, op, sources, &wave.rows[op.brief.dst]);
  run_some_lanes_on_this_path(wave, op, sources[0], sources[1], sources[2]);
}

template <unsigned Count, unsigned... Uniform>
Op::Handler brief_handler(unsigned uniform, std::integer_sequence<unsigned, Uniform...> /*all*/) {
  return std::array{PerCpuPath<execute_brief<Count, Uniform>>::select()...}[uniform];
}

bool is_brief(const Op& op) {
  const auto is_wide_uniform = [](const Operand& source) {
    return source && source.kind != Kind::vector && bits_of(source.type) == 64;
  };
  const bool keeps_other_bits = op.has(keeps_rest) && !op.dst.sign_extend && op.dst.field.width == bits_of(op.dst.type);
  return op.dst.kind == Kind::vector && !op.second_dst && (op.dst.field.whole() || keeps_other_bits) &&
         std::ranges::none_of(op.src, is_wide_uniform);
}

}  // namespace

Op::Handler vector_handler(const Op& op) {
  if (op.sources == 0 || op.sources > 3 || op.has(uses_dpp) || op.clamp || op.output_scale != 1 ||
      std::ranges::any_of(op.src, has_modifier)) {
    return PerCpuPath<execute_modified>::select();
  }
  if (!is_brief(op)) return PerCpuPath<execute_plain>::select();
  unsigned uniform = 0;
  for (unsigned index = 0; index < op.sources; ++index)
    uniform |= (op.src[index].kind != Kind::vector ? 1U : 0U) << index;
  if (op.sources == 1) return brief_handler<1>(uniform, std::make_integer_sequence<unsigned, 2>{});
  if (op.sources == 2) return brief_handler<2>(uniform, std::make_integer_sequence<unsigned, 4>{});
  return brief_handler<3>(uniform, std::make_integer_sequence<unsigned, 8>{});
}

}  // namespace mxv::emulator::isa
