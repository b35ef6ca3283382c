// Comes first in each unit of an extension that is built with torch's own headers. It takes the place of the stand-in's
// header of this name, so that the stand-in's streams still work: only a torch for ROCm has those.
//
// To torch's C++, our device tensors are CPU tensors. So from here on "CUDA" is spelt "CPU", and while the extension
// runs, every tensor that it makes goes to the device.
#pragma once

#include <hip/hip_runtime.h>
#include <torch/extension.h>

#define is_cuda is_cpu
#define kCUDA kCPU

#ifndef C10_WARP_SIZE
#define C10_WARP_SIZE 64
#endif

namespace c10::hip {

/// There is one device.
struct DeviceGuard {
  template <class... Arguments>
  DeviceGuard(Arguments&&... /*device*/) {}
};

}  // namespace c10::hip

namespace torch_stand_in {

struct Answer {
  int64_t value;
  int64_t integer() const { return value; }
};

inline Answer call(const char* function, std::initializer_list<int64_t> arguments = {}) {
  const pybind11::gil_scoped_acquire lock;
  const auto callee = pybind11::module_::import("mxverify_torch.extensions.cpp_calls").attr(function);
  const pybind11::object result = arguments.size() == 0 ? callee() : callee(*arguments.begin());
  return {result.is_none() ? 0 : result.cast<int64_t>()};
}

}  // namespace torch_stand_in
