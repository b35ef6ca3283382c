// What the entry points do not show: arguments, streams, graphs, extreme scales and huge buffers.
#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>

#include "fixtures/problem.hpp"
#include "gpu.hpp"
#include "kernels/cuda/gemm.hpp"
#include "reference/judge.hpp"

namespace mxv::cuda {
namespace {

using reference::Bf16;
using reference::Matrix;

void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

class Buffer {
 public:
  explicit Buffer(std::size_t size, int byte = 0xFF) : size_(size) {
    void* data = nullptr;
    require(cudaMalloc(&data, size));
    data_.reset(static_cast<char*>(data));
    if (size > 0) require(cudaMemset(data, byte, size));
  }

  /// Zeros, and then the matrix at the very end.
  template <class T>
  explicit Buffer(const Matrix<T>& matrix, std::size_t bytes_before = 0)
      : Buffer(bytes_before + matrix.flat().size_bytes(), 0) {
    require(cudaMemcpy(data() + bytes_before, matrix.data(), matrix.flat().size_bytes(), cudaMemcpyDefault));
  }

  char* data() const { return data_.get(); }
  std::size_t size() const { return size_; }

  /// The last rows and columns of a matrix that is `width` wide.
  Matrix<Bf16> corner(std::size_t rows, std::size_t columns, std::size_t width) const {
    Matrix<Bf16> corner(rows, columns);
    const char* first = data() + size_ - ((rows - 1) * width + columns) * sizeof(Bf16);
    require(cudaDeviceSynchronize());
    require(cudaMemcpy2D(corner.data(), columns * sizeof(Bf16), first, width * sizeof(Bf16), columns * sizeof(Bf16),
                         rows, cudaMemcpyDefault));
    return corner;
  }

