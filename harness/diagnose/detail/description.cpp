#include "diagnose/detail/description.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using namespace fault_name;

/// Within a pair, conventions and layouts come first, and then these in this order.
constexpr std::array<std::string_view, 15> kOrder{kNibblesSwapped,  kTransposed,   kShuffledTwice,  kInverse,
                                                  kUnpaddedStride,  kGateUp,       kScalesSwapped,  kShard,
                                                  kScaleOffset,     kKRange,       kConstantFactor, kBf16Partials,
                                                  kOutputTruncated, kUnquantizedA, kUnquantizedB};

std::ptrdiff_t rank_of(const std::string& name) {
  const auto found = std::ranges::find(kOrder, name);
  return found == kOrder.end() ? -1 : found - kOrder.begin();
}

}  // namespace

std::string pair_name(std::string_view first, std::string_view second) {
  std::vector<std::string> names;
  for (std::string_view rest : {first, second}) {
    while (!rest.empty()) {
      const std::string_view name = rest.substr(0, rest.find('+'));
      add_once(names, name);
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    }
  }
  std::ranges::stable_sort(names, {}, rank_of);
  return joined(names, "+");
}

Description together(const std::vector<const Description*>& parts) {
  std::vector<std::string> names{""};
  std::vector<std::string> clauses;
  std::vector<std::string> fixes;
  for (const Description* part : parts) {
    if (!part->clause.empty()) clauses.push_back(part->clause);
    if (!part->fix.empty()) add_once(fixes, part->fix);
    if (part->names.empty()) continue;
    std::vector<std::string> longer;
    for (const std::string& start : names) {
      for (const std::string& name : part->names) add_once(longer, pair_name(start, name));
    }
    names = std::move(longer);
  }
  return {names, joined(clauses, ", and "), joined(fixes, " ")};
}

Cause to_cause(const Description& description, std::string_view outcome) {
  Cause cause{description.names, capitalized(fmt::format("{}: {}.", description.clause, outcome)), description.fix};
  std::erase(cause.names, "");
  return cause;
}

std::string reproduces_all(std::size_t count, std::string_view noun) {
  return count == 1 ? fmt::format("that reproduces the one {}", noun) : "that reproduces all " + counted(count, noun);
}

PartialFit partial_fit(const Description& description, const ErrorMap& remaining, std::string_view noun) {
  const std::size_t wrong = count_wrong(remaining);
  const double share = 1 - static_cast<double>(wrong) / static_cast<double>(remaining.size());
  return {to_cause(description,
                   fmt::format("that reproduces {} of the {}s, so it is not the whole cause. It leaves {} wrong, {}",
                               percent(share), noun, with_commas(wrong), describe_damage(remaining))),
          share};
}

std::string summarize_damage(const ErrorMap& map, std::string_view noun) {
  const std::size_t wrong = count_wrong(map);
  if (wrong == 0) return fmt::format("{0} of {0} {1}s are as expected.", with_commas(map.size()), noun);
  return fmt::format("{} of {} ({}) {}, {}.", with_commas(wrong), counted(map.size(), noun),
                     percent(static_cast<double>(wrong) / static_cast<double>(map.size())),
                     wrong == 1 ? "differs" : "differ", describe_damage(map));
}

void CauseList::add(std::uint64_t effect, const Description& description, std::string_view outcome) {
  Cause cause = to_cause(description, outcome);
  const std::size_t index = std::ranges::find(effects_, effect) - effects_.begin();
  if (index == effects_.size()) {
    effects_.push_back(effect);
    causes_.push_back(std::move(cause));
  } else {
    for (const std::string& name : cause.names) add_once(causes_[index].names, name);
  }
}

}  // namespace mxv::diagnose
