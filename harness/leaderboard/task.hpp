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
};

Task gemm_task();
Task moe_task();

/// Asks of every target whether the leaderboard would accept it, and of an entry whether it is right on its whole task.
std::shared_ptr<const check::Policy> policy();

}  // namespace mxv::leaderboard
