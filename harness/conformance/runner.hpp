#pragma once

#include <memory>

#include "check/entry.hpp"
#include "conformance/recording.hpp"

namespace mxv::check {
class Device;
}

namespace mxv::conformance {

/// Runs probes on the emulator or on an AMD GPU. One process can hold only one of the two runtimes.
class Runner {
 public:
  /// Throws check::CannotCheck if there is no such device, or it is no gfx950.
  explicit Runner(check::DeviceKind kind);
  ~Runner();

  ProbeRun run(const Probe& probe, Words inputs);
  Recording run_all();

 private:
  bool emulated_;
  std::unique_ptr<check::Device> device_;
  void* module_ = nullptr;
};

}  // namespace mxv::conformance
