#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "findings/finding.hpp"

namespace mxv {

/// One kernel launch, as the emulator counted it.
struct LaunchRecord {
  std::string kernel;
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint64_t workgroups = 0;
  uint64_t workgroups_run = 0;
  bool completed = true;
  uint64_t instructions = 0;
  uint64_t mfmas = 0;
  uint64_t bytes_loaded = 0;
  uint64_t bytes_stored = 0;
  uint32_t vgprs = 0;
  uint32_t agprs = 0;
  uint32_t sgprs = 0;
  uint32_t lds_bytes = 0;
  uint32_t scratch_bytes = 0;
  uint32_t spills = 0;
};

/// What happened while the code under test had control.
struct Activity {
  std::vector<Finding> findings;
  /// Only the emulator sees launches.
  std::vector<LaunchRecord> launches;
  /// Library calls that the model answered in place of a kernel.
  std::vector<std::string> modelled;
  std::vector<std::string> notes;
  /// A launch was cut short by `Settings::budget`.
  bool over_budget = false;

  void add(Activity other);
  bool has_error() const;
  /// The first finding of `kind`; null if there is none.
  const Finding* find(FindingKind kind) const;
  /// The names of the kernels launched, each once, in order.
  std::vector<std::string> kernels() const;
};

/// Of one that was reached, a listing may say no more than that.
struct ListedInstruction {
  uint64_t offset = 0;
  std::string text;
  std::string source;
  bool reached = false;
};

struct KernelListing {
  std::string kernel;
  std::vector<ListedInstruction> instructions;
  /// The same in every process. Unlike the name, it tells overloads and modules apart.
  std::string identity;
};

/// By a kernel's identity, a '1' or a '0' for each instruction of its listing: whether it has been reached.
using Reached = std::map<std::string, std::string>;

/// What all calls so far have left in the emulator.
struct Residue {
  /// The live ones, without the modules that are still as they were loaded.
  uint64_t allocations = 0;
  /// Such as an allocation past the memory limit.
  bool has_failed_call = false;
  Reached reached;
};

}  // namespace mxv
