#pragma once

#include <gmock/gmock.h>
#include <hip/hip_runtime_api.h>

#include <vector>

#include "hip/hip_program.hpp"

#define EXPECT_HIP(call) EXPECT_EQ((call), hipSuccess)

namespace mxv::testing {

class DeviceInts {
 public:
  explicit DeviceInts(const std::vector<int>& values) : count_(values.size()) {
    EXPECT_HIP(hipMalloc(&data_, count_ * sizeof(int)));
    EXPECT_HIP(hipMemcpy(data_, values.data(), count_ * sizeof(int), hipMemcpyHostToDevice));
  }
  DeviceInts(const DeviceInts&) = delete;
  ~DeviceInts() { EXPECT_HIP(hipFree(data_)); }

  int* data() const { return data_; }

  /// Copies on the default stream, so it waits only for what that waits for.
  std::vector<int> read() const {
    std::vector<int> values(count_);
    EXPECT_HIP(hipMemcpy(values.data(), data_, count_ * sizeof(int), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  std::size_t count_;
  int* data_ = nullptr;
};

/// A test fails if it leaves a finding that it did not ask for.
class HipTest : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_THAT(take_findings(), ::testing::IsEmpty());
    hipGetLastError();
  }
};

}  // namespace mxv::testing
