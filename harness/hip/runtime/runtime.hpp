#pragma once

#include <functional>
#include <map>
#include <string>

#include "hip/runtime/scheduler.hpp"
#include "tools/sanitizer/watched_device.hpp"

namespace mxv::hip {

/// A kernel, and the loaded code object that holds it.
struct Function {
  emulator::Module* module = nullptr;
  const emulator::KernelInfo* kernel = nullptr;
};

/// The device code that a program's constructors announce, and the host addresses that stand for its parts.
struct Registry {
  struct Binary {
    const void* image = nullptr;
    /// Loaded at first use, since a library may hold code for other GPUs that is never launched.
    emulator::Module* module = nullptr;
    /// Device code reaches a managed variable through a pointer of that name.
    std::map<std::string, void*> managed_variables;
  };
  struct Symbol {
    std::shared_ptr<Binary> binary;
    std::string name;
  };

  Handles<void**, Binary> binaries;
  std::map<const void*, Symbol> symbols;
};

/// The state behind the HIP interface: one emulated MI355X for the whole process.
struct Runtime {
  sanitizer::WatchedDevice device;
  Scheduler scheduler;
  Registry registry;
  Handles<hipModule_t, emulator::Module*> modules;
  Handles<hipGraph_t, Graph> graphs;
  Handles<hipGraphExec_t, Graph> executable_graphs;
  /// A hipFunction_t is the address of the kernel's description.
  std::map<const emulator::KernelInfo*, emulator::Module*> functions;
  /// Allocations that the host may touch too.
  std::map<const void*, hipMemoryType> shared_allocations;
  /// Set when a launch did not finish. Later ones are skipped until the report is taken: on a card they would not run
  /// either, and what they found would be mere consequences.
  bool halted = false;

  void add_finding(FindingKind kind, const std::string& message, Severity severity = Severity::error);
};

/// Runs the body of a HIP call: one at a time, with a thrown Error as its result and as the thread's last error.
hipError_t call(const std::function<void(Runtime&)>& body);

}  // namespace mxv::hip
