#include "check/arguments.hpp"

#include <fmt/core.h>

#include <charconv>

#include "support/add_once.hpp"
#include "support/find_by_name.hpp"

namespace mxv::check {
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
  static constexpr Named kSuites[] = {
      {"quick", Suite::quick}, {"leaderboard", Suite::leaderboard}, {"deep", Suite::deep}};
  return find_by_name(kSuites, text, "suite", [](const Named& suite) { return suite.first; }).second;
}

std::vector<ValueClass> parse_values(const std::vector<std::string>& names) {
  std::vector<ValueClass> values;
  for (const std::string& name : names) {
    if (name == "all") {
      for (const ValueClass each : fixtures::kAllValueClasses) add_once(values, each);
    } else if (name == "default") {
      for (const ValueClass each : fixtures::kDefaultValueClasses) add_once(values, each);
    } else {
      add_once(values, fixtures::find_value_class(name));
    }
  }
  return values;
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

}  // namespace mxv::check
