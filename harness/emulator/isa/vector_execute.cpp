// Fetches a vector ALU instruction's operands, runs its lane loop, and writes the result under EXEC.
#include <cfenv>
#include <map>
#include <mutex>

#include "emulator/isa/vector_alu.hpp"
#include "emulator/isa/vector_direct.hpp"

namespace mxv::emulator::isa {
namespace {

using Kind = Operand::Kind;
using Rows = std::array<Row, 2>;
/// A fourth is always in `Wave::prepared`.
using Sources = std::array<const Row*, 4>;

bool is_wide(const Operand& operand) { return bits_of(operand.type) == 64 && operand.type != Type::mask; }

/// How a source reaches the lanes.
enum class Form : u8 { rows, dword, pair, mask };

Form form_of(const Operand& operand) {
  if (operand.kind == Kind::vector) return Form::rows;
  return operand.type == Type::mask ? Form::mask : (is_wide(operand) ? Form::pair : Form::dword);
}

/// A uniform value, as each lane sees it.
const Row* spread(u64 value, Form form, Rows& spare) {
  const auto [low, high] = std::pair(static_cast<u32>(value), static_cast<u32>(value >> 32));
  if (form == Form::mask) {
#pragma GCC unroll 4
    for (unsigned first = 0; first < kWaveSize; first += 16) {
      Sixteen ones;
      expand_lanes(value, first, ones);
      ones &= 1;
      std::memcpy(&spare[0][first], &ones, sizeof ones);
    }
  } else {
    spare[0].fill(low);
    if (form == Form::pair) spare[1].fill(high);
  }
  return spare.data();
}

bool has_modifier(const Operand& operand) {
  return !operand.field.whole() || operand.neg || operand.abs || operand.neg_high || operand.low_from_high ||
         !operand.high_from_high;
}

/// `to` may be `from`.
template <class Change>
void transform(const Row& from, Row& to, Change change) {
  MXV_LANES_ARE_INDEPENDENT
  for (unsigned lane = 0; lane < kWaveSize; ++lane) to[lane] = change(from[lane]);
}

void extract(const Row& from, Row& to, Field field, bool sign_extend) {
  const unsigned up = 32 - field.shift - field.width;
  const unsigned down = 32 - field.width;
  if (!sign_extend) return transform(from, to, [=](u32 value) { return value << up >> down; });
  transform(from, to, [=](u32 value) { return static_cast<i32>(value << up) >> down; });
}

void set_signs(const Row& from, Row& to, u32 cleared, u32 flipped) {
  transform(from, to, [=](u32 value) { return (value & ~cleared) ^ flipped; });
}

void modify_packed(const Operand& operand, const Row* from, Rows& to) {
  if (operand.type == Type::pk_f32) {
    const Row high = from[operand.high_from_high ? 1 : 0];
    set_signs(from[operand.low_from_high ? 1 : 0], to[0], 0, operand.neg ? 1U << 31 : 0);
    return set_signs(high, to[1], 0, operand.neg_high ? 1U << 31 : 0);
  }
  const unsigned low = operand.low_from_high ? 16 : 0;
  const unsigned high = operand.high_from_high ? 16 : 0;
  transform(from[0], to[0], [=](u32 value) { return (value >> low & 0xFFFF) | value >> high << 16; });
  set_signs(to[0], to[0], operand.abs ? 0x80008000 : 0,
            (operand.neg ? 1U << 15 : 0) | (operand.neg_high ? 1U << 31 : 0));
}

/// `from` may be `to`.
void modify(const Operand& operand, const Row* from, Rows& to) {
  if (is_packed(operand.type)) return modify_packed(operand, from, to);
  const u32 sign = bits_of(operand.type) == 16 ? 1U << 15 : 1U << 31;
  const unsigned top = is_wide(operand) ? 1 : 0;
  if (!operand.field.whole()) {
    extract(from[0], to[0], operand.field, operand.sign_extend);
    if (!operand.abs && !operand.neg) return;
    from = to.data();
  }
  if (top != 0) to[0] = from[0];
  set_signs(from[top], to[top], operand.abs ? sign : 0, operand.neg ? sign : 0);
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

[[gnu::noinline]] void flush_any(Type type, Rows& rows) {
  for_each_float(type, rows, [](auto value) { return flushed(value); });
}

void flush(const Operand& operand, Rows& rows) {
  if (!is_single(operand.type)) return is_float(operand.type) ? flush_any(operand.type, rows) : void();
  for (Row& row : std::span(rows).first(is_wide(operand) ? 2 : 1))
    transform(row, row, [](u32 value) { return to_bits(flushed(to_float(value))); });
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

LaneMask run_lanes(Wave& wave, const Op& op, const Sources& sources, Row* result) {
  return op.lanes(wave, op, sources[0], sources[1], sources[2], result);
}

/// Runs the loop under MODE's rounding.
[[gnu::noinline]] LaneMask run_in_mode(Wave& wave, const Op& op, const Sources& sources, Row* result) {
  const Type type = op.dst.type;
  const bool half = type == Type::f16 || type == Type::pk_f16;
  const u32 rounding = wave.mode >> (is_single(type) ? 0 : 2) & 3;
  const bool rounds = rounding != 0 && !op.has(fixed_rounding) && (half || is_single(type) || type == Type::f64);
  if (half && rounds) throw Fault(FindingKind::unsupported, "f16 results are modelled only when rounded to nearest");
  if (half && !op.has(fixed_rounding) && (wave.mode & mode::kFp16Overflow) != 0) {
    throw Fault(FindingKind::unsupported, "f16 results are not modelled under MODE's FP16_OVFL");
  }
  if (rounds) std::fesetround(std::array{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[rounding]);
  const LaneMask flags = run_lanes(wave, op, sources, result);
  if (rounds) std::fesetround(FE_TONEAREST);
  return flags;
}

/// Gives the lanes that are still to be written.
LaneMask apply_dpp(const Op& op, LaneMask exec, const Row* from, Rows& to) {
  Row present;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) present[lane] = op.lane_map[lane] >= 0 ? ~0U : 0;
  for (unsigned lane = 0; exec != kAllLanes && lane < kWaveSize; ++lane)
    present[lane] &= has_lane(exec, op.lane_map[lane] & 63) ? ~0U : 0;
  for (unsigned part = 0; part < (is_wide(op.src[0]) ? 2U : 1U); ++part) {
    Row moved;
    for (unsigned lane = 0; lane < kWaveSize; ++lane) moved[lane] = from[part][op.lane_map[lane] & 63] & present[lane];
    to[part] = moved;
  }
  return exec & op.dpp_lanes & (op.dpp_reads_zero ? kAllLanes : to_mask(present));
}

Row with_field(const Op& op, const Row& old, Row& value) {
  const Field field = op.dst.field;
  if (op.dst.sign_extend) extract(value, value, {0, field.width}, true);
  const u32 taken = op.dst.sign_extend ? ~0U : field.mask();
  const u32 kept = op.has(keeps_rest) ? ~field.mask() : 0;
  Row row;
  for (unsigned lane = 0; lane < kWaveSize; ++lane)
    row[lane] = (value[lane] << field.shift & taken) | (old[lane] & kept);
  return row;
}

void write_results(Wave& wave, const Op& op, Rows& result, LaneMask flags, LaneMask lanes) {
  if (op.writes_flags) write_flags(wave, op, flags & lanes);
  if (op.dst.type == Type::mask) return;
  Row* destination = &wave.rows[op.dst.first];
  if (op.dst.field.whole()) {
    merge(destination[0], result[0], lanes);
  } else {
    merge(destination[0], with_field(op, destination[0], result[0]), lanes);
  }
  if (is_wide(op.dst)) merge(destination[1], result[1], lanes);
}

bool mode_matters(const Wave& wave, const Op& op) { return !mode::is_plain(wave.mode) && op.has(obeys_mode); }

bool has_output_modifier(const Op& op) { return op.clamp || op.output_scale != 1; }

void widen(Rows& rows) {
  transform(rows[0], rows[0], [](u32 value) { return to_bits(Fp16::decode(value)); });
}

/// Gives the source's rows, which are `spare` unless a register holds them as they are.
const Row* fetch(const Wave& wave, const Operand& source, Rows& spare) {
  if (source.kind == Kind::vector) return &wave.rows[source.first];
  return spread(wave.uniform(source), form_of(source), spare);
}

void execute_any(Wave& wave, const Op& op) {
  Sources sources{};
  LaneMask lanes = wave.exec();
  const bool in_mode = mode_matters(wave, op);
  for (unsigned index = 0; index < op.sources; ++index) {
    const Operand& source = op.src[index];
    Rows& rows = wave.prepared[index];
    const Row*& values = sources[index] = fetch(wave, source, rows);
    if (index == 0 && op.has(uses_dpp)) lanes = apply_dpp(op, lanes, std::exchange(values, rows.data()), rows);
    const u32 keeps = is_single(source.type) ? mode::kF32DenormalsIn : mode::kWideDenormalsIn;
    const bool flushes = in_mode && (wave.mode & keeps) == 0;
    if (flushes || has_modifier(source)) modify(source, std::exchange(values, rows.data()), rows);
    if (flushes) flush(source, rows);
    if (source.widen) widen(rows);
  }
  Rows result;
  prepare_result(op, result);
  const LaneMask flags =
      in_mode ? run_in_mode(wave, op, sources, result.data()) : run_lanes(wave, op, sources, result.data());
  const bool keeps = (wave.mode & (is_single(op.dst.type) ? mode::kF32DenormalsOut : mode::kWideDenormalsOut)) != 0;
  if (has_output_modifier(op)) apply_output_modifiers(op, wave.mode, keeps, result);
  if (!keeps) flush(op.dst, result);
  write_results(wave, op, result, flags, lanes);
}

/// The handler of an instruction that `is_direct`.
void execute_in_short(Wave& wave, const Op& op) {
  if (mode_matters(wave, op)) return PerCpuPath<execute_any>::select()(wave, op);
  if (wave.exec() == kAllLanes) return execute_directly(wave, op, kAllLanes);
  if (op.prepare != nullptr) op.prepare(wave, op);
  Rows result;
  prepare_result(op, result);
  const Sources sources{source_rows(wave, op, 0), source_rows(wave, op, 1), source_rows(wave, op, 2)};
  write_results(wave, op, result, run_lanes(wave, op, sources, result.data()), wave.exec());
}

bool needs_preparing(const Op& op, unsigned index) {
  const Operand& source = op.src[index];
  return source.kind == Kind::scalar ||
         (source.kind == Kind::vector ? has_modifier(source) : source.type == Type::mask);
}

void prepare_any(Wave& wave, const Op& op) {
  for (unsigned index = 0; index < op.sources; ++index) {
    if (!needs_preparing(op, index)) continue;
    const Operand& source = op.src[index];
    Rows& rows = wave.prepared[index];
    const Row* values = fetch(wave, source, rows);
    if (has_modifier(source)) modify(source, values, rows);
    if (source.widen) widen(rows);
  }
}

// Most instructions have at most one source to prepare. These two save the branches on which their time would go.

template <Form Spread, unsigned Index>
void prepare_scalar(Wave& wave, const Op& op) {
  const Register number = op.brief.sources[Index];
  spread(Spread == Form::dword ? wave.scalar(number) : wave.pair(number), Spread, wave.prepared[Index]);
}

template <unsigned Index>
void prepare_vector(Wave& wave, const Op& op) {
  modify(op.src[Index], &wave.rows[op.brief.sources[Index]], wave.prepared[Index]);
}

template <unsigned Index>
Op::Handler preparer_of_one(const Op& op) {
  const Operand& source = op.src[Index];
  if (source.kind == Kind::vector && !source.widen) return PerCpuPath<prepare_vector<Index>>::select();
  if (source.kind != Kind::scalar || has_modifier(source)) return PerCpuPath<prepare_any>::select();
  if (form_of(source) == Form::dword) return PerCpuPath<prepare_scalar<Form::dword, Index>>::select();
  if (form_of(source) == Form::pair) return PerCpuPath<prepare_scalar<Form::pair, Index>>::select();
  return PerCpuPath<prepare_scalar<Form::mask, Index>>::select();
}

/// `which` has a bit for each source that needs it.
Op::Handler preparer(const Op& op, unsigned which) {
  if (which == 1) return preparer_of_one<0>(op);
  if (which == 2) return preparer_of_one<1>(op);
  if (which == 4) return preparer_of_one<2>(op);
  return which == 0 ? nullptr : PerCpuPath<prepare_any>::select();
}

/// The constant in every lane, with its modifiers applied. The rows last as long as the process does.
const Row* constant_rows(const Operand& constant) {
  Rows rows{};
  spread(constant.value, form_of(constant), rows);
  modify(constant, rows.data(), rows);
  if (constant.widen) widen(rows);
  static auto& mutex = *new std::mutex;
  static auto& all = *new std::map<std::pair<u32, u32>, Rows>;
  const std::lock_guard lock(mutex);
  return all.try_emplace({rows[0][0], rows[1][0]}, rows).first->second.data();
}

}  // namespace

void write_flags(Wave& wave, const Op& op, LaneMask flags) {
  wave.set_pair(op.second_dst ? op.second_dst.first : op.dst.first, flags);
  if (op.has(writes_exec)) wave.set_pair(reg::kExec, flags);
}

void choose_vector_handler(Op& op) {
  if (is_float(op.dst.type) || is_float(op.src[0].type)) op.traits |= obeys_mode;
  op.writes_flags = op.dst.type == Type::mask || op.second_dst;
  op.execute = PerCpuPath<execute_any>::select();
  const bool keeps_other_bits = op.has(keeps_rest) && !op.dst.sign_extend && op.dst.field.width == bits_of(op.dst.type);
  if (op.has(uses_dpp) || has_output_modifier(op) || !(op.dst.field.whole() || keeps_other_bits)) return;
  unsigned prepared = 0;
  for (unsigned index = 0; index < op.sources; ++index) {
    const Operand& source = op.src[index];
    const bool is_prepared = needs_preparing(op, index);
    prepared |= (is_prepared ? 1U : 0U) << index;
    if (index >= op.brief.values.size()) continue;
    op.brief.values[index] = is_prepared                   ? offsetof(Wave, prepared) + index * sizeof(Rows)
                             : source.kind == Kind::vector ? offsetof(Wave, rows) + source.first * sizeof(Row)
                                                           : reinterpret_cast<uint64_t>(constant_rows(source));
  }
  op.traits |= is_direct;
  op.prepare = preparer(op, prepared);
  op.execute = PerCpuPath<execute_in_short>::select();
}

}  // namespace mxv::emulator::isa
