// Reads the operands and modifiers of a vector ALU instruction.
#include <fmt/core.h>

#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

unsigned registers_of(Type type) { return bits_of(type) == 64 ? 2 : 1; }

Field field_at(unsigned position, unsigned width) {
  return {static_cast<uint8_t>(position * width), static_cast<uint8_t>(width)};
}

void decode_operands(Text& text, Op& op, const Signature& signature) {
  op.dst = signature.result == Type::mask ? text.scalar_destination() : text.vector(registers_of(signature.result));
  op.dst.type = signature.result;
  if (signature.flagged) op.second_dst = text.scalar_destination();
  op.sources = signature.count;
  for (unsigned index = 0; index < signature.count; ++index) {
    const Type type = signature.sources[index];
    const bool last = index + 1 == signature.count;
    Operand& source = op.src[index];
    if (last && op.has(accumulates)) {
      source = op.dst;
    } else if (last && op.has(reads_vcc)) {
      source = {.first = reg::kVcc, .count = 2, .kind = Operand::Kind::scalar, .type = type};
    } else {
      source = type == Type::mask ? text.scalar(type) : text.operand(type);
    }
    if (source.count != 0 && source.count != registers_of(type)) throw Refusal("an operand has the wrong width");
  }
  if (op.has(writes_exec)) op.use.add(reg::kExec, 2, true);
}

std::optional<Field> sdwa_field(Text& text, std::string_view name) {
  const auto value = text.value(name);
  if (!value) return std::nullopt;
  if (*value == "DWORD") return Field{};
  const unsigned width = value->starts_with("BYTE_") ? 8 : 16;
  const auto position = static_cast<unsigned>(value->back() - '0');
  if (position >= 32 / width) throw Refusal(fmt::format("{}:{} is not modelled", name, *value));
  return field_at(position, width);
}

void decode_sdwa(Text& text, Op& op) {
  if (const auto field = sdwa_field(text, "src0_sel")) op.src[0].field = *field;
  if (const auto field = sdwa_field(text, "src1_sel")) op.src[1].field = *field;
  if (const auto field = sdwa_field(text, "dst_sel")) op.dst.field = *field;
  const auto unused = text.value("dst_unused");
  op.dst.sign_extend = unused == "UNUSED_SEXT";
  if (unused == "UNUSED_PRESERVE" && !op.dst.field.whole()) op.traits |= keeps_rest;
}

// A byte takes two bits of op_sel, whatever the number of sources; a half takes its operand's own.
void decode_op_sel(Text& text, Op& op, const Options& options) {
  const uint32_t select = text.bits("op_sel");
  if (op.dst.type == Type::b8) {
    op.dst.field = field_at(select >> 2 & 3, 8);
    return;
  }
  if (op.sources != 0 && op.src[0].type == Type::b8 && (select & 3) != 0) op.src[0].field = field_at(select & 3, 8);
  for (unsigned index = 0; index < op.sources; ++index) {
    if (bits_of(op.src[index].type) == 16 && (select >> index & 1) != 0) op.src[index].field = field_at(1, 16);
  }
  if (bits_of(op.dst.type) != 16) return;
  const bool high = options.writes_high_half || (select >> op.sources & 1) != 0;
  if (high) op.traits |= keeps_rest;
  if (op.has(keeps_rest) && op.dst.field.whole()) op.dst.field = field_at(high ? 1 : 0, 16);
}

void decode_packed(Text& text, Op& op) {
  const uint32_t low = text.bits("op_sel");
  const uint32_t high = text.bits("op_sel_hi", ~0U);
  const uint32_t neg_low = text.bits("neg_lo");
  const uint32_t neg_high = text.bits("neg_hi");
  for (unsigned index = 0; index < op.sources; ++index) {
    Operand& source = op.src[index];
    source.neg = (neg_low >> index & 1) != 0;
    if (!is_packed(source.type)) {
      if ((low >> index & 1) != 0) throw Refusal("op_sel on an operand that is not packed is not modelled");
      continue;
    }
    source.low_from_high = (low >> index & 1) != 0;
    source.high_from_high = (high >> index & 1) != 0;
    source.neg_high = (neg_high >> index & 1) != 0;
    if (source.type == Type::pk_b16 && (source.neg || source.neg_high)) {
      throw Refusal("negating a packed integer is not modelled");
    }
  }
}

// op_sel_hi marks the sources that are f16, and op_sel picks their half.
void decode_mixed_precision(Text& text, Op& op, const Options& options) {
  const uint32_t high = text.bits("op_sel");
  const uint32_t narrow = text.bits("op_sel_hi");
  for (unsigned index = 0; index < op.sources; ++index) {
    Operand& source = op.src[index];
    source.widen = (narrow >> index & 1) != 0;
    if (source.widen) source.field = field_at(high >> index & 1, 16);
  }
  if (op.has(keeps_rest)) op.dst.field = field_at(options.writes_high_half ? 1 : 0, 16);
}

// These are printed as f16, so their text is read as that type.
Signature with_narrow_constants(Signature signature, Text text) {
  const uint32_t narrow = text.bits("op_sel_hi");
  for_each_bit(narrow & 7, [&](unsigned index) { signature.sources[index] = Type::f16; });
  return signature;
}

void decode_vector(Text& text, Op& op, const Signature& signature, const Options& options) {
  op.unit = Unit::vector_alu;
  op.traits = options.traits;
  op.unspecified = options.unspecified;
  const bool mixed = options.syntax == Syntax::mixed_precision;
  decode_operands(text, op, mixed ? with_narrow_constants(signature, text) : signature);
  op.immediate[0] =
      static_cast<int32_t>(options.syntax == Syntax::truth_table ? text.number("bitop3") : options.immediate);
  if (options.syntax == Syntax::packed) {
    decode_packed(text, op);
  } else if (mixed) {
    decode_mixed_precision(text, op, options);
  } else {
    decode_sdwa(text, op);
    decode_op_sel(text, op, options);
    decode_dpp(text, op);
    for (Operand& source : op.src) source.neg_high = is_packed(source.type) && source.neg;
  }
  if (is_float(signature.result)) {
    op.clamp = text.flag("clamp");
    op.output_scale = static_cast<float>(text.number("mul", 1)) / static_cast<float>(text.number("div", 1));
  }
  choose_vector_handler(op);
}

}  // namespace

void add_vector(Table& table, const std::string& mnemonic, const Signature& signature, const Options& options,
                Op::LaneLoop (*select)(CpuPath)) {
  table.add(mnemonic, [=](Text& text, Op& op) {
    decode_vector(text, op, signature, options);
    op.lanes = select(cpu_path());
  });
}

}  // namespace mxv::emulator::isa
