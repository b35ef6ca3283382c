#include "findings/finding.hpp"

#include <filesystem>

#include "support/find_by_name.hpp"

namespace mxv {
namespace {

constexpr std::string_view kKinds[] = {
    "mismatch",     "unwritten-output", "input-modified", "stale-state", "out-of-bounds", "uninitialized",
    "missing-wait", "lds-race",         "global-race",    "stream-race", "host-access",   "hazard",
    "misaligned",   "unspecified",      "hang",           "crash",       "build-failed",  "unsupported",
};
static_assert(std::size(kKinds) == static_cast<std::size_t>(FindingKind::unsupported) + 1);

}  // namespace

std::string_view name_of(FindingKind kind) { return kKinds[static_cast<std::size_t>(kind)]; }

std::vector<FindingKind> all_finding_kinds() {
  std::vector<FindingKind> kinds(std::size(kKinds));
  for (std::size_t index = 0; index < kinds.size(); ++index) kinds[index] = static_cast<FindingKind>(index);
  return kinds;
}

FindingKind find_finding_kind(std::string_view name) {
  return static_cast<FindingKind>(
      &find_by_name(kKinds, name, "kind of finding", [](std::string_view each) { return each; }) - kKinds);
}

std::string SourceLocation::brief() const {
  return std::filesystem::path(file).filename().string() + ":" + std::to_string(line);
}

}  // namespace mxv
