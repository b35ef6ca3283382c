#pragma once

#include <span>
#include <string_view>

namespace mxv {

/// What `mxverify explain` and docs/findings.md say of a kind of finding.
struct KindGuide {
  std::string_view name;
  std::string_view meaning;
  /// A few lines of HIP that draw it.
  std::string_view trigger;
  std::string_view fix;
};

/// In the order of `FindingKind`.
std::span<const KindGuide> kind_guides();

}  // namespace mxv
