#include "hip/device_ints.hpp"

namespace mxv::testing {
namespace {

using namespace ::testing;
using HipDerivedCalls = HipTest;

TEST_F(HipDerivedCalls, TheOneDeviceIsNoPeerOfItself) {
  int can_access = 1;
  EXPECT_HIP(hipDeviceCanAccessPeer(&can_access, 0, 0));
  EXPECT_EQ(can_access, 0);
  const DeviceInts numbers({1, 2});
  EXPECT_HIP(hipMemcpyPeer(numbers.data(), 0, numbers.data() + 1, 0, sizeof(int)));
  EXPECT_THAT(numbers.read(), ElementsAre(2, 2));
  EXPECT_EQ(hipMemcpyPeer(numbers.data(), 1, numbers.data() + 1, 0, sizeof(int)), hipErrorInvalidDevice);
  EXPECT_EQ(hipDeviceEnablePeerAccess(1, 0), hipErrorInvalidDevice);
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidDevice);
}

TEST_F(HipDerivedCalls, ALimitReadsBackAsItWasSet) {
  std::size_t bytes = 0;
  EXPECT_HIP(hipDeviceSetLimit(hipLimitStackSize, 4096));
  EXPECT_HIP(hipDeviceGetLimit(&bytes, hipLimitStackSize));
  EXPECT_EQ(bytes, 4096);
}

TEST_F(HipDerivedCalls, ACallbackIsToldOfItsStream) {
  hipStream_t stream = nullptr;
  hipStream_t told = nullptr;
  EXPECT_HIP(hipStreamCreate(&stream));
  const auto note = [](hipStream_t which, hipError_t, void* to) { *static_cast<hipStream_t*>(to) = which; };
  EXPECT_HIP(hipStreamAddCallback(stream, note, static_cast<void*>(&told), 0));
  EXPECT_HIP(hipStreamSynchronize(stream));
  EXPECT_EQ(told, stream);
  EXPECT_HIP(hipStreamDestroy(stream));
}

}  // namespace
}  // namespace mxv::testing
