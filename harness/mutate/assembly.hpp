// One line of disassembly, taken apart far enough to change it and to follow its registers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mxv::mutate {

struct RegisterRange {
  char file;  ///< 'v', 'a' or 's'.
  int first;
  int last;

  bool overlaps(const RegisterRange& other) const {
    return file == other.file && first <= other.last && other.first <= last;
  }
  bool operator==(const RegisterRange&) const = default;
};

struct Assembly {
  std::string mnemonic;
  std::vector<std::string> operands;
  /// What follows the operands, such as "offset:16", "lds" or "vmcnt(2)".
  std::vector<std::string> modifiers;

  explicit Assembly(std::string_view text);

  std::string text() const;
  bool has_modifier(std::string_view modifier) const;
  /// The n of a wait's "vmcnt(n)", given "vmcnt"; unset if it does not wait for that counter.
  std::optional<int> wait_count(std::string_view counter) const;
};

/// The registers in an operand such as "v3", "-|v[4:5]|" or "vcc"; unset for a constant and for other special
/// registers.
std::optional<RegisterRange> registers_of(std::string_view operand);

/// Decimal or hexadecimal, with an optional minus, and nothing else.
std::optional<int64_t> integer_of(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

}  // namespace mxv::mutate
