#include "check/text_file.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "support/error.hpp"

namespace mxv::check {
namespace {

constexpr std::size_t largest_file = 16 << 20;

/// Surrogate pairs are not joined: names and numbers never need them.
std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const unsigned unit =
        static_cast<unsigned char>(bytes[i + !big_endian]) << 8 | static_cast<unsigned char>(bytes[i + big_endian]);
    if (unit >= 0x800) text += static_cast<char>(0xE0 | unit >> 12);
    if (unit >= 0x80) text += static_cast<char>(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3F) : 0xC0 | unit >> 6);
    text += static_cast<char>(unit >= 0x80 ? 0x80 | (unit & 0x3F) : unit);
  }
  return text;
}

std::string decoded(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return std::string(bytes.substr(3));
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    return from_utf16(bytes.substr(2), bytes[0] == '\xFE');
  return std::string(bytes);
}

std::string read_bytes(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  for (std::array<char, 4096> chunk{}; stream && bytes.size() <= largest_file;)
    bytes.append(chunk.data(), stream.read(chunk.data(), chunk.size()).gcount());
  if (bytes.size() > largest_file)
    throw InputError(fmt::format("{} is larger than the limit of {} MiB", file.string(), largest_file >> 20));
  if (stream.bad() || !stream.eof())
    throw InputError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  return bytes;
}

}  // namespace

std::vector<std::string> read_lines(const std::filesystem::path& file) {
  const std::string text = decoded(read_bytes(file));
  if (text.find('\0') != std::string::npos) {
    throw InputError(file.string() + " is not plain text. If it is a workbook, save its sheet as CSV");
  }
  std::vector<std::string> lines;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n\x1A", start), text.size());
    lines.push_back(text.substr(start, end - start));
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return lines;
}

std::string trimmed(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t");
  if (start == std::string_view::npos) return {};
  return std::string(text.substr(start, text.find_last_not_of(" \t") + 1 - start));
}

}  // namespace mxv::check
