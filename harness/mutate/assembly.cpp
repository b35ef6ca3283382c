#include "mutate/assembly.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

namespace mxv::mutate {
namespace {

constexpr int kVccLo = 106;  // Its number as a scalar operand.

}  // namespace

Assembly::Assembly(std::string_view text) {
  std::istringstream words{std::string(text)};
  words >> mnemonic;
  bool operand_follows = true;
  for (std::string word; words >> word;) {
    if (mnemonic == "s_waitcnt" || !operand_follows) {
      modifiers.push_back(word);
      continue;
    }
    operand_follows = word.ends_with(',');
    if (operand_follows) word.pop_back();
    operands.push_back(word);
  }
}

std::string Assembly::text() const {
  std::string text = mnemonic;
  for (std::size_t index = 0; index < operands.size(); ++index)
    text.append(index == 0 ? " " : ", ").append(operands[index]);
  for (const std::string& modifier : modifiers) text.append(" ").append(modifier);
  return text;
}

bool Assembly::has_modifier(std::string_view modifier) const {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

std::optional<int> Assembly::wait_count(std::string_view counter) const {
  for (const std::string_view modifier : modifiers) {
    if (modifier.starts_with(counter) && modifier.ends_with(')')) {
      return integer_of(modifier.substr(counter.size() + 1, modifier.size() - counter.size() - 2));
    }
  }
  return std::nullopt;
}

std::optional<RegisterRange> registers_of(std::string_view operand) {
  // Input modifiers wrap the register: -v1, |v1|, sext(v1).
  if (const std::size_t open = operand.rfind('('); open != std::string_view::npos) operand.remove_prefix(open + 1);
  operand.remove_prefix(std::min(operand.find_first_not_of("-|"), operand.size()));
  operand = operand.substr(0, operand.find_first_of("|)]"));

  if (operand.starts_with("vcc")) {
    return RegisterRange{'s', kVccLo + (operand == "vcc_hi" ? 1 : 0), kVccLo + (operand == "vcc_lo" ? 0 : 1)};
  }
  if (operand.empty() || !contains("vas", operand.substr(0, 1))) return std::nullopt;
  const char file = operand.front();
  operand.remove_prefix(operand.substr(1).starts_with('[') ? 2 : 1);
  const std::size_t colon = operand.find(':');
  const auto first = integer_of(operand.substr(0, colon));
  const auto last = colon == std::string_view::npos ? first : integer_of(operand.substr(colon + 1));
  if (!first || !last) return std::nullopt;
  return RegisterRange{file, static_cast<int>(*first), static_cast<int>(*last)};
}

std::optional<int64_t> integer_of(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const bool hexadecimal = text.starts_with("0x");
  if (hexadecimal) text.remove_prefix(2);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return negative ? -value : value;
}

}  // namespace mxv::mutate
