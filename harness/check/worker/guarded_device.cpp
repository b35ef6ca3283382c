#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "check/worker/device.hpp"

namespace mxv::check {
namespace {

constexpr size_t guard_size = 256 << 10;
/// NaN both as a scale and as bf16, so that a stray load spoils whatever it reaches.
constexpr uint8_t guard_byte = 0xFF;

class GuardedDevice : public Device {
 public:
  explicit GuardedDevice(std::unique_ptr<Driver> driver) : driver_(std::move(driver)) {}

  Driver& driver() override { return *driver_; }

  void* allocate(size_t size, const std::string& name, bool /*read_only*/, bool sparse) override {
    uint8_t* start = static_cast<uint8_t*>(driver_->allocate(size + 2 * guard_size)) + guard_size;
    driver_->fill(start - guard_size, guard_byte, guard_size);
    driver_->fill(start + size, guard_byte, guard_size);
    if (sparse) driver_->fill(start, 0, size);
    buffers_.push_back({name, start, size});
    return start;
  }

  void release(void* pointer) override {
    buffers_.remove_if([&](const Buffer& buffer) { return buffer.start == pointer; });
    driver_->release(static_cast<uint8_t*>(pointer) - guard_size);
  }

  Activity take_activity() override {
    Activity activity;
    for (const Buffer& buffer : buffers_) {
      inspect_guard(buffer, -static_cast<ptrdiff_t>(guard_size), "before the start", activity);
      inspect_guard(buffer, static_cast<ptrdiff_t>(buffer.size), "past the end", activity);
    }
    return activity;
  }

 private:
  struct Buffer {
    std::string name;
    uint8_t* start;
    size_t size;
  };

  void inspect_guard(const Buffer& buffer, ptrdiff_t offset, const char* side, Activity& activity) {
    driver_->download(seen_.data(), buffer.start + offset, guard_size);
    const auto changed = [](uint8_t byte) { return byte != guard_byte; };
    const auto count = std::ranges::count_if(seen_, changed);
    if (count == 0) return;
    const ptrdiff_t first = offset + (std::ranges::find_if(seen_, changed) - seen_.begin());
    activity.findings.push_back({kind::out_of_bounds, Severity::error,
                                 fmt::format("{} bytes were stored {} of {} ({} bytes), the first at offset {}", count,
                                             side, buffer.name, buffer.size, first),
                                 fmt::format("guard {} of {}", side, buffer.name)});
    driver_->fill(buffer.start + offset, guard_byte, guard_size);
  }

  std::unique_ptr<Driver> driver_;
  std::list<Buffer> buffers_;
  std::vector<uint8_t> seen_ = std::vector<uint8_t>(guard_size);
};

}  // namespace

std::unique_ptr<Device> guarded_device(std::unique_ptr<Driver> driver) {
  return std::make_unique<GuardedDevice>(std::move(driver));
}

}  // namespace mxv::check
