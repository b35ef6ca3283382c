#pragma once

#include <memory>
#include <vector>

#include "emulator/launch.hpp"
#include "emulator/memory.hpp"
#include "emulator/observer.hpp"

namespace mxv::emulator {

struct Dispatch;

struct Outcome {
  /// False after a fault, of which the tools have been told, or past the budget.
  bool completed = false;
  bool over_budget = false;
  Counts counts;
};

/// An emulated gfx950: memory, and the scheduling of a launch's workgroups (see `Pass`).
class Device {
 public:
  Device();
  ~Device();

  Memory& memory() { return memory_; }
  const Memory& memory() const { return memory_; }

  /// Gives up once the launch is seen to need more than `budget` wave instructions. Throws LaunchError.
  Outcome run(const Launch& launch, const Settings& settings, std::span<Tool* const> tools,
              uint64_t budget = UINT64_MAX);

 private:
  class Run;

  Memory memory_;
  std::vector<std::unique_ptr<Workgroup>> slots_;
};

}  // namespace mxv::emulator
