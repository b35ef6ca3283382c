// NVIDIA's driver API, loaded at run time so that the checker builds and starts without CUDA.
#include <fmt/core.h>

#include <array>

#include "worker/devices/driver.hpp"
#include "worker/devices/library.hpp"

namespace mxv::worker {
namespace {

class CudaDriver : public Driver {
 public:
  explicit CudaDriver(void* library) : library_(library) {
    try {
      require("cuInit", 0U);
      require("cuDeviceGet", &device_, 0);
      // The CUDA runtime inside the code under test uses the primary context too, so both see the same memory.
      void* context = nullptr;
      require("cuDevicePrimaryCtxRetain", &context, device_);
      require("cuCtxSetCurrent", context);
    } catch (const DriverError& error) {
      throw CannotCheck(fmt::format("no device: the CUDA driver loaded, but offers no NVIDIA GPU ({})", error.what()));
    }
  }

  std::string device_name() override {
    std::array<char, 256> name{};
    require("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device_);
    return name.data();
  }

  void* allocate(std::size_t size) override {
    void* pointer = nullptr;
    require("cuMemAlloc_v2", &pointer, size);
    return pointer;
  }

  void release(void* pointer) override { require("cuMemFree_v2", pointer); }
  void download(void* to, const void* from, std::size_t size) override { require("cuMemcpyDtoH_v2", to, from, size); }

  // These two may return early, and a kernel on a non-blocking stream would not wait for them.
  void upload(void* to, const void* from, std::size_t size) override {
    require("cuMemcpyHtoD_v2", to, from, size);
    synchronize();
  }

  void fill(void* to, uint8_t byte, std::size_t size) override {
    require("cuMemsetD8_v2", to, byte, size);
    synchronize();
  }

  void synchronize() override { require("cuCtxSynchronize"); }

 private:
  template <class... Args>
  void require(const char* name, Args... arguments) {
    const int status = require_function<int(Args...)>(library_, name)(arguments...);
    if (status == 0) return;
    const char* text = nullptr;
    require_function<int(int, const char**)>(library_, "cuGetErrorString")(status, &text);
    throw DriverError(fmt::format("{}: {}", name, text != nullptr ? text : fmt::format("error {}", status)), status);
  }

  void* library_;
  int device_ = 0;
};

}  // namespace

std::unique_ptr<Driver> open_cuda_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) throw CannotCheck(fmt::format("no device: NVIDIA's driver did not load: {}", dlerror()));
  return std::make_unique<CudaDriver>(library);
}

}  // namespace mxv::worker
