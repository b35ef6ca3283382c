#pragma once

#include <memory>

#include "worker/devices/driver.hpp"

namespace mxv::worker {

/// Load a HIP runtime, ours or the system's, with its symbols open to later libraries. Both throw CannotCheck.
void* load_emulator_runtime();
void* load_rocm_runtime();

/// Throws CannotCheck if the runtime has no device.
std::unique_ptr<Driver> open_hip_driver(void* runtime);

}  // namespace mxv::worker
