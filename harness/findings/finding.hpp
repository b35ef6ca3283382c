#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mxv {

/// Each has a row in finding.cpp, in this order.
enum class FindingKind {
  mismatch,
  unwritten_output,
  input_modified,
  stale_state,
  out_of_bounds,
  uninitialized,
  missing_wait,
  lds_race,
  global_race,
  stream_race,
  host_access,
  hazard,
  misaligned,
  unspecified,
  hang,
  crash,
  build_failed,
  unsupported,
};

enum class Severity { warning, error };

/// In order of weight: over several targets, the heaviest counts.
enum class Verdict { pass, unchecked, fail };

std::string_view name_of(FindingKind kind);
constexpr std::string_view name_of(Severity severity) { return severity == Severity::error ? "error" : "warning"; }
constexpr std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::pass ? "pass" : verdict == Verdict::fail ? "fail" : "unchecked";
}
std::vector<FindingKind> all_finding_kinds();
/// Throws InputError.
FindingKind find_finding_kind(std::string_view name);

/// A line of the user's source.
struct SourceLocation {
  std::string file;
  unsigned line = 0;
  /// The line's part in the finding, such as "loaded by" or "called from".
  std::string what;

  /// Such as "kernel.hip:41", without the folder.
  std::string brief() const;
  bool operator==(const SourceLocation&) const = default;
};

struct Finding {
  FindingKind kind = FindingKind::mismatch;
  Severity severity = Severity::error;
  std::string message;
  /// Equal for one fault seen several times. It is only ever compared with another site.
  std::string site;
  /// Empty if no one kernel is at fault.
  std::string kernel;
  /// The most important first. A line in an inlined function is followed by its callers.
  std::vector<SourceLocation> locations;

  bool is_error() const { return severity == Severity::error; }
  /// It says that something could not be checked, not that something is wrong.
  bool is_gap() const { return kind == FindingKind::unsupported || kind == FindingKind::build_failed; }
};

}  // namespace mxv
