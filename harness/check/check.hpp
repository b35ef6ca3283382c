#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "check/plan.hpp"
#include "check/report.hpp"
#include "check/saved_case.hpp"

namespace mxv::check {

/// One of `count` equal shares of the cases, counted from 1. Share 0 is the last, so that counting from 0 works too.
struct Shard {
  std::size_t index = 1;
  std::size_t count = 1;
};

struct CheckOptions {
  Suite suite = Suite::quick;
  /// In place of the suite's shapes.
  std::vector<Sizes> shapes;
  /// The same for a long table, of which only a few shapes get every class of values.
  std::vector<Sizes> table_shapes;
  /// Run in this order, with no search for shapes, in place of the plan: that of an earlier report, say.
  std::vector<Case> plan;
  /// Stored inputs, in place of the suite's.
  std::filesystem::path fixtures;
  /// In place of the default classes. "default" and "all" stand for several.
  Names values;
  std::uint64_t seed = 1;
  RunOptions run;
  Shard shard;
  /// Keeps running, with a new seed for each round, for this long and no longer.
  std::optional<double> budget_seconds;
  /// Whether failures on shapes that the user named are shrunk too.
  bool shrink_named_shapes = false;
  /// Gives a bare verdict soon: nothing is shrunk, diagnosed or saved.
  bool stop_at_first_error = false;
  /// Otherwise the report's listing describes only the instructions that were not reached, which is far quicker.
  bool lists_in_full = false;
  /// Where failing cases are saved. If empty, none is.
  std::filesystem::path out;
  /// Told what is going on, often.
  std::function<void(const std::string&)> progress;
};

/// Throws InputError if no target could be checked with these.
void require_valid(const CheckOptions& options);

/// Runs a suite on every entry point of `target`. Whatever the target does, this returns a report.
TargetReport check_target(const Target& target, const CheckOptions& options);

/// The same after `prepare_target`, whose failure also becomes a report.
TargetReport check_target(const std::string& name, const TargetOptions& target_options, const CheckOptions& options);

/// Runs a saved case again. Its findings point to `path`.
TargetReport replay(const SavedCase& saved, const std::filesystem::path& path);

}  // namespace mxv::check
