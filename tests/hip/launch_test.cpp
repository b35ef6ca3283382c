#include <hip/hip_ext.h>

#include <numeric>

#include "hip/device_ints.hpp"
#include "hip/extension.h"
#include "hip/kernels.hpp"

namespace mxv::testing {
namespace {

using namespace ::testing;

class HipLaunch : public HipTest {
 protected:
  static hipFunction_t add_from_module() {
    hipModule_t module = nullptr;
    hipFunction_t function = nullptr;
    EXPECT_HIP(hipModuleLoad(&module, MXV_TEST_MODULE));
    EXPECT_HIP(hipModuleGetFunction(&function, module, "add"));
    return function;
  }

  const DeviceInts numbers{{1, 2, 3, 4}};
  struct {
    int* to;
    int* from;
    int addend;
  } block{numbers.data(), numbers.data(), 10};
  void* arguments[3] = {static_cast<void*>(&block.to), static_cast<void*>(&block.from), &block.addend};
};

TEST_F(HipLaunch, TheMacroLaunchesATemplateWithDynamicLds) {
  std::vector<int> values(64);
  std::iota(values.begin(), values.end(), 0);
  const DeviceInts many(values);
  launch_reverse(many.data());
  EXPECT_THAT(many.read(), ElementsAreArray(values.rbegin(), values.rend()));
}

TEST_F(HipLaunch, ModulesTakeArgumentsAsPointersOrAsOneBlock) {
  hipFunction_t add = add_from_module();
  std::size_t size = sizeof block;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &block, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  EXPECT_HIP(hipModuleLaunchKernel(add, 2, 1, 1, 2, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_HIP(hipModuleLaunchKernel(add, 1, 1, 1, 3, 1, 1, 0, nullptr, nullptr, extra));
  EXPECT_HIP(hipExtModuleLaunchKernel(add, 2, 1, 1, 2, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_THAT(numbers.read(), ElementsAre(31, 32, 23, 14));

  EXPECT_EQ(hipModuleLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr), hipErrorInvalidValue);
  EXPECT_THAT(take_findings(), ElementsAre(HasSubstr("needs its arguments")));
  EXPECT_NE(hipExtModuleLaunchKernel(add, 3, 1, 1, 2, 1, 1, 0, nullptr, arguments, nullptr), hipSuccess);
  EXPECT_THAT(take_findings(), ElementsAre(StartsWith("error unsupported")));
}

TEST_F(HipLaunch, WhatHipRefusesIsAnErrorAndAFinding) {
  const std::pair<dim3, std::size_t> refused[] = {{257, 0}, {0, 0}, {1, 160 * 1024 + 1}, {1, SIZE_MAX}};
  for (const auto& [threads, lds_bytes] : refused) {
    launch_add(numbers.data(), numbers.data(), 1, 1, threads, lds_bytes);
    EXPECT_HIP(hipDeviceSynchronize());
    EXPECT_EQ(hipPeekAtLastError(), hipErrorInvalidConfiguration);
    EXPECT_EQ(hipGetLastError(), hipErrorInvalidConfiguration);
    EXPECT_HIP(hipGetLastError());
    EXPECT_THAT(take_findings(), ElementsAre(StartsWith("error crash: HIP refuses the launch: add")));
  }
  EXPECT_THAT(numbers.read(), ElementsAre(1, 2, 3, 4));
}

TEST_F(HipLaunch, AnEmptyGridLosesNoWorkAndIsAWarning) {
  launch_add(numbers.data(), numbers.data(), 1, 0, 64);
  EXPECT_EQ(hipGetLastError(), hipErrorInvalidConfiguration);
  EXPECT_THAT(take_findings(), ElementsAre(StartsWith("warning crash")));
}

TEST_F(HipLaunch, MadeUpHandlesAreFindings) {
  EXPECT_EQ(hipLaunchKernel(this, 1, 1, arguments), hipErrorInvalidDeviceFunction);
  EXPECT_EQ(hipModuleLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr), hipErrorInvalidHandle);
  EXPECT_EQ(hipLaunchKernel(add_kernel(), 1, 1, arguments, 0, reinterpret_cast<hipStream_t>(this)),
            hipErrorInvalidHandle);
  EXPECT_THAT(take_findings(), AllOf(SizeIs(3), Each(StartsWith("error crash"))));
}

TEST_F(HipLaunch, AnImageThatCannotBeLoadedIsAFinding) {
  const TempDir folder;
  hipModule_t module = nullptr;
  const auto truncated = folder.write("cut.co", read_text(MXV_TEST_MODULE).substr(0, 300));
  EXPECT_EQ(hipModuleLoad(&module, truncated.c_str()), hipErrorInvalidImage);
  EXPECT_THAT(take_findings(), ElementsAre(StartsWith("error unsupported: device code cannot be loaded")));
  EXPECT_EQ(hipModuleLoad(&module, folder.path().c_str()), hipErrorFileNotFound);
  EXPECT_THAT(take_findings(), ElementsAre(HasSubstr("cannot read")));
}

TEST_F(HipLaunch, NothingRunsAfterATrapUntilItIsReported) {
  launch_trap();
  launch_add(numbers.data(), numbers.data(), 1, 1, 4);
  EXPECT_THAT(take_findings(), ElementsAre(StartsWith("error crash")));
  launch_add(numbers.data(), numbers.data(), 10, 1, 4);
  EXPECT_THAT(numbers.read(), ElementsAre(11, 12, 13, 14));
}

TEST_F(HipLaunch, TheDeviceLooksLikeAnMi355x) {
  hipDeviceProp_t card{};
  EXPECT_HIP(hipGetDeviceProperties(&card, 0));
  EXPECT_THAT(card.gcnArchName, StartsWith("gfx950"));
  int value = 0;
  EXPECT_HIP(hipDeviceGetAttribute(&value, hipDeviceAttributeMultiprocessorCount, 0));
  EXPECT_EQ(value, 256);
  EXPECT_HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&value, add_kernel(), 256, 0));
  EXPECT_EQ(value, 8);
  EXPECT_HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&value, add_kernel(), 256, 64 * 1024));
  EXPECT_EQ(value, 2);
  int threads = 0;
  EXPECT_HIP(hipOccupancyMaxPotentialBlockSize(&value, &threads, add_kernel(), 0, 0));
  EXPECT_THAT(std::pair(value, threads), Pair(8 * 256, 256));
  EXPECT_EQ(hipSetDevice(1), hipErrorInvalidDevice);
  EXPECT_STREQ(hipGetErrorName(hipGetLastError()), "hipErrorInvalidDevice");
}

TEST_F(HipLaunch, BadSettingsChangeNothing) {
  for (const char* text : {"", "[]", R"({"sample_workgroups": 1, "unknown": 1})", R"({"threads": "two"})"}) {
    EXPECT_NE(mxv_emu_configure(text), 0) << text;
  }
  launch_add(numbers.data(), numbers.data(), 1, 4, 1);
  EXPECT_THAT(numbers.read(), ElementsAre(2, 3, 4, 5));
}

}  // namespace
}  // namespace mxv::testing
