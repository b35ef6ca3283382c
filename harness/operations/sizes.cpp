#include "operations/sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <sstream>

#include "support/error.hpp"
#include "support/text_file.hpp"

namespace mxv::operations {

std::size_t Sizes::operator[](std::string_view name) const {
  const auto found = std::ranges::find(sizes_, name, &Named::first);
  return found != sizes_.end() ? found->second : 0;
}

Sizes Sizes::with(std::string_view name, std::size_t size) const {
  Sizes changed = *this;
  const auto found = std::ranges::find(changed.sizes_, name, &Named::first);
  (found != changed.sizes_.end() ? *found : changed.sizes_.emplace_back(name, 0)).second = size;
  return changed;
}

Sizes parse_sizes(std::string_view text) {
  if (text.find('=') == std::string_view::npos) return fixtures::parse_shape(text);
  Sizes sizes;
  std::istringstream items{std::string(text)};
  for (std::string item; std::getline(items, item, ',');) {
    const std::size_t equals = std::min(item.find('='), item.size());
    std::string name = trimmed(item.substr(0, equals));
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    const std::string digits = trimmed(item.substr(std::min(equals + 1, item.size())));
    std::size_t size = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), size).ptr;
    if (name.empty() || size == 0 || size > INT_MAX || *end != '\0' || sizes[name] != 0)
      throw InputError(
          fmt::format("'{}' is not a list of sizes, each given once and at least 1, such as m=4,n=64,k=256", text));
    sizes = sizes.with(name, size);
  }
  return sizes;
}

std::string to_string(const Sizes& sizes) {
  std::string names;
  std::string crossed;
  std::string named;
  for (const auto& [name, size] : sizes) {
    names += name;
    crossed += fmt::format("{}{}", crossed.empty() ? "" : "x", size);
    named += fmt::format("{}{}={}", named.empty() ? "" : ",", name, size);
  }
  return names == "mnk" || names == "mk" ? crossed : named;
}

}  // namespace mxv::operations
