#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "check/entry.hpp"
#include "check/worker/driver.hpp"
#include "findings/activity.hpp"

namespace mxv::check {

/// All that the checker knows of a device: memory, launches and findings. Calls throw DriverError.
class Device {
 public:
  virtual ~Device() = default;

  virtual Driver& driver() = 0;

  /// Memory of exactly `size` bytes, known to findings by `name`. A sparse buffer starts as zeros.
  virtual void* allocate(std::size_t size, const std::string& name, bool read_only, bool sparse) = 0;
  virtual void release(void* pointer) = 0;

  /// What happened since the last call.
  virtual Activity take_activity() = 0;

  /// These are described in hip/extension.h. Only the emulator acts on them.
  virtual void configure(const std::string& /*json*/) {}
  virtual void mark_undefined(const void* /*pointer*/, std::size_t /*size*/, const uint8_t* /*mask*/,
                              const char* /*what*/) {}
  /// False if it left `states` alone.
  virtual bool inspect_output(const void* /*pointer*/, std::size_t /*size*/, const uint8_t* /*mask*/,
                              uint8_t* /*states*/) {
    return false;
  }
  virtual std::vector<KernelListing> listing() { return {}; }
};

/// Loads the device's runtime, with its symbols open to libraries that are loaded later. Throws CannotCheck.
std::unique_ptr<Device> open_device(DeviceKind kind);

/// A real GPU. Guard zones round each buffer show stray stores.
std::unique_ptr<Device> guarded_device(std::unique_ptr<Driver> driver);

}  // namespace mxv::check
