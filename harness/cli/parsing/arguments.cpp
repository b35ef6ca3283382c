#include "cli/parsing/arguments.hpp"

#include <fmt/core.h>

#include <charconv>
#include <sstream>

#include "support/find_by_name.hpp"
#include "support/text_file.hpp"

namespace mxv::cli {
namespace {

using Unit = std::pair<std::string_view, double>;

double parse_quantity(std::string_view text, std::initializer_list<Unit> units, std::string_view expected) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  for (const auto& [suffix, factor] : units) {
    const bool is_in_range = value > 0 && value * factor < 1e18;
    if (error == std::errc() && text.substr(end - text.data()) == suffix && is_in_range) return value * factor;
  }
  throw InputError(fmt::format("'{}' is not {}", text, expected));
}

}  // namespace

Suite parse_suite(std::string_view text) {
  using Named = std::pair<std::string_view, Suite>;
  static constexpr Named kSuites[] = {{"quick", Suite::quick}, {"leaderboard", Suite::listed}, {"deep", Suite::deep}};
  return find_by_name(kSuites, text, "suite", [](const Named& suite) { return suite.first; }).second;
}

Names parse_names(std::string_view text) {
  Names names;
  std::istringstream items{std::string(text)};
  for (std::string item; std::getline(items, item, ',');) {
    std::ranges::transform(item, item.begin(), [](unsigned char letter) { return std::tolower(letter); });
    names.push_back(trimmed(item));
  }
  return names;
}

Shard parse_shard(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) throw InputError(fmt::format("'{}' is not a shard, such as 2/8", text));
  return {parse_count(text.substr(0, slash)), parse_count(text.substr(slash + 1))};
}

double parse_seconds(std::string_view text) {
  return parse_quantity(text, {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}},
                        "a time above zero, such as 90, 90s, 10m or 2h");
}

std::uint64_t parse_bytes(std::string_view text) {
  return static_cast<std::uint64_t>(parse_quantity(text, {{"", 1}, {"K", 1 << 10}, {"M", 1 << 20}, {"G", 1 << 30}},
                                                   "a size above zero, such as 512M or 16G"));
}

std::uint64_t parse_count(std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw InputError(fmt::format("'{}' is not a whole number from 0 to 2^64 - 1", text));
  }
  return count;
}

}  // namespace mxv::cli
