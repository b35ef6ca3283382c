#include "io/context.hpp"

#include <fmt/core.h>

namespace mxv::io {

std::string printable(std::string_view name) {
  constexpr std::size_t kMostShown = 256;
  std::string text;
  for (const unsigned char c : name.substr(0, kMostShown)) {
    text += c < 0x20 || c == 0x7F ? fmt::format("\\x{:02x}", c) : std::string(1, static_cast<char>(c));
  }
  return name.size() > kMostShown ? text + "..." : text;
}

}  // namespace mxv::io
