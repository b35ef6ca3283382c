#pragma once

#include "check/entry.hpp"

namespace mxv::check {

struct TargetReport;

/// A question about a target, beside pass or fail.
struct PolicyVerdict {
  /// In JSON.
  std::string key;
  /// Absent where the cases that ran do not tell.
  std::optional<bool> answer;
  /// The question and its answer, for a person; empty if it is not worth saying.
  std::string sentence;
};

/// Someone else's rules, such as a contest's: what they ask of a kernel, and what they would make of it.
class Policy {
 public:
  virtual ~Policy() = default;

  /// `task` is the contest task that the target is an entry to, or empty.
  virtual Terms terms_for(const operations::Operation& operation, std::string_view task) const = 0;
  virtual std::vector<PolicyVerdict> verdicts(const TargetReport& report) const = 0;
};

}  // namespace mxv::check
