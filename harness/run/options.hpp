#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "findings/settings.hpp"
#include "report/known_failures.hpp"

namespace mxv::run {

inline constexpr uint64_t kDefaultTestBudget = 100'000'000;

using report::KnownFailure;

struct Options {
  /// The program and its arguments, as the user gave them.
  std::vector<std::string> command;
  std::filesystem::path aiter;
  std::string cflags;
  Settings settings;
  /// Wave instructions for each test of pytest; 0 means any number.
  uint64_t test_budget = kDefaultTestBudget;
  bool strict = false;
  std::vector<KnownFailure> known_failures;
};

}  // namespace mxv::run
