#include "report/coverage.hpp"

namespace mxv::report {
namespace {

/// What fills the gaps that alignment leaves.
bool is_filler(const ListedInstruction& instruction) {
  return instruction.text.starts_with("s_nop") || instruction.text.starts_with("s_code_end");
}

}  // namespace

Coverage coverage_of(const KernelListing& listing) {
  Coverage coverage{listing.kernel};
  bool in_run = false;
  for (const ListedInstruction& instruction : listing.instructions) {
    if (!instruction.reached && is_filler(instruction)) continue;
    ++coverage.instructions;
    if (instruction.reached) {
      ++coverage.reached;
    } else {
      if (!in_run) coverage.unreached.push_back({instruction});
      ++coverage.unreached.back().count;
    }
    in_run = !instruction.reached;
  }
  return coverage;
}

}  // namespace mxv::report
