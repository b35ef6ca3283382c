#include "toolchain/leading_headers.hpp"

#include <algorithm>
#include <cctype>

namespace mxv::toolchain {
namespace {

/// Such a header may be included twice, as it is once it has been precompiled.
bool is_standard_or_hip(std::string_view name) {
  if (name.starts_with("hip/")) name.remove_prefix(4);
  if (name.ends_with(".h")) name.remove_suffix(2);
  return std::ranges::all_of(name, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

}  // namespace

std::vector<std::string> leading_headers(std::string_view source) {
  // A backslash may join two lines, and so make a comment longer or shorter.
  source = source.substr(0, source.find('\\'));
  std::string_view inside;
  const auto take = [&](std::string_view opening, std::string_view closing) {
    if (!source.starts_with(opening)) return false;
    const std::size_t end = source.find(closing, opening.size());
    if (end == std::string_view::npos) return false;
    inside = source.substr(opening.size(), end - opening.size());
    source.remove_prefix(end + closing.size());
    return true;
  };
  std::vector<std::string> headers;
  while (true) {
    source.remove_prefix(std::min(source.size(), source.find_first_not_of(" \t\r\n")));
    if (take("/*", "*/") || take("//", "\n")) continue;
    if (!take("#include <", ">") || !is_standard_or_hip(inside)) return headers;
    headers.emplace_back(inside);
  }
}

}  // namespace mxv::toolchain
