#include "hip/device_ints.hpp"
#include "hip/extension.h"
#include "hip/kernels.hpp"

namespace mxv::testing {
namespace {

using namespace ::testing;
using HipMemory = HipTest;

TEST_F(HipMemory, FillsTakeElementsOfEachWidth) {
  const DeviceInts numbers({0, 0, 0, 0});
  EXPECT_HIP(hipMemset(numbers.data(), 0x101, 3));
  EXPECT_HIP(hipMemsetD16(numbers.data() + 1, 0x1234, 2));
  EXPECT_HIP(hipMemsetD32(numbers.data() + 2, -7, 2));
  EXPECT_THAT(numbers.read(), ElementsAre(0x010101, 0x12341234, -7, -7));
}

TEST_F(HipMemory, RectanglesKeepTheirPitches) {
  const DeviceInts from({1, 2, 3, 4, 5, 6});
  const DeviceInts to({9, 9, 9, 9, 9, 9});
  EXPECT_HIP(hipMemcpy2D(to.data(), 8, from.data(), 12, 8, 2, hipMemcpyDeviceToDevice));
  EXPECT_THAT(to.read(), ElementsAre(1, 2, 4, 5, 9, 9));
  EXPECT_HIP(hipMemset2D(to.data(), 12, 0, 4, 2));
  EXPECT_THAT(to.read(), ElementsAre(0, 2, 4, 0, 9, 9));
  EXPECT_EQ(hipMemcpy2D(to.data(), 4, from.data(), 12, 8, 2, hipMemcpyDefault), hipErrorInvalidPitchValue);
}

TEST_F(HipMemory, ACopyOrFillPastTheEndIsAFinding) {
  const DeviceInts small({1});
  const DeviceInts large({1, 2});
  EXPECT_EQ(hipMemcpy(small.data(), large.data(), 8, hipMemcpyDeviceToDevice), hipErrorInvalidValue);
  EXPECT_THAT(take_findings(), ElementsAre(StartsWith("error out-of-bounds")));
  EXPECT_EQ(hipMemset(small.data(), 0, 5), hipErrorInvalidValue);
  EXPECT_THAT(take_findings(), ElementsAre(StartsWith("error out-of-bounds")));
}

TEST_F(HipMemory, NothingIsAValidAmount) {
  void* pointer = this;
  EXPECT_HIP(hipMalloc(&pointer, 0));
  EXPECT_EQ(pointer, nullptr);
  EXPECT_HIP(hipMemcpy(pointer, pointer, 0, hipMemcpyDefault));
  EXPECT_HIP(hipMemset(pointer, 0, 0));
  EXPECT_HIP(hipFree(pointer));
}

TEST_F(HipMemory, FreeingTwiceIsAFinding) {
  void* pointer = nullptr;
  EXPECT_HIP(hipMalloc(&pointer, 4));
  EXPECT_HIP(hipFree(pointer));
  EXPECT_EQ(hipFree(pointer), hipErrorInvalidValue);
  EXPECT_THAT(take_findings(), SizeIs(1));
}

TEST_F(HipMemory, OnlyWhatTheCardLacksIsTheProgramsFault) {
  void* pointer = nullptr;
  EXPECT_EQ(hipMalloc(&pointer, std::size_t{100} << 30), hipErrorOutOfMemory);
  EXPECT_THAT(take_findings(), ElementsAre(StartsWith("error unsupported")));
  EXPECT_EQ(hipMalloc(&pointer, SIZE_MAX), hipErrorOutOfMemory);
  EXPECT_THAT(take_findings(), ElementsAre(StartsWith("error crash")));
}

TEST_F(HipMemory, KernelsAndTheHostShareHostMemory) {
  int* pinned = nullptr;
  int registered = 0;
  EXPECT_HIP(hipHostMalloc(&pinned, sizeof(int)));
  EXPECT_HIP(hipHostRegister(&registered, sizeof registered, hipHostRegisterMapped));
  *pinned = 5;
  void* mapped = nullptr;
  EXPECT_HIP(hipHostGetDevicePointer(&mapped, &registered, 0));
  launch_add(static_cast<int*>(mapped), pinned, 1, 1, 1);
  EXPECT_HIP(hipDeviceSynchronize());
  EXPECT_EQ(registered, 6);
  EXPECT_EQ(mxv_emu_inspect_output(mapped, sizeof registered, nullptr, nullptr), 0);

  hipPointerAttribute_t attributes{};
  EXPECT_HIP(hipPointerGetAttributes(&attributes, pinned));
  EXPECT_EQ(attributes.type, hipMemoryTypeHost);
  EXPECT_HIP(hipHostUnregister(&registered));
  EXPECT_EQ(hipHostUnregister(&registered), hipErrorHostMemoryNotRegistered);
  EXPECT_HIP(hipHostFree(pinned));
}

TEST_F(HipMemory, VariablesAreReachedByTheirHostShadows) {
  const DeviceInts result({0});
  const int thousand = 1000;
  EXPECT_HIP(hipMemcpyToSymbol(constant_table_symbol(), &thousand, 4, 4));
  launch_read_variables(result.data());
  EXPECT_THAT(result.read(), ElementsAre(1040));
  int counter = 0;
  EXPECT_HIP(hipMemcpyFromSymbol(&counter, device_counter_symbol(), 4));
  EXPECT_EQ(counter, 41);

  EXPECT_EQ(hipMemcpyToSymbol(constant_table_symbol(), &thousand, 4, 13), hipErrorInvalidValue);
  EXPECT_THAT(take_findings(), ElementsAre(StartsWith("error out-of-bounds")));
}

}  // namespace
}  // namespace mxv::testing
