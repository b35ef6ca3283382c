#pragma once

#include "check/policy.hpp"

namespace mxv::leaderboard {

/// One of GPU MODE's tasks. The runner in harness/python says which one a file is an entry to.
struct Task {
  std::string name;
  /// Those whose kernels are held to the task's shapes and tolerance, though they are no entries.
  check::Names operations;
  /// What the leaderboard runs, for the first verdict: "ten shapes, rtol = atol = 0.01".
  std::string test;
  check::Terms terms;
  /// How many of the listed sizes its tests run. The others are only timed.
  std::size_t tested = 0;
};

Task gemm_task();
Task moe_task();

/// Null if no task is about this operation.
const Task* task_of(const operations::Operation& operation);

/// Asks of every target whether the leaderboard would accept it, and of an entry whether it is right on its whole task.
std::shared_ptr<const check::Policy> policy();

}  // namespace mxv::leaderboard
