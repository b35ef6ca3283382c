#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "findings/activity.hpp"
#include "worker/devices/device_kind.hpp"
#include "worker/devices/driver.hpp"

namespace mxv::worker {

/// All that the checker knows of a device: memory, launches and findings. Calls throw DriverError.
class Device {
 public:
  virtual ~Device() = default;

  virtual Driver& driver() = 0;

  /// The host may touch all but `device` memory. A `sparse` buffer starts as zeros.
  enum class Access { device, open, sparse };

  /// Memory of exactly `size` bytes, known to findings by `name`.
  virtual void* allocate(std::size_t size, const std::string& name, bool read_only, Access access) = 0;
  virtual void release(void* pointer) = 0;

  /// What happened since the last call.
  virtual Activity take_activity() = 0;

  /// A stream that nothing orders against the null one, if the device can tell what goes wrong with that.
  virtual void* side_stream() { return nullptr; }
  /// Says that the caller's next work on `stream` overwrites these bytes.
  virtual void use_next(void* /*stream*/, const void* /*pointer*/, std::size_t /*size*/) {}

  /// These are described in hip/extension.h. Only the emulator acts on them.
  virtual void configure(const std::string& /*json*/) {}
  virtual void mark_undefined(const void* /*pointer*/, std::size_t /*size*/, const uint8_t* /*mask*/,
                              const char* /*what*/) {}
  /// False if it left `states` alone.
  virtual bool inspect_output(const void* /*pointer*/, std::size_t /*size*/, const uint8_t* /*mask*/,
                              uint8_t* /*states*/) {
    return false;
  }
  virtual void record(const std::vector<std::pair<const void*, std::size_t>>& /*inputs*/) {}
  virtual std::string trace(const void* /*pointer*/, uint32_t /*bits*/) { return {}; }
  virtual std::vector<KernelListing> listing(bool /*in_full*/) { return {}; }
  virtual std::optional<Residue> residue() { return std::nullopt; }
};

/// Loads the device's runtime, with its symbols open to libraries that are loaded later. Throws CannotCheck.
std::unique_ptr<Device> open_device(DeviceKind kind);

/// A real GPU. Guard zones round each buffer show stray stores.
std::unique_ptr<Device> guarded_device(std::unique_ptr<Driver> driver);

}  // namespace mxv::worker
