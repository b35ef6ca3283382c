#include "mutate/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/terminal.hpp"

namespace mxv::mutate {
namespace {

using Json = nlohmann::ordered_json;

constexpr Fate kAllFates[] = {Fate::killed, Fate::redundant, Fate::survived, Fate::unchecked, Fate::unreached};

/// Of one kind, or of all.
std::size_t count(const Campaign& campaign, std::optional<Kind> kind,
                  const std::function<bool(const Result&)>& counts) {
  return std::ranges::count_if(campaign.results, [&](const Result& result) {
    return kind.value_or(result.mutant.kind) == result.mutant.kind && counts(result);
  });
}

std::size_t count(const Campaign& campaign, std::optional<Kind> kind, Fate fate) {
  return count(campaign, kind, [fate](const Result& result) { return result.fate == fate; });
}

std::size_t count_run(const Campaign& campaign, std::optional<Kind> kind) {
  return count(campaign, kind, [](const Result& result) { return result.fate != Fate::unreached; });
}

std::string table_row(const Campaign& campaign, std::optional<Kind> kind) {
  if (count_run(campaign, kind) + count(campaign, kind, Fate::unreached) == 0) return "";
  std::string row = fmt::format("  {:<12}{:>6}", kind ? name_of(*kind) : "all", count_run(campaign, kind));
  for (const Fate fate : kAllFates) row += fmt::format("{:>11}", count(campaign, kind, fate));
  if (campaign.compared_leaderboard) row += fmt::format("{:>13}", count(campaign, kind, &Result::leaderboard_catches));
  return row + "\n";
}

std::string table(const Campaign& campaign) {
  std::string text = fmt::format("  {:<12}{:>6}", "kind", "run");
  for (const Fate fate : kAllFates) text += fmt::format("{:>11}", name_of(fate));
  text += campaign.compared_leaderboard ? "  leaderboard\n" : "\n";
  for (const Kind kind : kAllKinds) text += table_row(campaign, kind);
  return text + table_row(campaign, std::nullopt);
}

std::string listing(const Campaign& campaign, Fate fate, std::string_view heading) {
  std::string text;
  std::string_view kernel;
  for (const Result& result : campaign.results) {
    if (result.fate != fate) continue;
    const Mutant& mutant = result.mutant;
    if (std::exchange(kernel, mutant.kernel) != mutant.kernel) text += fmt::format("  {}\n", kernel);
    text += fmt::format("    +{:#06x} {}  =>  {}", mutant.original.offset, mutant.original.text,
                        mutant.text.empty() ? "(deleted)" : mutant.text);
    text += mutant.original.source.empty() ? "\n" : fmt::format("  [{}]\n", mutant.original.source);
    if (!result.detail.empty())
      text += fmt::format("      {}{}\n", fate == Fate::survived ? "warning: " : "", result.detail);
  }
  return text.empty() ? text : fmt::format("\n{}:\n{}", heading, text);
}

Json json_of(const Campaign& campaign) {
  Json target = {{"name", campaign.target},
                 {"verdict", name_of(campaign.verdict())},
                 {"obstacle", campaign.obstacle.empty() ? Json() : Json(campaign.obstacle)},
                 {"run", count_run(campaign, std::nullopt)},
                 {"fell_back", campaign.fell_back},
                 {"left_out", campaign.left_out}};
  for (const Fate fate : kAllFates) target[name_of(fate)] = count(campaign, std::nullopt, fate);
  Json& mutants = target["mutants"] = Json::array();
  for (const Result& result : campaign.results) {
    const Mutant& mutant = result.mutant;
    const bool compared = campaign.compared_leaderboard && result.fate != Fate::unreached;
    mutants.push_back({{"kind", name_of(mutant.kind)},
                       {"kernel", mutant.kernel},
                       {"offset", mutant.original.offset},
                       {"source", mutant.original.source},
                       {"original", mutant.original.text},
                       {"mutated", mutant.text},
                       {"fate", name_of(result.fate)},
                       {"detail", result.detail},
                       {"leaderboard_catches", compared ? Json(result.leaderboard_catches) : Json()}});
  }
  return target;
}

}  // namespace

std::string to_text(const Campaign& campaign) {
  if (!campaign.obstacle.empty()) {
    return printable(fmt::format("{}: no mutant was run: {}\n", campaign.target, campaign.obstacle));
  }
  std::string text = fmt::format("{}: the suite killed {} of {} mutants (emulated)", campaign.target,
                                 count(campaign, std::nullopt, Fate::killed), count_run(campaign, std::nullopt));
  text += campaign.left_out == 0 ? "\n" : fmt::format("; the sample left out {} more\n", campaign.left_out);
  if (campaign.fell_back)
    text += "  It fails the quick suite as it is, so these figures are for the leaderboard suite.\n";
  return printable(text + table(campaign) + listing(campaign, Fate::survived, "Survived") +
                   listing(campaign, Fate::redundant, "Passed, and proven redundant") +
                   listing(campaign, Fate::unchecked, "Could not be judged") +
                   listing(campaign, Fate::unreached, "Not run, since no case reaches them"));
}

std::string to_json(const std::vector<Campaign>& campaigns) {
  Json report = {{"version", 1}, {"verdict", name_of(verdict_of(campaigns))}, {"targets", Json::array()}};
  for (const Campaign& campaign : campaigns) report["targets"].push_back(json_of(campaign));
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Verdict verdict_of(const std::vector<Campaign>& campaigns) {
  Verdict worst = campaigns.empty() ? Verdict::unchecked : Verdict::pass;
  for (const Campaign& campaign : campaigns) worst = std::max(worst, campaign.verdict());
  return worst;
}

}  // namespace mxv::mutate
