// Sees the host touch memory that the device may be using. Such memory is hidden, so that the first touch faults.
#pragma once

#include "hip/runtime/runtime.hpp"

namespace mxv::hip {

/// Hides all of `Runtime::exposed`. Called before work is submitted.
void hide_from_host(Runtime& runtime);
void hide_from_host(Runtime& runtime, const void* allocation);

/// Exposes the pinned and managed memory that nothing is using, since a system call cannot fault into sight.
void expose_idle_memory(Runtime& runtime);

}  // namespace mxv::hip
