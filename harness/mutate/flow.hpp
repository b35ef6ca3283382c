// A kernel's control flow, and what each instruction has to do with memory. Read from the listing alone.
#pragma once

#include <optional>
#include <vector>

#include "findings/activity.hpp"
#include "mutate/assembly.hpp"

namespace mxv::mutate {

/// Which of the wait counters an operation raises, and whether it completes in order.
enum class Queue {
  none,
  global,  ///< vmcnt, in order.
  lds,     ///< lgkmcnt, in order.
  scalar,  ///< lgkmcnt, in any order.
  flat,    ///< Both, in any order.
};

struct Node {
  Assembly assembly;
  std::vector<std::size_t> successors;
  std::vector<std::size_t> predecessors;

  Queue queue = Queue::none;
  bool touches_lds = false;
  /// Stores, atomics and cache control: all that another wave could notice outside LDS.
  bool writes_global = false;
  /// What a memory operation fills in later.
  std::optional<RegisterRange> destination;

  bool is_barrier() const { return assembly.mnemonic == "s_barrier"; }
  /// Whether it may read or write any of `registers`, implicit operands included.
  bool uses(const RegisterRange& registers) const;
};

/// One node for each instruction, the entry first. Unset if the kernel has calls, computed jumps or indexed
/// registers, which this cannot follow.
std::optional<std::vector<Node>> flow_of(const KernelListing& listing);

}  // namespace mxv::mutate
