#include "findings/print.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace mxv {
namespace {

constexpr std::size_t kLongestLine = 160;

std::string shown_path(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path relative =
      file.lexically_normal().lexically_proximate(std::filesystem::current_path(error));
  return relative.native().starts_with("..") ? file.lexically_normal() : relative;
}

}  // namespace

std::string source_text(const SourceLocation& location) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(location.file, error)) return "";
  std::ifstream file(location.file);
  std::string text;
  for (unsigned line = 0; line < location.line; ++line) {
    if (!std::getline(file, text)) return "";
  }
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  text.erase(text.find_last_not_of(' ') + 1).erase(0, text.find_first_not_of(' '));
  return text.size() > kLongestLine ? text.substr(0, kLongestLine) + "..." : text;
}

std::string source_excerpts(const Finding& finding) {
  std::string text;
  for (const SourceLocation& location : finding.locations) {
    const bool first = text.empty();
    const std::string role = location.what == "at" ? "" : (first ? ": " : "") + location.what;
    text += fmt::format("{}:{}: {}: {}{}\n", shown_path(location.file), location.line,
                        first ? name_of(finding.severity) : "note", first ? name_of(finding.kind) : "", role);
    if (const std::string line = source_text(location); !line.empty())
      text += fmt::format("{:>5} | {}\n", location.line, line);
  }
  return text;
}

std::string describe(const Finding& finding) {
  return fmt::format("{}: {}: {}\n{}", name_of(finding.severity), name_of(finding.kind), finding.message,
                     source_excerpts(finding));
}

}  // namespace mxv
