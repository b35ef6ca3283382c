#pragma once

#include "hip/runtime/runtime.hpp"

namespace mxv::hip {

/// Device memory that is never hidden from the host. Throws Error.
void* allocate_open(Runtime& runtime, std::size_t size);

/// The use of up to `size` bytes from `pointer` on; none if they are the host's own.
std::vector<usage::Use> use_of(Runtime& runtime, const void* pointer, std::size_t size, usage::Manner manner);

}  // namespace mxv::hip
