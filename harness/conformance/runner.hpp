#pragma once

#include <memory>

#include "conformance/recording.hpp"
#include "worker/devices/device_kind.hpp"

namespace mxv::worker {
class Device;
}

namespace mxv::conformance {

/// Runs probes on the emulator or on an AMD GPU. One process can hold only one of the two runtimes.
class Runner {
 public:
  /// Throws CannotCheck if there is no such device, or it is no gfx950.
  explicit Runner(worker::DeviceKind kind);
  ~Runner();

  ProbeRun run(const Probe& probe, Words inputs);
  Recording run_all();

 private:
  bool emulated_;
  std::unique_ptr<worker::Device> device_;
  void* module_ = nullptr;
};

}  // namespace mxv::conformance
