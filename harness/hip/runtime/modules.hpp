#pragma once

#include "hip/runtime/runtime.hpp"

namespace mxv::hip {

/// The kernel whose host stub is at `stub`.
Function registered_kernel(Runtime& runtime, const void* stub);
/// The device variable whose host shadow is at `shadow`.
std::span<std::byte> registered_variable(Runtime& runtime, const void* shadow);

Function function_of(Runtime& runtime, hipFunction_t handle);

}  // namespace mxv::hip
