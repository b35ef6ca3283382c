#pragma once

#include <optional>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "emulator/op.hpp"

namespace mxv::emulator::isa {

/// Thrown while decoding: this form of the instruction is not modelled.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One line of LLVM's disassembly. A decoder takes what it understands; whatever is left gets the line refused.
class Text {
 public:
  explicit Text(std::string_view line);

  /// Without _e32, _e64, _sdwa or _dpp.
  std::string_view mnemonic() const { return mnemonic_; }

  /// The next operand, with neg, abs and sext.
  Operand operand(Type type = Type::b32);
  /// The next operand, which must be `count` vector registers; any number of them if `count` is 0.
  Operand vector(unsigned count = 0);
  /// Likewise, or nothing where the text says `off`.
  Operand vector_or_off();
  /// The C of a matrix instruction: a constant, or as many vector registers as `result`.
  Operand accumulator(const Operand& result);
  /// The next operand, which must be scalar registers or, unless it is to be written, a constant.
  Operand scalar(Type type);
  Operand scalar_destination();
  int64_t integer();
  /// The operands that are not taken yet.
  std::size_t operands_left() const;

  bool has_flag(std::string_view name) const;
  bool flag(std::string_view name);
  /// What follows `name:`, or `name` in `name(...)`.
  std::optional<std::string_view> value(std::string_view name);
  int64_t number(std::string_view name, int64_t otherwise = 0);
  /// The items of `name:[a,b]` or `name(a, b)`.
  std::optional<std::vector<std::string_view>> list(std::string_view name);
  /// `name:[1,0,1]` as a number whose bit 0 is the first item.
  uint32_t bits(std::string_view name, uint32_t otherwise = 0);

  void require_all_taken() const;

 private:
  struct Token {
    std::string_view text;
    bool is_operand;
  };

  std::string_view next();

  std::string_view mnemonic_;
  std::vector<Token> tokens_;
};

int64_t parse_integer(std::string_view text);

/// The items between the first bracket of `text` and its last character.
std::vector<std::string_view> split_list(std::string_view text);

}  // namespace mxv::emulator::isa
