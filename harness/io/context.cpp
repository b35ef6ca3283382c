#include "io/context.hpp"

#include <algorithm>

#include "support/terminal.hpp"

namespace mxv::io {

std::string printable_name(std::string_view name) {
  constexpr std::size_t kMostShown = 256;
  std::string text = printable(name.substr(0, kMostShown));
  std::ranges::replace(text, '\n', ' ');
  return name.size() > kMostShown ? text + "..." : text;
}

}  // namespace mxv::io
