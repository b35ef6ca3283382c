#include "tools/sanitizer/log.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace mxv::sanitizer {
namespace {

// Without line tables, one fault in an unrolled loop has as many sites as the loop has copies.
constexpr std::size_t kMostOfAKind = 6;

}  // namespace

std::string Note::site() const {
  const Place& place = at ? at : other;
  return fmt::format("{} {} {}", name_of(kind), name_of(severity), place ? place.site() : "host");
}

Finding Note::to_finding() const {
  Finding finding{kind, severity, text, from_a_wait ? fmt::format("{} {}", name_of(kind), at.kernel->name) : site()};
  for (const auto& [place, role] : {std::pair(at, std::string_view("at")), std::pair(other, other_role)}) {
    if (!place) continue;
    finding.message += fmt::format("\n  {} {}", role, place.describe());
    if (finding.kernel.empty()) finding.kernel = place.kernel->name;
    place.add_lines(role, finding.locations);
  }
  return finding;
}

void Log::clear() {
  seen_.clear();
  notes_.clear();
}

std::vector<Finding> Log::merge(std::span<const Log* const> logs) {
  std::vector<const Note*> notes;
  for (const Log* log : logs) {
    for (const Note& note : log->notes_) notes.push_back(&note);
  }
  // One workgroup's notes lie in one vector, so their addresses give their order.
  std::ranges::sort(notes, {}, [](const Note* note) {
    return std::tuple(note->at.workgroup.z, note->at.workgroup.y, note->at.workgroup.x, note);
  });
  struct Group {
    std::size_t sites = 0;
    std::size_t last_shown = 0;
    std::size_t unshown = 0;
  };
  std::map<std::tuple<FindingKind, Severity, bool>, Group> groups;
  std::set<std::string> sites;
  std::vector<Finding> findings;

  // A warning adds nothing to an error of its kind at its site.
  for (const Note* note : notes) {
    if (note->severity == Severity::error) sites.insert(Note{note->kind, Severity::warning, note->at}.site());
  }
  for (const Note* note : notes) {
    if (!sites.insert(note->site()).second) continue;
    Group& group = groups[{note->kind, note->severity, note->from_a_wait}];
    if (++group.sites <= (note->from_a_wait ? 1 : kMostOfAKind)) {
      group.last_shown = findings.size();
      findings.push_back(note->to_finding());
    } else if (++group.unshown < kMostOfAKind) {
      note->at.add_lines("likewise at", findings[group.last_shown].locations);
    }
  }
  for (const auto& [name, group] : groups) {
    if (group.unshown == 0) continue;
    findings[group.last_shown].message +=
        fmt::format("\n  and likewise at {} more {}", group.unshown, group.unshown == 1 ? "place" : "places");
  }
  return findings;
}

}  // namespace mxv::sanitizer
