#pragma once

#include <hip/hip_runtime_api.h>

namespace mxv::hip {

/// Ends a HIP call, which then returns `code`.
struct Error {
  hipError_t code;
};

inline void require(bool condition, hipError_t otherwise = hipErrorInvalidValue) {
  if (!condition) throw Error{otherwise};
}

/// What a call's output parameter points to.
template <class T>
T& output(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

}  // namespace mxv::hip
