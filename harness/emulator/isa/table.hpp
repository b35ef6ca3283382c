#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "emulator/isa/text.hpp"
#include "emulator/isa_report.hpp"

namespace mxv::emulator::isa {

/// Fills in an op from its text.
using Decoder = std::function<void(Text&, Op&)>;

/// Every modelled instruction. A mnemonic that is not here is refused.
class Table {
 public:
  /// The definitions that follow belong to this group.
  void group(std::string name, std::string evidence);
  /// "MNEMONIC clamp" defines what the integer instruction MNEMONIC does with that modifier.
  void add(const std::string& mnemonic, Decoder decoder);

  const Decoder* find(std::string_view mnemonic) const;
  const std::vector<IsaGroup>& groups() const { return groups_; }

 private:
  std::map<std::string, Decoder, std::less<>> decoders_;
  std::vector<IsaGroup> groups_;
};

const Table& table();

// One for each file of definitions.
void define_control(Table& table);
void define_scalar(Table& table);
void define_integer(Table& table);
void define_float(Table& table);
void define_transcendentals(Table& table);
void define_division(Table& table);
void define_compare(Table& table);
void define_convert(Table& table);
void define_narrow_formats(Table& table);
void define_cross_lane(Table& table);
void define_matrix(Table& table);
void define_matrix_blocks(Table& table);
void define_global_memory(Table& table);
void define_lds(Table& table);

/// What cannot be decoded becomes an op that refuses to run: unreached, it harms nobody.
Op decode(std::string text);

/// `op` with its vector operands moved as M0 says under GPR indexing.
Op with_indexing(const Op& op, uint32_t m0);

}  // namespace mxv::emulator::isa
