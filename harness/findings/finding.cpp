#include "findings/finding.hpp"

#include <filesystem>

#include "findings/kinds.hpp"
#include "support/find_by_name.hpp"

namespace mxv {

std::string_view name_of(FindingKind kind) { return kind_guides()[static_cast<std::size_t>(kind)].name; }

std::vector<FindingKind> all_finding_kinds() {
  std::vector<FindingKind> kinds(kind_guides().size());
  for (std::size_t index = 0; index < kinds.size(); ++index) kinds[index] = static_cast<FindingKind>(index);
  return kinds;
}

FindingKind find_finding_kind(std::string_view name) {
  const std::span<const KindGuide> guides = kind_guides();
  return static_cast<FindingKind>(
      &find_by_name(guides, name, "kind of finding", [](const KindGuide& each) { return each.name; }) - guides.data());
}

std::string SourceLocation::brief() const {
  return std::filesystem::path(file).filename().string() + ":" + std::to_string(line);
}

}  // namespace mxv
