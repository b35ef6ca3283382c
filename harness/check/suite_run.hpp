#pragma once

#include <map>
#include <set>
#include <vector>

#include "check/check.hpp"
#include "check/finding_merger.hpp"
#include "check/lookahead.hpp"

namespace mxv::check {

/// One suite on one target: plans the cases, runs them, and has their findings investigated.
class SuiteRun {
 public:
  SuiteRun(Session& session, const CheckOptions& options, TargetReport& report);

  /// Fills in the report.
  void run(const std::vector<Entry>& entries);

 private:
  ShapeSpace& space_of(const Entry& entry);
  std::vector<Case> plan(const Entry& entry, std::uint64_t seed);
  bool takes_next();
  bool must_stop() const;

  void run_rounds(const std::vector<Entry>& entries);
  void run_cases(const std::vector<Case>& cases);
  void run_case(const Case& test, HeadStart head_start = {});
  /// Names the kernels of a call, with their kind of shape, that have not had repeat calls.
  Names unrepeated(const Case& test, const Outcome& first) const;
  void run_fixtures(const std::vector<Entry>& entries);
  void run_large_buffers(const Entry& entry);
  void count_setbacks(const Case& test, const Outcome& outcome);
  void tell(const std::string& doing) const;

  Session& session_;
  const CheckOptions& options_;
  TargetReport& report_;
  FindingMerger merger_;
  std::optional<Deadline> deadline_;
  std::map<Entry, ShapeSpace> spaces_;
  /// Counts the cases of all shards.
  std::size_t planned_ = 0;
  std::set<std::pair<Entry, std::string>> repeated_kernels_;
  /// A setback is a call that hangs, or takes down a worker that is slow to start. Too many end an entry point's run.
  std::set<std::pair<Entry, Sizes>> slow_shapes_;
  std::map<Entry, int> setbacks_in_a_row_;
  std::set<Entry> abandoned_;
};

}  // namespace mxv::check
