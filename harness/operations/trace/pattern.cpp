#include "operations/trace/pattern.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace mxv::operations::trace {
namespace {

std::string name_runs(const std::set<std::int64_t>& numbers, std::string_view separator) {
  constexpr std::size_t kMostRuns = 3;
  std::vector<std::string> runs;
  for (auto first = numbers.begin(); first != numbers.end();) {
    if (runs.size() == kMostRuns)
      return fmt::format("{} and {} more", fmt::join(runs, ", "), std::distance(first, numbers.end()));
    std::int64_t last = *first;
    const std::int64_t start = last;
    for (++first; first != numbers.end() && *first == last + 1; ++first) ++last;
    runs.push_back(last == start ? std::to_string(last) : fmt::format("{}{}{}", start, separator, last));
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

}  // namespace

std::string name_ks(const std::set<std::int64_t>& ks) { return "K = " + name_runs(ks, ".."); }

std::string name_index_pattern(const std::map<std::int64_t, std::int64_t>& used_for_needed, std::string_view unit) {
  const auto wrong = std::ranges::find_if(used_for_needed, [](const auto& pair) { return pair.first != pair.second; });
  if (used_for_needed.size() < 2 || wrong == used_for_needed.end()) return "";
  const auto [needed, used] = *wrong;
  const auto follows = [&](auto rule) {
    return std::ranges::all_of(used_for_needed, [&](const auto& pair) { return rule(pair.first) == pair.second; });
  };
  const std::int64_t count = used_for_needed.rbegin()->first + 1;
  const std::int64_t step = used - needed;
  if (follows([&](std::int64_t) { return used; }))
    return fmt::format("It is always {} {}: K never advances.", unit, used);
  if (needed > 0 && follows([&](std::int64_t index) { return index % needed; }))
    return fmt::format("It starts again after {} {}s: K never advances beyond those.", needed, unit);
  if (std::has_single_bit(static_cast<std::uint64_t>(used ^ needed)) &&
      follows([&](std::int64_t index) { return index ^ used ^ needed; }))
    return fmt::format("Bit {} of the {}'s index is always flipped.", std::countr_zero<std::uint64_t>(used ^ needed),
                       unit);
  if (follows([&](std::int64_t index) { return index + step; }) ||
      follows([&](std::int64_t index) { return (index + step + count) % count; }) ||
      follows([&](std::int64_t index) { return std::clamp<std::int64_t>(index + step, 0, count - 1); })) {
    if (std::abs(step) == 1) return fmt::format("It is always the {} {}.", step > 0 ? "next" : "previous", unit);
    return fmt::format("It is always {} {}s {}.", std::abs(step), unit, step > 0 ? "further on" : "earlier");
  }
  const int bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
  for (int low = 0; low < bits; ++low) {
    if (follows([&](std::int64_t index) { return index & ~(std::int64_t{1} << low); }))
      return fmt::format("Bit {} of the {}'s index is lost.", low, unit);
    if (low > 0 && follows([&](std::int64_t index) { return index >> low; }))
      return fmt::format("It advances {} times too slowly along K.", 1 << low);
    if (low > 0 && follows([&](std::int64_t index) { return index << low; }))
      return fmt::format("It advances {} times too fast along K.", 1 << low);
    for (int high = low + 1; high < bits; ++high) {
      const auto swapped = [&](std::int64_t index) {
        return index ^ ((index >> low ^ index >> high) & 1) * (std::int64_t{1} << low | std::int64_t{1} << high);
      };
      if (follows(swapped)) return fmt::format("Bits {} and {} of the {}'s index are swapped.", low, high, unit);
    }
  }
  return "";
}

std::string name_lane_pattern(std::uint64_t wrong_lanes, std::uint64_t right_lanes) {
  if (wrong_lanes == 0 || right_lanes == 0 || (wrong_lanes & right_lanes) != 0) return "";
  const auto name = [](std::uint64_t lanes) {
    std::set<std::int64_t> numbers;
    for (; lanes != 0; lanes &= lanes - 1) numbers.insert(std::countr_zero(lanes));
    return (numbers.size() == 1 ? "lane " : "lanes ") + name_runs(numbers, " to ");
  };
  return fmt::format("Only what is multiplied in {} is wrong, and not that in {}.", name(wrong_lanes),
                     name(right_lanes));
}

}  // namespace mxv::operations::trace
