#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace mxv {

/// Whether a person watches `stream`, on a terminal that can move its cursor.
bool is_terminal(std::FILE* stream);

enum class Style { bold, dim, red, green, yellow, blue, magenta, cyan };

/// Colours text, or leaves it plain.
class Palette {
 public:
  /// Plain.
  Palette() = default;
  explicit Palette(bool coloured) : coloured_(coloured) {}

  /// Coloured on a terminal, or anywhere under FORCE_COLOR; never under NO_COLOR.
  static Palette of(std::FILE* stream);

  bool coloured() const { return coloured_; }
  std::string paint(Style style, std::string_view text) const;

 private:
  bool coloured_ = false;
};

/// `text` with its control characters, but for line ends and tabs, spelt out, so that it cannot steer a terminal.
std::string printable(std::string_view text);

/// Breaks `text` at spaces into lines of about `width` columns. Each line but the first starts with `indent`.
std::string wrap(std::string_view text, std::string_view indent = {}, std::size_t width = 110);

/// Such as "16,384".
std::string with_commas(std::size_t count);

}  // namespace mxv
