#include "emulator/isa/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "emulator/isa/floats.hpp"
#include "emulator/wave.hpp"

namespace mxv::emulator::isa {
namespace {

using Kind = Operand::Kind;

[[noreturn]] void refuse_operand(std::string_view text) {
  throw Refusal(fmt::format("the operand `{}` is not modelled here", text));
}

bool unwrap(std::string_view& text, std::string_view open, std::string_view close) {
  if (text.size() <= open.size() + close.size() || !text.starts_with(open) || !text.ends_with(close)) return false;
  text = text.substr(open.size(), text.size() - open.size() - close.size());
  return true;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

uint64_t float_constant(std::string_view text, Type type) {
  double value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ptr != text.end()) refuse_operand(text);
  if (type == Type::f16 || type == Type::pk_f16) return Half(value).bits;
  // The hardware's bf16 constants are the high halves of its f32 ones.
  if (type == Type::bf16 || type == Type::pk_bf16) return to_bits(static_cast<float>(value)) >> 16;
  if (type == Type::f64 || type == Type::b64 || type == Type::i64) return to_bits(value);
  return to_bits(static_cast<float>(value));
}

// Inline integers are printed in decimal and sign-extend. A 32-bit literal is printed in hex, and is the high half
// of a double.
uint64_t constant(std::string_view text, Type type) {
  if (text.find('.') != std::string_view::npos) return float_constant(text, type);
  const auto value = static_cast<uint64_t>(parse_integer(text));
  if (type == Type::pk_f32) return static_cast<uint32_t>(value);
  if (!text.starts_with("0x") || value > UINT32_MAX) return value;
  if (type == Type::f64) return value << 32;
  return type == Type::i64 ? static_cast<uint64_t>(int64_t{static_cast<int32_t>(value)}) : value;
}

Operand named_operand(std::string_view text) {
  const auto scalars = [](unsigned first, uint8_t count) {
    return Operand{.first = static_cast<Register>(first), .count = count, .kind = Kind::scalar};
  };
  const auto fixed = [](uint64_t value) { return Operand{.value = value, .kind = Kind::constant}; };
  static const std::map<std::string_view, Operand> named{
      {"vcc", scalars(reg::kVcc, 2)},
      {"vcc_lo", scalars(reg::kVcc, 1)},
      {"vcc_hi", scalars(reg::kVcc + 1, 1)},
      {"exec", scalars(reg::kExec, 2)},
      {"exec_lo", scalars(reg::kExec, 1)},
      {"exec_hi", scalars(reg::kExec + 1, 1)},
      {"m0", scalars(reg::kM0, 1)},
      {"src_scc", scalars(reg::kScc, 1)},
      {"src_shared_base", fixed(kLdsAperture)},
      {"src_shared_limit", fixed(kLdsAperture | UINT32_MAX)},
      {"src_private_base", fixed(kScratchAperture)},
      {"src_private_limit", fixed(kScratchAperture | UINT32_MAX)},
  };
  const auto found = named.find(text);
  if (found == named.end()) refuse_operand(text);
  return found->second;
}

Operand register_operand(std::string_view text) {
  const char file = text[0];
  std::string_view range = text.substr(1);
  const bool numbered = !range.empty() && (is_digit(range[0]) || unwrap(range, "[", "]"));
  if (!numbered || (file != 'v' && file != 'a' && file != 's')) return named_operand(text);
  const std::size_t colon = range.find(':');
  const int64_t first = parse_integer(range.substr(0, colon));
  const int64_t last = colon == std::string_view::npos ? first : parse_integer(range.substr(colon + 1));
  if (first < 0 || last < first || last - first >= 32 || last >= (file == 's' ? 102 : 256)) refuse_operand(text);
  const int64_t base = file == 'v' ? 0 : (file == 'a' ? reg::kFirstAgpr : reg::kFirstScalar);
  return {.first = static_cast<Register>(base + first),
          .count = static_cast<uint8_t>(last - first + 1),
          .kind = file == 's' ? Kind::scalar : Kind::vector};
}

Operand parse_operand(std::string_view text, Type type) {
  const auto is_number = [&] { return is_digit(text[text.size() > 1 && text[0] == '-' ? 1 : 0]); };
  const bool sign_extend = unwrap(text, "sext(", ")");
  const bool neg = unwrap(text, "neg(", ")") || (!is_number() && unwrap(text, "-", ""));
  const bool abs = unwrap(text, "|", "|");
  // A literal that could have been an inline constant, as the linker leaves in the address of a global.
  unwrap(text, "lit(", ")");
  Operand operand =
      is_number() ? Operand{.value = constant(text, type), .kind = Kind::constant} : register_operand(text);
  operand.type = type;
  operand.sign_extend = sign_extend;
  operand.neg = neg;
  operand.abs = abs;
  return operand;
}

}  // namespace

int64_t parse_integer(std::string_view text) {
  std::string_view digits = text;
  const bool negative = unwrap(digits, "-", "");
  const int base = unwrap(digits, "0x", "") ? 16 : 10;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc{} || end != digits.end()) refuse_operand(text);
  return static_cast<int64_t>(negative ? 0 - value : value);
}

