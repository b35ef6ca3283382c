#include "kernels/gfx950/gemm.hpp"

#include <hip/hip_runtime_api.h>

#include <memory>
#include <vector>

#include "diagnose/matcher.hpp"

namespace {

using mxv::reference::Matrix;
using DeviceMemory = std::unique_ptr<void, hipError_t (*)(void*)>;

template <class T>
DeviceMemory upload(const Matrix<T>& matrix) {
  void* memory = nullptr;
  EXPECT_EQ(hipMalloc(&memory, matrix.flat().size_bytes()), hipSuccess);
  EXPECT_EQ(hipMemcpy(memory, matrix.data(), matrix.flat().size_bytes(), hipMemcpyHostToDevice), hipSuccess);
  return {memory, hipFree};
}

class Gemm : public testing::Test {
 protected:
  static constexpr int kM = 20, kN = 256, kK = 256;

  std::vector<std::uint16_t> run_fused(const Matrix<std::uint8_t>& b_scales) const {
    std::vector<std::uint16_t> result(kM * kN);
    const DeviceMemory a = upload(problem.a), b = upload(problem.b_shuffle), scales = upload(b_scales);
    const DeviceMemory c = upload(Matrix<std::uint16_t>(kM, kN));
    EXPECT_EQ(mxv::gfx950::fused_variant().gemm({a.get(), b.get(), scales.get(), c.get(), kM, kN, kK}, {}, nullptr),
              mxv::gfx950::Status::launched);
    EXPECT_EQ(hipMemcpy(result.data(), c.get(), result.size() * sizeof(result[0]), hipMemcpyDeviceToHost), hipSuccess);
    return result;
  }

  const mxv::fixtures::Problem problem = mxv::fixtures::generate({.shape = {kM, kN, kK}});
};

TEST_F(Gemm, MatchesTheModel) { EXPECT_THAT(run_fused(problem.b_scale_sh), mxv::IsProductOf(problem)); }

TEST_F(Gemm, AFailureNamesItsCause) {
  const auto scales_twice = to_layout(mxv::reference::find_layout("aiter_e8m0_shuffle"), problem.b_scale_sh);
  testing::StringMatchResultListener message;
  EXPECT_FALSE(testing::ExplainMatchResult(mxv::IsProductOf(problem), run_fused(scales_twice), &message));
  EXPECT_THAT(message.str(), testing::HasSubstr("shuffled-twice"));
}

}  // namespace
