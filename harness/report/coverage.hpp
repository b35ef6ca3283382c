#pragma once

#include <string>
#include <vector>

#include "findings/activity.hpp"

namespace mxv::report {

/// Instructions in a row that no case reached.
struct UnreachedRun {
  ListedInstruction first;
  std::size_t count = 0;
};

struct Coverage {
  std::string kernel;
  std::size_t instructions = 0;
  std::size_t reached = 0;
  std::vector<UnreachedRun> unreached;
};

Coverage coverage_of(const KernelListing& listing);

}  // namespace mxv::report
