#pragma once

#include <unistd.h>

#include "findings/activity.hpp"

namespace mxv::hip {

/// Tells of findings when nobody takes the reports: on standard error, in MXVERIFY_REPORT_DIR, and by the exit status.
class Reporter {
 public:
  /// Tells of what `report` has gained since the last call.
  void publish(const Activity& report);
  void report_taken() { findings_ = launches_ = 0; }
  /// What a process that would exit with 0 is to exit with.
  int exit_status(const Activity& report) const;

 private:
  std::size_t findings_ = 0;
  std::size_t launches_ = 0;
  /// A forked child inherits the report, but does not answer for it.
  pid_t last_to_find_ = getpid();
};

}  // namespace mxv::hip