std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> items;
  const std::size_t open = text.find_first_of("([");
  if (open == std::string_view::npos || open + 2 > text.size()) refuse_operand(text);
  for (std::string_view rest = text.substr(open + 1, text.size() - open - 2); !rest.empty();) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    items.push_back(rest.substr(0, comma));
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(", ", comma)));
  }
  return items;
}

Text::Text(std::string_view line) {
  int depth = 0;
  std::size_t start = 0;
  bool after_comma = false;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    const char letter = at < line.size() ? line[at] : ' ';
    depth += (letter == '(' || letter == '[' ? 1 : 0) - (letter == ')' || letter == ']' ? 1 : 0);
    if ((depth > 0 && at < line.size()) || (letter != ' ' && letter != ',')) continue;
    if (at > start) {
      const std::string_view token = line.substr(start, at - start);
      if (mnemonic_.empty()) {
        mnemonic_ = token;
      } else {
        tokens_.push_back({token, after_comma || tokens_.empty()});
      }
      after_comma = false;
    }
    after_comma = after_comma || letter == ',';
    start = at + 1;
  }
  for (const std::string_view suffix : {"_e32", "_e64", "_sdwa", "_dpp"}) unwrap(mnemonic_, "", suffix);
}

std::string_view Text::next() {
  if (tokens_.empty()) throw Refusal("an operand is missing");
  const std::string_view token = tokens_.front().text;
  tokens_.erase(tokens_.begin());
  return token;
}

Operand Text::operand(Type type) { return parse_operand(next(), type); }

Operand Text::vector(unsigned count) {
  const std::string_view token = next();
  const Operand result = parse_operand(token, Type::b32);
  if (result.kind != Kind::vector || result.neg || result.abs || result.sign_extend) refuse_operand(token);
  if (count != 0 && result.count != count) refuse_operand(token);
  return result;
}

Operand Text::vector_or_off() {
  if (tokens_.empty() || tokens_.front().text != "off") return vector();
  next();
  return {};
}

Operand Text::accumulator(const Operand& result) {
  const Operand c = operand(Type::f32);
  if (c.neg || c.abs || (c.kind != Kind::constant && (c.kind != result.kind || c.count != result.count))) {
    throw Refusal("this form of the accumulator is not modelled");
  }
  return c;
}

Operand Text::scalar(Type type) {
  const std::string_view token = next();
  if (token == "off") return {};
  const Operand result = parse_operand(token, type);
  if (result.kind == Kind::vector || result.neg || result.abs) refuse_operand(token);
  return result;
}

Operand Text::scalar_destination() {
  const Operand result = scalar(Type::b32);
  if (result.kind != Kind::scalar) throw Refusal("its destination is not a scalar register");
  return result;
}

int64_t Text::integer() { return parse_integer(next()); }

std::size_t Text::operands_left() const { return std::ranges::count(tokens_, true, &Token::is_operand); }

bool Text::has_flag(std::string_view name) const { return std::ranges::count(tokens_, name, &Token::text) != 0; }

bool Text::flag(std::string_view name) {
  return std::erase_if(tokens_, [&](const Token& token) { return token.text == name; }) != 0;
}

std::optional<std::string_view> Text::value(std::string_view name) {
  for (auto token = tokens_.begin(); token != tokens_.end(); ++token) {
    const std::string_view text = token->text;
    if (text.size() <= name.size() || !text.starts_with(name)) continue;
    if (text[name.size()] != ':' && text[name.size()] != '(') continue;
    tokens_.erase(token);
    return text.substr(name.size() + (text[name.size()] == ':' ? 1 : 0));
  }
  return std::nullopt;
}

int64_t Text::number(std::string_view name, int64_t otherwise) {
  const auto found = value(name);
  return found ? parse_integer(*found) : otherwise;
}

std::optional<std::vector<std::string_view>> Text::list(std::string_view name) {
  const auto found = value(name);
  if (!found) return std::nullopt;
  return split_list(*found);
}

uint32_t Text::bits(std::string_view name, uint32_t otherwise) {
  const auto items = list(name);
  if (!items) return otherwise;
  uint32_t result = 0;
  for (std::size_t index = items->size(); index-- > 0;) result = result << 1 | ((*items)[index] == "1" ? 1 : 0);
  return result;
}

void Text::require_all_taken() const {
  if (!tokens_.empty()) throw Refusal(fmt::format("the modifier `{}` is not modelled here", tokens_.front().text));
}

}  // namespace mxv::emulator::isa
