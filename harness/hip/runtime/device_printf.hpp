#pragma once

#include <string>

#include "tools/watched_device.hpp"

namespace mxv::hip {

/// Formats what the module's kernels have printed through the compact headers' printf, and empties their buffer.
std::string take_printed(WatchedDevice& device, const emulator::Module& module);

}  // namespace mxv::hip