 private:
  std::unique_ptr<char, cudaError_t (*)(void*)> data_{nullptr, cudaFree};
  std::size_t size_;
};

class Hopper : public ::testing::TestWithParam<Variant> {
 protected:
  /// Runs `problem` as the last rows and columns of a larger one. `more_n` is a multiple of 256.
  static void expect_right(const fixtures::Problem& problem, std::size_t more_m = 0, std::size_t more_n = 0) {
    const auto [m, n, k] = problem.recipe.shape;
    const Shape shape{static_cast<int>(m + more_m), static_cast<int>(n + more_n), static_cast<int>(k)};
    const Buffer a(problem.a, more_m * k * sizeof(Bf16));
    const Buffer b(problem.b_shuffle, more_n * k / 2);
    const Buffer scales(problem.b_scale_sh, more_n * problem.b_scale_sh.cols());
    const Buffer c((m + more_m) * (n + more_n) * sizeof(Bf16));
    const Buffer workspace(workspace_bytes(GetParam(), shape));
    require(gemm(GetParam(), shape, {a.data(), b.data(), scales.data(), c.data()},
                 {nullptr, workspace.data(), workspace.size()}));
    EXPECT_EQ(reference::judge(fixtures::expected_product(problem), c.corner(m, n, n + more_n)).wrong, 0);
  }
};

INSTANTIATE_TEST_SUITE_P(Variants, Hopper,
                         ::testing::Values(Variant::fused, Variant::splitk, Variant::blocked, Variant::external_quant,
                                           Variant::automatic));

alignas(16) char never_touched[32];
constexpr Operands kAligned{never_touched, never_touched, never_touched, never_touched};
constexpr Launch kAmple{.workspace = never_touched, .workspace_bytes = 1 << 30};

TEST_P(Hopper, RefusesIllegalShapes) {
  for (const Shape shape : {Shape{0, 16, 64}, {-1, 16, 64}, {1, 24, 64}, {1, 0, 64}, {1, 16, 96}, {1, 16, 0}}) {
    EXPECT_EQ(gemm(GetParam(), shape, kAligned, kAmple), cudaErrorInvalidValue);
    EXPECT_EQ(workspace_bytes(GetParam(), shape), 0);
  }
}

TEST_P(Hopper, RefusesNullAndMisalignedPointers) {
  for (char* bad : {static_cast<char*>(nullptr), never_touched + 8}) {
    EXPECT_EQ(gemm(GetParam(), {1, 16, 64}, {bad, never_touched, never_touched, never_touched}, kAmple),
              cudaErrorInvalidValue);
    EXPECT_EQ(gemm(GetParam(), {1, 16, 64}, {never_touched, never_touched, never_touched, bad}, kAmple),
              cudaErrorInvalidValue);
  }
}

TEST(HopperWorkspace, HoldsAInBf16AndIsRequired) {
  constexpr Shape kShape{65, 16, 128};
  constexpr std::size_t kBytes = sizeof(Bf16) * 128 * 128;
  EXPECT_EQ(workspace_bytes(Variant::blocked, kShape), kBytes);
  EXPECT_EQ(gemm(Variant::blocked, kShape, kAligned, {nullptr, never_touched, kBytes - 1}), cudaErrorInvalidValue);
}

TEST(HopperWorkspace, AutomaticNeedsOneOnlyForManyRows) {
  EXPECT_EQ(workspace_bytes(Variant::automatic, {16, 2112, 7168}), 0);
  EXPECT_EQ(workspace_bytes(Variant::automatic, {32, 4096, 512}), 0);
  EXPECT_EQ(workspace_bytes(Variant::automatic, {64, 7168, 2048}), sizeof(Bf16) * 64 * 2048);
  EXPECT_EQ(workspace_bytes(Variant::automatic, {256, 3072, 1536}), sizeof(Bf16) * 256 * 1536);
}

TEST_P(Hopper, TakesEveryScaleOfAAgainstEveryScaleOfB) {
  MXV_SKIP_WITHOUT_HOPPER();
  fixtures::Problem problem = fixtures::generate({.shape = {264, 256, 128}});
  for (std::size_t row = 0; row < problem.a.rows(); ++row) {
    // From subnormal to the largest binade.
    const int exponent = static_cast<int>(row) - 136;
    for (Bf16& x : problem.a.row(row)) {
      x = reference::to_bf16(std::ldexp(std::clamp(double{to_float(x)}, -1.875, 1.875), exponent));
    }
  }
  for (std::size_t row = 0; row < problem.b_q.scale.rows(); ++row) {
    // With bytes 253 and 254, B itself overflows.
    std::ranges::fill(problem.b_q.scale.row(row), row == reference::kE8m0Nan ? row : std::min<std::size_t>(row, 252));
  }
  expect_right(fixtures::make_problem(problem.recipe, problem.a, problem.b_q));
}

// The shapes lead to each kind of kernel, with ragged edges, an odd number of steps and a few large scales.
TEST_P(Hopper, EveryKernelTakesRaggedShapesAndRareLargeScales) {
  MXV_SKIP_WITHOUT_HOPPER();
  for (const fixtures::Shape shape : {fixtures::Shape{5, 2864, 448},
                                      {31, 2864, 448},
                                      {31, 4080, 448},
                                      {5, 2096, 1728},
                                      {15, 2096, 7104},
                                      {63, 3056, 1472},
                                      {63, 7152, 1984},
                                      {250, 3056, 1472},
                                      {250, 1008, 3008}}) {
    SCOPED_TRACE(to_string(shape));
    fixtures::Problem problem = fixtures::generate({.shape = shape});
    for (std::size_t row = 0; row < shape.n; row += 37) problem.b_q.scale(row, row % (shape.k / 32)) = 130;
    problem.a(shape.m - 1, shape.k - 1) = reference::to_bf16(std::ldexp(1.25, 122));
    expect_right(fixtures::make_problem(problem.recipe, problem.a, problem.b_q));
  }
}

// A warpgroup of the blocked kernel looks through its scales once. Each here has one large scale to find, or none.
TEST_P(Hopper, FindsALoneLargeScaleAnywhereInK) {
  MXV_SKIP_WITHOUT_HOPPER();
  for (const fixtures::Shape shape : {fixtures::Shape{63, 7152, 4544}, {250, 3056, 2880}, {130, 15984, 1216}}) {
    SCOPED_TRACE(to_string(shape));
    fixtures::Problem problem = fixtures::generate({.shape = shape});
    for (std::size_t row = 0; row < shape.n; row += 71) problem.b_q.scale(row, row / 71 * 13 % (shape.k / 32)) = 129;
    expect_right(fixtures::make_problem(problem.recipe, problem.a, problem.b_q));
  }
}

// Every bf16 value of either sign, from the largest that a scale takes down through 15 binades.
TEST_P(Hopper, RoundsEveryValueOfABlock) {
  MXV_SKIP_WITHOUT_HOPPER();
  constexpr std::size_t kSide = 64;
  fixtures::Problem problem = fixtures::generate({.shape = {kSide, kSide, kSide}});
  const Bf16 largest = reference::to_bf16(6.96875);
  unsigned count = 0;
  for (std::size_t i = 0; i < kSide * kSide; ++i) {
    const unsigned below = i % 32 == 0 ? 0 : count++;
    problem.a.flat()[i] = Bf16{static_cast<std::uint16_t>(below % 2 << 15 | (largest.bits - below / 2))};
  }
  Matrix<Bf16> identity(kSide, kSide);
  for (std::size_t i = 0; i < kSide; ++i) identity(i, i) = reference::to_bf16(1.0);
  const reference::QuantRules& rules = reference::find_convention(problem.recipe.convention).rules;
  expect_right(fixtures::make_problem(problem.recipe, problem.a, reference::quantize(identity, rules)));
}

// Tensor cores align the terms of a sum to the largest exponent among them, which must not be that of a zero.
TEST_P(Hopper, ZerosTimesHugeValuesLeaveTinySumsExact) {
  MXV_SKIP_WITHOUT_HOPPER();
  fixtures::Problem problem = fixtures::generate({.shape = {16, 32, 64}});
  for (std::size_t row = 0; row < problem.a.rows(); ++row) std::ranges::fill(problem.a.row(row).first(32), Bf16{0});
  for (std::size_t row = 0; row < problem.b_q.scale.rows(); ++row) {
    problem.b_q.scale(row, 0) = 252;
    problem.b_q.scale(row, 1) = 20;
  }
  expect_right(fixtures::make_problem(problem.recipe, problem.a, problem.b_q));
}

TEST_P(Hopper, ReachesPastFourGibibytes) {
  MXV_SKIP_WITHOUT_HOPPER();
  const fixtures::Problem deep = fixtures::generate({.shape = {3, 16, 8192}});
  expect_right(deep, 1 << 20, 0);
  expect_right(deep, 0, 1 << 20);
  expect_right(fixtures::generate({.shape = {3, 16, 64}}), 1 << 16, 1 << 16);
}

// Kernels start before their predecessor ends, so each must wait before it reads A or reuses the workspace.
TEST_P(Hopper, EachCallInAGraphSeesTheLastOnesOutput) {
  MXV_SKIP_WITHOUT_HOPPER();
  constexpr int kM = 70, kSide = 2048, kCalls = 4;
  fixtures::Problem problem = fixtures::generate({.shape = {kM, kSide, kSide}});
  const Buffer even(problem.a), odd(even.size()), b(problem.b_shuffle), scales(problem.b_scale_sh);
  const Buffer workspace(workspace_bytes(GetParam(), {kM, kSide, kSide}));
  require(cudaDeviceSynchronize());

  require(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed));
  for (int call = 0; call < kCalls; ++call) {
    const Operands operands{(call % 2 ? odd : even).data(), b.data(), scales.data(), (call % 2 ? even : odd).data()};
    require(gemm(GetParam(), {kM, kSide, kSide}, operands, {cudaStreamPerThread, workspace.data(), workspace.size()}));
    problem = fixtures::make_problem(problem.recipe, fixtures::expected_product(problem).nearest, problem.b_q);
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  require(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  require(cudaGraphInstantiate(&executable, graph));
  require(cudaGraphLaunch(executable, cudaStreamPerThread));
  EXPECT_TRUE(even.corner(kM, kSide, kSide) == problem.a);
  require(cudaGraphExecDestroy(executable));
  require(cudaGraphDestroy(graph));
}

}  // namespace
}  // namespace mxv::cuda
