#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>

#include "worker/devices/device.hpp"

namespace mxv::worker {
namespace {

class HostDriver : public Driver {
 public:
  std::string device_name() override { return "host"; }
  void* allocate(std::size_t size) override { return std::malloc(size); }
  void release(void* pointer) override { std::free(pointer); }
  void upload(void* to, const void* from, std::size_t size) override { std::memcpy(to, from, size); }
  void download(void* to, const void* from, std::size_t size) override { upload(to, from, size); }
  void fill(void* to, uint8_t byte, std::size_t size) override { std::memset(to, byte, size); }
  void synchronize() override {}
};

TEST(GuardedDevice, ReportsAStoreOneByteOutsideOnce) {
  const auto device = guarded_device(std::make_unique<HostDriver>());
  auto* c = static_cast<uint8_t*>(device->allocate(100, "c", false, Device::Access::device));
  c[0] = c[99] = 1;
  EXPECT_TRUE(device->take_activity().findings.empty());
  for (const int offset : {-1, 100}) {
    c[offset] = 0;
    const std::vector<Finding> findings = device->take_activity().findings;
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].kind, FindingKind::out_of_bounds);
    EXPECT_THAT(findings[0].message, ::testing::EndsWith("offset " + std::to_string(offset)));
  }
  device->release(c);
}

}  // namespace
}  // namespace mxv::worker
