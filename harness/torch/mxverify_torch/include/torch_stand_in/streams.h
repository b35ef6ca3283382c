// torch's streams and device guards, under each of the names that they have on ROCm.
#pragma once

#include <hip/hip_runtime.h>
#include <torch_stand_in/functions.h>

#define C10_HIP_CHECK(call)                                                                      \
  do {                                                                                           \
    const hipError_t checked_status = call;                                                      \
    TORCH_CHECK(checked_status == hipSuccess, "HIP error: ", hipGetErrorString(checked_status)); \
  } while (0)
#define C10_HIP_KERNEL_LAUNCH_CHECK() C10_HIP_CHECK(hipGetLastError())
#define AT_CUDA_CHECK C10_HIP_CHECK

namespace c10::hip {

class HIPStream {
 public:
  explicit HIPStream(hipStream_t stream) : stream_(stream) {}
  static HIPStream from(const char* function) {
    return HIPStream(reinterpret_cast<hipStream_t>(torch_stand_in::call(function).integer()));
  }

  hipStream_t stream() const { return stream_; }
  operator hipStream_t() const { return stream_; }
  int64_t id() const { return reinterpret_cast<intptr_t>(stream_); }
  DeviceIndex device_index() const { return 0; }
  void synchronize() const { C10_HIP_CHECK(hipStreamSynchronize(stream_)); }

 private:
  hipStream_t stream_;
};

#define MXV_STREAM_API(suffix)                                                                                     \
  inline HIPStream getCurrentHIPStream##suffix(int64_t = -1) { return HIPStream::from("current_stream"); }         \
  inline HIPStream getDefaultHIPStream##suffix(int64_t = -1) { return HIPStream(nullptr); }                        \
  inline HIPStream getStreamFromPool##suffix(bool = false, int64_t = -1) { return HIPStream::from("new_stream"); } \
  inline HIPStream getStreamFromExternal##suffix(hipStream_t stream, int64_t) { return HIPStream(stream); }        \
  inline void setCurrentHIPStream##suffix(HIPStream stream) { torch_stand_in::call("set_stream", {stream.id()}); } \
  using HIPGuard##suffix = DeviceGuard;                                                                            \
  using OptionalHIPGuard##suffix = DeviceGuard;
MXV_STREAM_API()
MXV_STREAM_API(MasqueradingAsCUDA)
#undef MXV_STREAM_API

class HIPStreamGuard {
 public:
  explicit HIPStreamGuard(HIPStream stream) { setCurrentHIPStream(stream); }
  HIPStreamGuard(const HIPStreamGuard&) = delete;
  ~HIPStreamGuard() { setCurrentHIPStream(outer_); }

 private:
  HIPStream outer_ = getCurrentHIPStream();
};

using HIPStreamMasqueradingAsCUDA = HIPStream;
using HIPStreamGuardMasqueradingAsCUDA = HIPStreamGuard;

inline DeviceIndex current_device() { return 0; }
inline DeviceIndex device_count() { return 1; }
inline void set_device(DeviceIndex /*device*/) {}

}  // namespace c10::hip

namespace at::hip {
using namespace c10::hip;
}

namespace at::cuda {

using namespace c10::hip;

inline int warp_size() { return C10_WARP_SIZE; }
inline hipDeviceProp_t* getDeviceProperties(int64_t /*device*/) {
  static hipDeviceProp_t properties;
  C10_HIP_CHECK(hipGetDeviceProperties(&properties, 0));
  return &properties;
}
inline hipDeviceProp_t* getCurrentDeviceProperties() { return getDeviceProperties(0); }

}  // namespace at::cuda
