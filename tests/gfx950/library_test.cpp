// The variants as a library, called in this process on the emulator's HIP runtime.
#include <gtest/gtest.h>
#include <hip/hip_runtime_api.h>

#include <memory>

#include "fixtures/problem.hpp"
#include "hip/extension.h"
#include "kernels/gfx950/gemm.hpp"
#include "reference/judge.hpp"

namespace mxv::gfx950 {
namespace {

using DeviceMemory = std::unique_ptr<void, decltype(&hipFree)>;

DeviceMemory allocate(std::size_t bytes) {
  void* memory = nullptr;
  EXPECT_EQ(hipMalloc(&memory, bytes), hipSuccess);
  return {memory, hipFree};
}

template <class Element>
DeviceMemory upload(const reference::Matrix<Element>& matrix) {
  DeviceMemory memory = allocate(matrix.flat().size_bytes());
  EXPECT_EQ(hipMemcpy(memory.get(), matrix.data(), matrix.flat().size_bytes(), hipMemcpyHostToDevice), hipSuccess);
  return memory;
}

TEST(Library, RunsOnTheCallersStreamAndWorkspaceAndAllocatesNothing) {
  const fixtures::Problem inputs = fixtures::generate({.shape = {19, 48, 832}});
  const DeviceMemory a = upload(inputs.a);
  const DeviceMemory b = upload(inputs.b_shuffle);
  const DeviceMemory scales = upload(inputs.b_scale_sh);
  hipStream_t stream = nullptr;
  ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);

  for (const Variant& variant : {splitk_variant(), external_quant_variant(), auto_variant()}) {
    reference::Matrix<reference::Bf16> result(19, 48, reference::kBf16Nan);
    const DeviceMemory c = upload(result);
    const Problem problem = {a.get(), b.get(), scales.get(), c.get(), 19, 48, 832};
    const std::size_t bytes = variant.workspace_bytes(problem);
    const DeviceMemory workspace = allocate(bytes);

    ASSERT_EQ(mxv_emu_configure(R"({"memory_limit": 1})"), 0);
    EXPECT_EQ(variant.gemm(problem, {workspace.get(), bytes}, stream), Status::launched);
    ASSERT_EQ(mxv_emu_configure(R"({"memory_limit": 1000000000})"), 0);

    ASSERT_EQ(hipStreamSynchronize(stream), hipSuccess);
    ASSERT_EQ(hipMemcpy(result.data(), c.get(), result.flat().size_bytes(), hipMemcpyDeviceToHost), hipSuccess);
    EXPECT_EQ(reference::judge(expected_product(inputs), result).wrong, 0U);
  }
  EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
}

Problem shape_only(int m, int n, int k, int splits = 0) {
  return {nullptr, nullptr, nullptr, nullptr, m, n, k, splits};
}

TEST(Library, RefusesWhatItCannotDo) {
  for (const Problem& illegal :
       {shape_only(0, 16, 64), shape_only(1, 24, 64), shape_only(1, 16, 96), shape_only(1, -16, 64)}) {
    EXPECT_EQ(splitk_variant().workspace_bytes(illegal), 0U);
    EXPECT_EQ(auto_variant().gemm(illegal, {}, nullptr), Status::illegal_shape);
    EXPECT_EQ(gemm_a4(illegal, nullptr, nullptr), Status::illegal_shape);
  }
  EXPECT_EQ(quantize(nullptr, nullptr, nullptr, 1, 32, nullptr), Status::illegal_shape);
  EXPECT_EQ(splitk_variant().gemm(shape_only(1, 16, 512), {nullptr, 127}, nullptr), Status::workspace_too_small);
  EXPECT_EQ(fused_variant().gemm(shape_only(1 << 30, 1 << 30, 64), {}, nullptr), Status::launch_failed);
}

TEST(Library, SizesItsWorkspaceIn64Bits) {
  EXPECT_EQ(splitk_variant().workspace_bytes(shape_only(1 << 16, 1 << 16, 1024, 4)), std::size_t{1} << 36);
  EXPECT_EQ(external_quant_variant().workspace_bytes(shape_only(1 << 20, 16, 1 << 14)), std::size_t{17} << 29);
}

TEST(Library, CutsKIntoNoEmptySlice) {
  const auto slices = [](int k, int splits) {
    return splitk_variant().workspace_bytes(shape_only(1, 16, k, splits)) / 64;
  };
  EXPECT_EQ(slices(256, 8), 1U);
  EXPECT_EQ(slices(1280, 4), 3U);
  EXPECT_EQ(slices(7168, 7), 7U);
}

}  // namespace
}  // namespace mxv::gfx950
