#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "worker/devices/device.hpp"

namespace mxv::worker {
namespace {

constexpr std::size_t kGuardSize = 256 << 10;
/// NaN both as a scale and as bf16, so that a stray load spoils whatever it reaches.
constexpr uint8_t kGuardByte = 0xFF;

class GuardedDevice : public Device {
 public:
  explicit GuardedDevice(std::unique_ptr<Driver> driver) : driver_(std::move(driver)) {}

  Driver& driver() override { return *driver_; }

  void* allocate(std::size_t size, const std::string& name, bool /*read_only*/, Access access) override {
    uint8_t* start = static_cast<uint8_t*>(driver_->allocate(size + 2 * kGuardSize)) + kGuardSize;
    driver_->fill(start - kGuardSize, kGuardByte, kGuardSize);
    driver_->fill(start + size, kGuardByte, kGuardSize);
    if (access == Access::sparse) driver_->fill(start, 0, size);
    buffers_.push_back({name, start, size});
    return start;
  }

  void release(void* pointer) override {
    buffers_.remove_if([&](const Buffer& buffer) { return buffer.start == pointer; });
    driver_->release(static_cast<uint8_t*>(pointer) - kGuardSize);
  }

  Activity take_activity() override {
    Activity activity;
    for (const Buffer& buffer : buffers_) {
      inspect_guard(buffer, -static_cast<ptrdiff_t>(kGuardSize), "before the start", activity);
      inspect_guard(buffer, static_cast<ptrdiff_t>(buffer.size), "past the end", activity);
    }
    return activity;
  }

 private:
  struct Buffer {
    std::string name;
    uint8_t* start;
    std::size_t size;
  };

  void inspect_guard(const Buffer& buffer, ptrdiff_t offset, const char* side, Activity& activity) {
    driver_->download(seen_.data(), buffer.start + offset, kGuardSize);
    const auto changed = [](uint8_t byte) { return byte != kGuardByte; };
    const auto count = std::ranges::count_if(seen_, changed);
    if (count == 0) return;
    const ptrdiff_t first = offset + (std::ranges::find_if(seen_, changed) - seen_.begin());
    activity.findings.push_back({FindingKind::out_of_bounds, Severity::error,
                                 fmt::format("{} bytes were stored {} of {} ({} bytes), the first at offset {}", count,
                                             side, buffer.name, buffer.size, first),
                                 fmt::format("guard {} of {}", side, buffer.name)});
    driver_->fill(buffer.start + offset, kGuardByte, kGuardSize);
  }

  std::unique_ptr<Driver> driver_;
  std::list<Buffer> buffers_;
  std::vector<uint8_t> seen_ = std::vector<uint8_t>(kGuardSize);
};

}  // namespace

std::unique_ptr<Device> guarded_device(std::unique_ptr<Driver> driver) {
  return std::make_unique<GuardedDevice>(std::move(driver));
}

}  // namespace mxv::worker
