// HIP's calls that come to little on a machine with one GPU, or that are other calls in another form.

#include <array>

#include "hip/runtime/runtime.hpp"

using namespace mxv::hip;

namespace {

hipError_t on_device(int device) {
  return call([&](Runtime&) { require(device == 0, hipErrorInvalidDevice); });
}

hipError_t no_such_peer() {
  return call([](Runtime&) { throw Error{hipErrorInvalidDevice}; });
}

/// They change nothing: a kernel's stack is as large as its code object asks, and there is no device heap.
std::size_t& limit_named(hipLimit_t limit) {
  static std::array<std::size_t, 3> limits{1024, 0, std::size_t{8} << 20};
  require(limit == hipLimitStackSize || limit == hipLimitMallocHeapSize, hipErrorUnsupportedLimit);
  return limits[limit];
}

}  // namespace

// Programs call it as they end. Their memory stays allocated, so a later use of it is not noticed.
hipError_t hipDeviceReset() { return hipDeviceSynchronize(); }

hipError_t hipDeviceComputeCapability(int* major, int* minor, hipDevice_t device) {
  const hipError_t status = hipDeviceGetAttribute(major, hipDeviceAttributeComputeCapabilityMajor, device);
  return status != hipSuccess ? status : hipDeviceGetAttribute(minor, hipDeviceAttributeComputeCapabilityMinor, device);
}

hipError_t hipDeviceGetLimit(std::size_t* value, hipLimit_t limit) {
  return call([&](Runtime&) { output(value) = limit_named(limit); });
}

hipError_t hipDeviceSetLimit(hipLimit_t limit, std::size_t value) {
  return call([&](Runtime&) { limit_named(limit) = value; });
}

hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return call([&](Runtime&) {
    require(device == 0 && peer == 0, hipErrorInvalidDevice);
    output(can_access) = 0;
  });
}

hipError_t hipDeviceEnablePeerAccess(int /*peer*/, unsigned /*flags*/) { return no_such_peer(); }
hipError_t hipDeviceDisablePeerAccess(int /*peer*/) { return no_such_peer(); }

hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, std::size_t size) {
  const hipError_t status = on_device(to_device | from_device);
  return status != hipSuccess ? status : hipMemcpy(to, from, size, hipMemcpyDeviceToDevice);
}

hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, std::size_t size,
                              hipStream_t stream) {
  const hipError_t status = on_device(to_device | from_device);
  return status != hipSuccess ? status : hipMemcpyAsync(to, from, size, hipMemcpyDeviceToDevice, stream);
}

hipError_t hipMemAdvise(const void* pointer, std::size_t size, hipMemoryAdvise /*advice*/, int /*device*/) {
  return call([&](Runtime&) { require(pointer != nullptr && size != 0); });
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data, unsigned flags) {
  struct Call {
    hipStream_t stream;
    hipStreamCallback_t callback;
    void* data;
  };
  return call([&](Runtime& runtime) {
    require(callback != nullptr && flags == 0);
    require(!runtime.scheduler.is_capturing(stream), hipErrorStreamCaptureUnsupported);
    const hipHostFn_t call_once = [](void* owned) {
      const std::unique_ptr<Call> once(static_cast<Call*>(owned));
      once->callback(once->stream, hipSuccess, once->data);
    };
    runtime.scheduler.submit_host_function(stream, call_once, new Call{stream, callback, data});
  });
}
