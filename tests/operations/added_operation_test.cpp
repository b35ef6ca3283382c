// All that it takes to add an operation: this file defines one, and the checker then holds kernels to it.

#include <gmock/gmock.h>

#include "check/check.hpp"
#include "operations/gemm_values.hpp"
#include "operations/stored/verify.hpp"
#include "testing/testing.hpp"

namespace mxv::operations {
namespace {

using io::DType;

/// y = x * w^T + offset, in float32.
Operation make_linear(const Contract& contract, const std::set<std::string>& /*forms*/) {
  const auto shape = [](const char* rows, const char* cols, std::size_t divisor) {
    return [=](const Sizes& sizes) { return io::Dims{sizes[rows], sizes[cols] / divisor}; };
  };
  Operation linear{.operands = {{"x", Role::activation, DType::u8, shape("m", "k", 2)},
                                {"x_scale", Role::activation_scale, DType::u8, shape("m", "k", 32)},
                                {"w", Role::weight, DType::u8, shape("n", "k", 2)},
                                {"w_scale", Role::weight_scale, DType::u8, shape("n", "k", 32)},
                                {"offset", Role::weight, DType::f32, [](const Sizes& s) { return io::Dims{s["n"]}; }},
                                {"y", Role::output, DType::f32, shape("m", "n", 1)}}};
  set_gemm_plan(linear, contract, "mnk");
  linear.generate = [contract](const Recipe& recipe) {
    GemmValues values = gemm_values(contract, recipe, false, false);
    return Arrays{
        {"x", Array::of(std::move(values.a_q.data))},
        {"x_scale", Array::of(std::move(values.a_q.scale))},
        {"w", Array::of(std::move(values.b_q.data))},
        {"w_scale", Array::of(std::move(values.b_q.scale))},
        {"offset", Array::of(DType::f32, reference::Matrix<float>({values.bias.data(), 1, values.bias.size()}))}};
  };
  linear.expect = [](const Inputs& in, reference::GemmOptions options) {
    options.omit_equal_ends = false;
    return interval_answer(
        "y", reference::kF32,
        reference::gemm_bounds({in["x"].matrix(), in["x_scale"].matrix()}, {in["w"].matrix(), in["w_scale"].matrix()},
                               {&reference::kF32, in["offset"].matrix<float>().flat()}, options));
  };
  return linear;
}

const Definition kLinear({.name = "linear",
                          .tensors = {"x", "x_scale", "w", "w_scale", "offset", "y"},
                          .sizes = {"m", "n", "k"},
                          .needs = {{"x"}, {"w"}},
                          .make = make_linear});

constexpr const char* kSource = R"(#include <hip/hip_runtime.h>
using Bytes = const unsigned char*;
__device__ float element(Bytes codes, Bytes scales, int index) {
  const int code = codes[index / 2] >> index % 2 * 4;
  return ldexpf((0xC8643210U >> (code & 7) * 4 & 15) * (code & 8 ? -0.5f : 0.5f), scales[index / 32] - 127);
}
__global__ void dot(Bytes x, Bytes x_scale, Bytes w, Bytes w_scale, const float* offset, float* y, int k) {
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += element(x, x_scale, blockIdx.x * k + i) * element(w, w_scale, threadIdx.x * k + i);
  y[blockIdx.x * blockDim.x + threadIdx.x] = sum + (blockIdx.x < ROWS ? offset[threadIdx.x] : 0);
}
void linear(Bytes x, Bytes x_scale, Bytes w, Bytes w_scale, const float* offset, float* y, int m, int n, int k) {
  dot<<<m, n>>>(x, x_scale, w, w_scale, offset, y, k);
})";

TEST(AddedOperation, IsCheckedShrunkSavedAndReplayed) {
  if (check::built_in_variants(check::DeviceKind::emulator).empty()) GTEST_SKIP() << "this build has no emulator";
  const testing::TempDir folder;
  const auto check_with = [&](const std::string& cflags) {
    return check::check_target(folder.write("linear.hip", kSource).string() + "::linear",
                               {.cflags = cflags,
                                .arguments = {"x", "x_scale", "w", "w_scale", "offset", "y", "m", "n", "k"},
                                .at_most = Sizes(8, 32, 128)},
                               {.values = {"normal"}, .out = folder / "saved"});
  };
  EXPECT_EQ(check_with("-DROWS=8").verdict, Verdict::pass);
  const check::TargetReport wrong = check_with("-DROWS=4");
  ASSERT_EQ(wrong.verdict, Verdict::fail);
  const check::Failure& failure = wrong.failures.front();
  EXPECT_EQ(failure.reproduction->test.shape, Sizes(5, 16, 64));
  EXPECT_THAT(verify(read_manifest(failure.replay).front()), ::testing::IsEmpty());
  EXPECT_EQ(check::replay(check::load_case(failure.replay), failure.replay).verdict, Verdict::fail);
}

}  // namespace
}  // namespace mxv::operations
