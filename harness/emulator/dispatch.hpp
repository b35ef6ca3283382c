#pragma once

#include "emulator/workgroup.hpp"

namespace mxv::emulator {

/// Bytes of the memory that holds a launch's dispatch packet and arguments.
std::size_t launch_memory_size(const Launch& launch);

/// Checks a launch, writes its packet and arguments to `launch_memory`, and works out the state in which its waves
/// start. Throws LaunchError.
Dispatch prepare_dispatch(const Launch& launch, const Memory& memory, const Allocation& launch_memory);

}  // namespace mxv::emulator
