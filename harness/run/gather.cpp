// Each process appends one Activity to a line of PID.jsonl. The pytest plugin gives each test a folder of its own, with
// the node id in a file `test` and, once it has ended, a file `outcome`.

#include "run/gather.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include "findings/json.hpp"
#include "support/add_once.hpp"
#include "support/read_file.hpp"

namespace mxv::run {
namespace {

namespace fs = std::filesystem;

/// What the linker and the shell exit with when a library, a function or a command is missing.
constexpr int kNotFoundStatus = 127;

Outcome outcome_in(const fs::path& folder) {
  const std::string text = read_file(folder / "outcome");
  for (const Outcome outcome : {Outcome::passed, Outcome::failed, Outcome::skipped, Outcome::over_budget}) {
    if (name_of(outcome) == text) return outcome;
  }
  return Outcome::unfinished;
}

class Gatherer {
 public:
  explicit Gatherer(Report& report) : report_(report) {}

  void read_folder(const fs::path& folder, const Test& test) {
    for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
      if (path.extension() == ".jsonl") read_log(path, test);
      if (!fs::is_directory(path)) continue;
      const Test inner{read_file(path / "test"), outcome_in(path)};
      report_.tests.push_back(inner);
      read_folder(path, inner);
    }
  }

  bool has_checked_a_kernel() const { return has_checked_a_kernel_; }

 private:
  void read_log(const fs::path& path, const Test& test) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      try {
        add(nlohmann::json::parse(line), test);
      } catch (const std::exception&) {
        add_once(report_.unchecked_reasons,
                 std::string("a process could not write down what happened; the disk may be full"));
      }
    }
  }

  void add(const Activity& activity, const Test& test) {
    report_.launches += activity.launches.size();
    has_checked_a_kernel_ |= !activity.launches.empty() && test.outcome != Outcome::over_budget;
    for (const LaunchRecord& launch : activity.launches) add_once(report_.kernels, launch.kernel);
    for (const std::string& call : activity.modelled) add_once(report_.modelled, call);
    for (const std::string& note : activity.notes) add_once(report_.notes, note);
    for (const Finding& finding : activity.findings) add(finding, test.name);
  }

  void add(Finding finding, const std::string& test) {
    const bool has_succeeded = report_.status && report_.status->succeeded();
    // Build systems try what may not compile, and tests expect errors.
    if (finding.kind == FindingKind::build_failed && has_succeeded) return;
    if (!seen_.emplace(test, finding.kind, finding.severity, finding.site).second) return;
    if (finding.is_gap()) {
      finding.severity = Severity::warning;
      add_once(report_.unchecked_reasons, finding.message);
    }
    report_.findings.push_back({std::move(finding), test});
  }

  Report& report_;
  std::set<std::tuple<std::string, FindingKind, Severity, std::string>> seen_;
  bool has_checked_a_kernel_ = false;
};

}  // namespace

void gather(const fs::path& folder, Report& report) {
  Gatherer gatherer(report);
  gatherer.read_folder(folder, {});
  if (report.status && report.status->code == kNotFoundStatus) {
    report.unchecked_reasons.emplace_back(
        "the program exited with status 127, so it lacks a library, a command or a function of HIP's");
  }
  if (!gatherer.has_checked_a_kernel() && report.unchecked_reasons.empty()) {
    report.unchecked_reasons.emplace_back(report.count(Outcome::over_budget) == 0
                                              ? "no kernel was launched"
                                              : "no test that launches a kernel fits --test-budget");
  }
}

}  // namespace mxv::run
