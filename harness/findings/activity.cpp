#include "findings/activity.hpp"

#include <algorithm>

#include "support/add_once.hpp"

namespace mxv {
namespace {

template <class T>
void append(std::vector<T>& to, std::vector<T>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

void Activity::add(Activity other) {
  append(findings, other.findings);
  append(launches, other.launches);
  append(modelled, other.modelled);
  append(notes, other.notes);
  over_budget = over_budget || other.over_budget;
}

bool Activity::has_error() const { return std::ranges::any_of(findings, &Finding::is_error); }

const Finding* Activity::find(FindingKind kind) const {
  const auto found = std::ranges::find(findings, kind, &Finding::kind);
  return found == findings.end() ? nullptr : &*found;
}

std::vector<std::string> Activity::kernels() const {
  std::vector<std::string> names;
  for (const LaunchRecord& launch : launches) add_once(names, launch.kernel);
  return names;
}

}  // namespace mxv
