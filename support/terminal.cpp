#include "support/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace mxv {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0 && environment("TERM") != "dumb"; }

Palette Palette::of(std::FILE* stream) {
  if (!environment("NO_COLOR").empty()) return {};
  const std::string_view forced = environment("FORCE_COLOR");
  return Palette((!forced.empty() && forced != "0") || is_terminal(stream));
}

std::string Palette::paint(Style style, std::string_view text) const {
  static constexpr std::array kAnsiCodes{1, 2, 31, 32, 33, 34, 35, 36};
  if (!coloured_) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kAnsiCodes[static_cast<std::size_t>(style)], text);
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if ((byte < 0x20 && character != '\n' && character != '\t') || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += character;
    }
  }
  return result;
}

std::string wrap(std::string_view text, std::string_view indent, std::size_t width) {
  std::string result;
  std::size_t column = indent.size();
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(' ', start), text.size());
    const std::string_view word = text.substr(start, end - start);
    if (start > 0 && column + word.size() > width) {
      result.append("\n").append(indent);
      column = indent.size();
    } else if (start > 0) {
      result += ' ';
    }
    result += word;
    column += word.size() + 1;
    start = end + 1;
  }
  return result;
}

std::string with_commas(std::size_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

}  // namespace mxv
