#include "worker/devices/device.hpp"

#include "hip/extension.h"
#include "worker/devices/hip_driver.hpp"
#include "worker/devices/library.hpp"
#include "worker/protocol/messages.hpp"

namespace mxv::worker {
namespace {

class EmulatedDevice : public Device {
 public:
  Driver& driver() override { return *driver_; }

  void* allocate(std::size_t size, const std::string& name, bool read_only, Access access) override {
    void* pointer = nullptr;
    if (access == Access::open) {
      require(MXV_FUNCTION_OF(runtime_, mxv_emu_allocate_tensor)(&pointer, size, nullptr), "allocate a buffer");
    } else if (access == Access::sparse) {
      require(MXV_FUNCTION_OF(runtime_, mxv_emu_allocate_sparse)(&pointer, size), "allocate a sparse buffer");
    } else {
      pointer = driver_->allocate(size);
    }
    require(MXV_FUNCTION_OF(runtime_, mxv_emu_describe)(pointer, name.c_str(), read_only), "name a buffer");
    return pointer;
  }

  void release(void* pointer) override { driver_->release(pointer); }

  Activity take_activity() override {
    return protocol::decode<Activity>(MXV_FUNCTION_OF(runtime_, mxv_emu_take_report)());
  }

  void* side_stream() override {
    constexpr unsigned kNonBlocking = 1;
    if (stream_ == nullptr)
      require(require_function<int(void**, unsigned)>(runtime_, "hipStreamCreateWithFlags")(&stream_, kNonBlocking),
              "make a stream");
    return stream_;
  }
  void use_next(void* stream, const void* pointer, std::size_t size) override {
    const MxvView view{.data = pointer, .element_size = size, .written = 1};
    MXV_FUNCTION_OF(runtime_, mxv_emu_use)(stream, &view, 1, "the caller's next work on its stream", nullptr, 0);
  }
  void configure(const std::string& json) override {
    require(MXV_FUNCTION_OF(runtime_, mxv_emu_configure)(json.c_str()), "take its settings");
  }

  void mark_undefined(const void* pointer, std::size_t size, const uint8_t* mask, const char* what) override {
    require(MXV_FUNCTION_OF(runtime_, mxv_emu_mark_undefined)(pointer, size, mask, what), "mark bytes undefined");
  }

  bool inspect_output(const void* pointer, std::size_t size, const uint8_t* mask, uint8_t* states) override {
    return MXV_FUNCTION_OF(runtime_, mxv_emu_inspect_output)(pointer, size, mask, states) == 0;
  }

  void record(const std::vector<std::pair<const void*, std::size_t>>& inputs) override {
    std::vector<MxvBytes> ranges;
    ranges.reserve(inputs.size());
    for (const auto& [pointer, size] : inputs) ranges.push_back({pointer, size});
    require(MXV_FUNCTION_OF(runtime_, mxv_emu_record)(ranges.data(), ranges.size()), "record the call");
  }

  std::string trace(const void* pointer, uint32_t bits) override {
    return MXV_FUNCTION_OF(runtime_, mxv_emu_trace)(pointer, bits);
  }

  std::vector<KernelListing> listing(bool in_full) override {
    return protocol::decode<std::vector<KernelListing>>(MXV_FUNCTION_OF(runtime_, mxv_emu_listing)(in_full));
  }

  std::optional<Residue> residue() override {
    return protocol::decode<Residue>(MXV_FUNCTION_OF(runtime_, mxv_emu_residue)());
  }

 private:
  static void require(int status, const std::string& what) {
    if (status != 0) throw DriverError("the emulator could not " + what);
  }

  void* runtime_ = load_emulator_runtime();
  void* stream_ = nullptr;
  std::unique_ptr<Driver> driver_ = open_hip_driver(runtime_);
};

}  // namespace

std::unique_ptr<Device> open_device(DeviceKind kind) {
  if (kind == DeviceKind::emulator) return std::make_unique<EmulatedDevice>();
  return guarded_device(kind == DeviceKind::hip ? open_hip_driver(load_rocm_runtime()) : open_cuda_driver());
}

}  // namespace mxv::worker
