#pragma once

#include <optional>
#include <string>
#include <vector>

#include "findings/finding.hpp"
#include "support/process.hpp"

namespace mxv::run {

enum class Outcome { passed, failed, skipped, over_budget, unfinished };

std::string_view name_of(Outcome outcome);

/// One test of pytest.
struct Test {
  std::string name;
  Outcome outcome = Outcome::unfinished;
};

/// A finding, once for each test in which it was seen.
struct Occurrence {
  Finding finding;
  /// Empty outside any test.
  std::string test;
  bool is_known = false;
};

struct Report {
  std::vector<std::string> command;
  /// Absent if the program never started.
  std::optional<ExitStatus> status;
  /// The signal that cut the run short, or 0.
  int interruption = 0;
  std::size_t launches = 0;
  std::vector<std::string> kernels;
  std::vector<Occurrence> findings;
  std::vector<Test> tests;
  std::vector<std::string> unchecked_reasons;
  /// Known failures that did not fail.
  std::vector<std::string> fixed;
  /// Library calls that the model answered in place of a kernel.
  std::vector<std::string> modelled;
  std::vector<std::string> notes;

  std::size_t count(Outcome outcome) const;
  Verdict verdict() const;
};

}  // namespace mxv::run
