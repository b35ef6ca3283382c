#pragma once

#include <unordered_map>
#include <vector>

#include "emulator/place.hpp"
#include "emulator/program.hpp"

namespace mxv::sanitizer {

using namespace emulator;

/// What a kernel's code, rather than one run of it, says about where values go. Machine code has no types: a flag and
/// a partial sum are read by the same instruction, and differ only in what is done with them.
class ValueFlow {
 public:
  explicit ValueFlow(const Program& program) : program_(program) {}

  /// Whether the load is part of a loop that does nothing but wait for the value at one address to change.
  bool polls(const Op& load);
  /// Whether what the load gives is computed with and stored to global memory, other than through a comparison.
  bool feeds_a_store(const Op& load);
  /// The variables from whose addresses the instruction's address is computed. Null stands for data with no symbol.
  const std::vector<const Variable*>& variables_of(const Op& access);

 private:
  void find_variables();

  const Program& program_;
  std::unordered_map<uint32_t, bool> polls_;
  std::unordered_map<uint32_t, bool> feeds_a_store_;
  std::unordered_map<uint32_t, std::vector<const Variable*>> variables_;
  bool has_variables_ = false;
};

}  // namespace mxv::sanitizer
