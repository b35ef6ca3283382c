#include "worker/devices/hip_driver.hpp"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <vector>

#include "support/install_paths.hpp"
#include "support/shell.hpp"
#include "worker/devices/library.hpp"

namespace mxv::worker {
namespace {

class HipDriver : public Driver {
 public:
  explicit HipDriver(void* runtime) : runtime_(runtime) {
    int count = 0;
    const int status = call("hipGetDeviceCount", &count);
    if (status != 0 || count == 0) {
      throw CannotCheck(fmt::format("no device: the ROCm runtime loaded, but found no AMD GPU ({})", describe(status)));
    }
  }

  std::string device_name() override {
    std::array<char, 256> name{};
    require("hipDeviceGetName", name.data(), static_cast<int>(name.size() - 1), 0);
    return name.data();
  }

  void* allocate(std::size_t size) override {
    void* pointer = nullptr;
    require("hipMalloc", &pointer, size);
    return pointer;
  }

  void release(void* pointer) override { require("hipFree", pointer); }
  void upload(void* to, const void* from, std::size_t size) override { copy(to, from, size, host_to_device); }
  void download(void* to, const void* from, std::size_t size) override { copy(to, from, size, device_to_host); }

  void fill(void* to, uint8_t byte, std::size_t size) override {
    require("hipMemset", to, int{byte}, size);
    synchronize();
  }

  void synchronize() override {
    // An error that the code under test left unread must not surface in its next call.
    call("hipGetLastError");
    require("hipDeviceSynchronize");
  }

 private:
  enum Direction { host_to_device = 1, device_to_host = 2 };

  void copy(void* to, const void* from, std::size_t size, Direction direction) {
    require("hipMemcpy", to, from, size, int{direction});
  }

  template <class... Args>
  int call(const char* name, Args... arguments) {
    return require_function<int(Args...)>(runtime_, name)(arguments...);
  }

  template <class... Args>
  void require(const char* name, Args... arguments) {
    if (const int status = call(name, arguments...))
      throw DriverError(fmt::format("{}: {}", name, describe(status)), status);
  }

  std::string describe(int status) { return require_function<const char*(int)>(runtime_, "hipGetErrorString")(status); }

  void* runtime_;
};

void* load_globally(const std::string& name) { return dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL); }

}  // namespace

void* load_emulator_runtime() {
  const auto file = private_lib_dir() / "libmxv_hip.so";
  if (!std::filesystem::exists(file)) {
    throw CannotCheck("no device: this mxverify was built without LLVM 20 or newer, so it has no emulator");
  }
  if (void* runtime = load_globally(file)) return runtime;
  throw CannotCheck(fmt::format("no device: the emulator did not load: {}", dlerror()));
}

void* load_rocm_runtime() {
  if (const auto chosen = environment_value("MXVERIFY_HIP_LIBRARY")) {
    if (void* runtime = load_globally(*chosen)) return runtime;
    throw CannotCheck(fmt::format("no device: MXVERIFY_HIP_LIBRARY did not load: {}", dlerror()));
  }
  const auto rocm = environment_value("ROCM_PATH");
  const std::vector<std::string> folders =
      rocm ? std::vector<std::string>{*rocm + "/lib/", ""} : std::vector<std::string>{"", "/opt/rocm/lib/"};
  for (const std::string& folder : folders) {
    for (const char* version : {".7", "", ".6", ".5"}) {
      if (void* runtime = load_globally(folder + "libamdhip64.so" + version)) return runtime;
    }
  }
  throw CannotCheck("no device: the ROCm runtime, libamdhip64.so, was not found. Install ROCm 7 or set ROCM_PATH");
}

std::unique_ptr<Driver> open_hip_driver(void* runtime) { return std::make_unique<HipDriver>(runtime); }

}  // namespace mxv::worker
