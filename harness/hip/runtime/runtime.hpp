#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "hip/runtime/reporter.hpp"
#include "hip/runtime/scheduler.hpp"
#include "hip/runtime/stream_races.hpp"
#include "tools/watched_device.hpp"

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
  WatchedDevice device;
  Scheduler scheduler;
  Registry registry;
  Handles<hipModule_t, emulator::Module*> modules;
  Handles<hipGraph_t, Graph> graphs;
  Handles<hipGraphExec_t, Graph> executable_graphs;
  /// A hipFunction_t is the address of the kernel's description.
  std::map<const emulator::KernelInfo*, emulator::Module*> functions;
  /// By device address, the allocations that the host may touch too.
  std::map<uint64_t, hipMemoryType> shared_allocations;
  /// By host address, the device addresses of memory that hipHostRegister was given.
  std::map<const std::byte*, std::span<std::byte>> registered;
  /// The device addresses of what is to be hidden from the host before more work is submitted.
  std::set<uint64_t> exposed;
  StreamRaces races;
  Reporter reporter;
  /// Set when a launch did not finish. Later ones are skipped until the report is taken: on a card they would not run
  /// either, and what they found would be mere consequences.
  hipError_t halted = hipSuccess;
  bool has_failed_call = false;

  void add_finding(FindingKind kind, const std::string& message, Severity severity = Severity::error);
  /// Adds the finding, and fails this call and those that follow.
  [[noreturn]] void halt(FindingKind kind, const std::string& message, hipError_t code);
  /// Unless the runtime is supervised, a halt is a sticky error.
  void require_running() { require(halted == hipSuccess || device.settings().supervised, halted); }

  void submit(hipStream_t stream, Work work);
  /// By the running work, or else by the host.
  void note_uses(const Actor& actor, std::vector<usage::Use> uses);
  /// The host has just waited for something.
  void after_wait();
  void synchronize(hipStream_t stream);
  void synchronize_all();
  void release(void* pointer);

  /// If `forbids` holds for a capture in progress, `what` invalidates it and fails with `code`.
  void refuse_in_capture(std::string_view what, hipError_t code,
                         const std::function<bool(const Capture&, const Stream&)>& forbids);
  /// For calls that only a relaxed capture allows.
  void refuse_in_strict_capture(std::string_view what);

  /// A host address within registered memory becomes its device address. Any other stays.
  std::byte* on_device(const void* pointer) const;
};

/// This thread's, as hipThreadExchangeStreamCaptureMode sets it.
hipStreamCaptureMode& capture_mode();

/// `settings` with the fields that a JSON object names replaced. Throws Error.
Settings changed(const Settings& settings, const char* json);

/// Runs the body of a HIP call: one at a time, with a thrown Error as its result and as the thread's last error.
hipError_t call(const std::function<void(Runtime&)>& body);

}  // namespace mxv::hip
