#pragma once

#include <memory>
#include <vector>

#include "emulator/launch.hpp"
#include "emulator/memory.hpp"
#include "emulator/observer.hpp"

namespace mxv::emulator {

struct Dispatch;

struct Outcome {
  /// False after a fault, of which the observer has been told.
  bool completed = false;
  Counts counts;
};

/// An emulated gfx950: memory, and the scheduling of a launch's workgroups (see `Pass`).
class Device {
 public:
  Device();
  ~Device();

  Memory& memory() { return memory_; }
  const Memory& memory() const { return memory_; }

  /// Throws LaunchError.
  Outcome run(const Launch& launch, const Settings& settings, LaunchObserver& observer);

 private:
  class Schedule;

  bool run_apart(const Dispatch& dispatch, const Schedule& schedule, const Settings& settings,
                 LaunchObserver& observer);
  bool run_in_order(const Dispatch& dispatch, const Schedule& schedule, const Settings& settings,
                    LaunchObserver& observer);
  Workgroup& open_slot(const Dispatch& dispatch, LaunchObserver& observer);

  Memory memory_;
  std::vector<std::unique_ptr<Workgroup>> slots_;
  std::size_t slots_open_ = 0;
};

}  // namespace mxv::emulator
