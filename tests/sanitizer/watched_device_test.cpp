#include <gmock/gmock.h>

#include "emulator/test_kernel.hpp"
#include "hip/extension.h"

namespace mxv::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// A device with a kernel that copies 256 bytes from its first argument to its second.
class Watched : public ::testing::Test {
 protected:
  void copy_by_kernel(const void* from, const void* to) {
    static const auto code =
        assemble("global_load_dword v2, v1, s[4:5]\n s_waitcnt vmcnt(0)\n global_store_dword v1, v2, s[6:7]");
    emulator::Module& module = device.load(code);
    const std::array arguments{from, to};
    device.launch({&module, module.find_kernel("test"), {1}, {64}, 0, std::as_bytes(std::span(arguments))});
  }

  void* named(const char* name) {
    void* buffer = device.allocate(256);
    device.describe(buffer, name, false);
    return buffer;
  }

  std::vector<uint8_t> states_of(const void* buffer) {
    std::vector<uint8_t> states(256);
    device.inspect_output(buffer, states.size(), nullptr, states.data());
    return states;
  }

  std::string messages() { return Ran{.findings = device.take_report().findings}.messages(); }

  WatchedDevice device;
  const std::array<std::byte, 1> zero{};
};

TEST_F(Watched, PaddingKeepsItsNameThroughLaunchesAndCopies) {
  void* scales = named("scales");
  void* middle = named("middle");
  void* result = named("result");
  device.fill(scales, zero, 256);
  std::vector<uint8_t> padding(256);
  padding[9] = 1;
  device.mark_undefined(scales, 256, padding.data(), "scale padding");
  copy_by_kernel(scales, middle);
  device.copy(result, middle, 256);
  padding[9] = MXV_BYTE_UNDEFINED;
  EXPECT_EQ(states_of(result), padding);
  EXPECT_THAT(messages(), HasSubstr("from result+9 on, depend on scale padding (scales+9)"));
}

TEST_F(Watched, WhatACopyOrAMemsetPutsThereCountsAsWritten) {
  void* result = named("result");
  EXPECT_THAT(states_of(result), Each(MXV_BYTE_UNWRITTEN));
  EXPECT_EQ(messages(), "");
  device.copy(result, named("fresh"), 256);
  EXPECT_THAT(states_of(result), Each(MXV_BYTE_UNDEFINED));
  device.fill(result, zero, 256);
  EXPECT_THAT(states_of(result), Each(0));
}

TEST_F(Watched, UseAfterFreeIsNamed) {
  void* freed = named("partials");
  void* result = named("result");
  ASSERT_TRUE(device.release(freed));
  copy_by_kernel(freed, result);
  EXPECT_THAT(states_of(result), Each(MXV_BYTE_STRAY));
  EXPECT_THAT(messages(), AllOf(HasSubstr("partials+0, which has been freed"), HasSubstr("a load from freed memory")));
  copy_by_kernel(result, freed);
  EXPECT_THAT(Ran{.findings = device.take_report().findings}.kinds(), ElementsAre("out-of-bounds"));
  EXPECT_FALSE(device.release(freed));
  EXPECT_THAT(messages(), HasSubstr("partials is freed twice"));
}

TEST_F(Watched, HostCopiesHaveExactBoundsToo) {
  auto* buffer = static_cast<std::byte*>(named("c"));
  const std::vector<std::byte> host(257);
  EXPECT_FALSE(device.copy(buffer, host.data(), 257));
  EXPECT_FALSE(device.fill(buffer + 300, zero, 1));
  EXPECT_THAT(messages(), HasSubstr("writes 257 bytes at c+0, which has 256 bytes"));
  EXPECT_TRUE(device.copy(buffer, host.data(), 256));
}

TEST_F(Watched, TheMemoryLimitCountsLiveAllocations) {
  device.settings().memory_limit = 1000;
  void* first = device.allocate(600);
  EXPECT_EQ(device.allocate(600), nullptr);
  device.release(first);
  EXPECT_NE(device.allocate(600), nullptr);
}

TEST_F(Watched, TheListingSaysWhatWasReached) {
  emulator::Module& module = device.load(assemble("s_branch 1\n s_setprio 1"));
  device.launch({&module, module.find_kernel("test"), {1}, {64}});
  const auto listings = device.listing(true);
  std::vector<std::string> unreached;
  for (const auto& instruction : listings.at(0).instructions) {
    if (!instruction.reached) unreached.push_back(instruction.text);
  }
  EXPECT_THAT(unreached, ElementsAre("s_setprio 1"));
}

TEST(Findings, AnUnrolledLineIsOneSite) {
  const Ran ran = run_kernel(compile_hip(R"(extern "C" __global__ void test(const unsigned*, unsigned* out, unsigned*) {
    for (int i = 1; i < 5; ++i) out[threadIdx.x + 64 * i] = i;
  })"),
                             {.workgroups = 3});
  ASSERT_EQ(ran.findings.size(), 1);
  EXPECT_THAT(ran.messages(),
              AllOf(HasSubstr("(test.hip:2) `global_store_dword"), HasSubstr("workgroup (0, 0, 0), wave 0, lane 0")));
}

}  // namespace
}  // namespace mxv::testing
