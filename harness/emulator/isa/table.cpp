#include "emulator/isa/table.hpp"

#include <fmt/core.h>

#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

Table build_table() {
  Table table;
  for (const auto define : {define_control, define_scalar, define_integer, define_float, define_transcendentals,
                            define_division, define_compare, define_convert, define_narrow_formats, define_cross_lane,
                            define_matrix, define_matrix_blocks, define_global_memory, define_lds}) {
    define(table);
  }
  return table;
}

// Decoders add the registers that no operand names.
void note_operands(Op& op) {
  for (const Operand& source : op.src) op.use.add(source.first, source.count, false);
  op.use.add(op.dst.first, op.dst.count, true);
  op.use.add(op.second_dst.first, op.second_dst.count, true);
  if (op.has(keeps_rest)) op.use.add(op.dst.first, op.dst.count, false);
  op.brief.dst = op.dst.first;
  for (std::size_t index = 0; index < op.brief.sources.size(); ++index) {
    const Operand& source = op.src[index];
    op.brief.sources[index] = source.count != 0 ? source.first : reg::kZero;
    if (op.unit != Unit::vector_alu) op.brief.values[index] = source.count != 0 ? 0 : source.value;
  }
}

Op decode_or_refuse(Text& text) {
  if (text.mnemonic().empty()) throw Refusal("these bytes are no gfx950 instruction");
  const Decoder* decoder = table().find(text.mnemonic());
  if (text.has_flag("clamp")) {
    if (const Decoder* saturating = table().find(std::string(text.mnemonic()) + " clamp")) {
      decoder = saturating;
      text.flag("clamp");
    }
  }
  if (decoder == nullptr) throw Refusal(fmt::format("the instruction {} is not modelled", text.mnemonic()));
  Op op;
  (*decoder)(text, op);
  text.require_all_taken();
  note_operands(op);
  return op;
}

}  // namespace

void Table::group(std::string name, std::string evidence) { groups_.push_back({std::move(name), std::move(evidence)}); }

void Table::add(const std::string& mnemonic, Decoder decoder) {
  if (!decoders_.emplace(mnemonic, std::move(decoder)).second) throw std::logic_error(mnemonic + " is defined twice");
  if (!mnemonic.ends_with(" clamp")) groups_.back().mnemonics.push_back(mnemonic);
}

const Decoder* Table::find(std::string_view mnemonic) const {
  const auto found = decoders_.find(mnemonic);
  return found != decoders_.end() ? &found->second : nullptr;
}

const Table& table() {
  // Never destroyed: a library's destructor may still launch a kernel while the process exits.
  static const Table& all = *new Table(build_table());
  return all;
}

Op decode(std::string line) {
  Text text(line);
  Op op;
  try {
    op = decode_or_refuse(text);
  } catch (const Refusal& refusal) {
    op.refusal = refusal.what();
    op.execute = [](Wave&, const Op& self) { throw Fault(FindingKind::unsupported, self.refusal); };
  }
  op.mnemonic = text.mnemonic();
  op.text = std::move(line);
  return op;
}

Op with_indexing(const Op& op, uint32_t m0) {
  Op moved = op;
  if (op.unit == Unit::matrix)
    throw Fault(FindingKind::unsupported, "GPR indexing of a matrix instruction is not modelled");
  if (op.unit != Unit::vector_alu) return moved;
  const auto move = [&](Operand& operand, unsigned enable_bit) {
    if (operand.kind != Operand::Kind::vector || (m0 >> enable_bit & 1) == 0) return;
    operand.first += m0 & 0xFF;
    if (operand.first + operand.count > reg::kFirstScalar)
      throw Fault(FindingKind::crash, "GPR indexing leaves the registers");
  };
  const unsigned named_sources = op.sources - (op.has(accumulates) ? 1 : 0);
  for (unsigned source = 0; source < std::min(named_sources, 3U); ++source) move(moved.src[source], 12 + source);
  if (op.has(accumulates)) move(moved.src[named_sources], 15);
  move(moved.dst, 15);
  moved.use = {};
  note_operands(moved);
  if (moved.lanes != nullptr) choose_vector_handler(moved);
  if (op.has(writes_exec)) moved.use.add(reg::kExec, 2, true);
  return moved;
}

}  // namespace mxv::emulator::isa
