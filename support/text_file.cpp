#include "support/text_file.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>

#include "support/error.hpp"

namespace mxv {
namespace {

constexpr std::size_t kLargestFile = 16 << 20;

std::string from_utf16(std::string bytes, const std::filesystem::path& file) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left != 0) throw InputError(fmt::format("cannot read {} as UTF-16. Save it as UTF-8", file.string()));
  text.resize(text.size() - out_left);
  return text;
}

std::string read_bytes(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  for (std::array<char, 4096> chunk{}; stream && bytes.size() <= kLargestFile;)
    bytes.append(chunk.data(), stream.read(chunk.data(), chunk.size()).gcount());
  if (bytes.size() > kLargestFile)
    throw InputError(fmt::format("{} is larger than the limit of {} MiB", file.string(), kLargestFile >> 20));
  if (stream.bad() || !stream.eof())
    throw InputError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  return bytes;
}

}  // namespace

std::vector<std::string> read_lines(const std::filesystem::path& file) {
  std::string text = read_bytes(file);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(text, file);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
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

}  // namespace mxv
