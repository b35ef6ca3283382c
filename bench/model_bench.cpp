#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "bench/ratio.hpp"
#include "fixtures/blocks.hpp"
#include "fixtures/exact_operands.hpp"
#include "fixtures/problem.hpp"
#include "leaderboard/shapes.hpp"
#include "reference/judge.hpp"
#include "support/cpu_path.hpp"

namespace mxv::bench {
namespace {

using namespace reference;
using fixtures::Shape;
using fixtures::ValueClass;

constexpr int kSide = 4096;
constexpr Shape kCube{kSide, kSide, kSide};

/// OpenBLAS chooses its kernel as it loads, and chooses badly on processors newer than itself; so it is loaded late.
/// It is held to the vector instructions that we are.
template <class Function>
Function* openblas(const char* name) {
  static void* const library = [] {
    if (cpu_path() != CpuPath::portable)
      setenv("OPENBLAS_CORETYPE", cpu_path() == CpuPath::avx512 ? "SkylakeX" : "Haswell", 1);
    return dlopen(MXV_OPENBLAS, RTLD_NOW);
  }();
  void* symbol = library == nullptr ? nullptr : dlsym(library, name);
  if (symbol == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(symbol);
}

template <class T>
void blas_gemm(benchmark::State& state, const char* name) {
  constexpr int kRowMajorOrder = 101;
  constexpr int kAsItIs = 111;
  constexpr int kTransposed = 112;
  const Matrix<float> values = dequantize(fixtures::generate({kCube}).b_q);
  const std::vector<T> a(values.flat().begin(), values.flat().end());
  const std::vector<T> b(a.rbegin(), a.rend());
  std::vector<T> c(a.size());
  openblas<void(int)>("openblas_set_num_threads")(static_cast<int>(state.range(0)));
  state.SetLabel(openblas<char*()>("openblas_get_corename")());
  const auto gemm = openblas<void(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int)>(name);
  for ([[maybe_unused]] const auto step : state) {
    gemm(kRowMajorOrder, kAsItIs, kTransposed, kSide, kSide, kSide, 1, a.data(), kSide, b.data(), kSide, 0, c.data(),
         kSide);
  }
}

void sgemm(benchmark::State& state) { blas_gemm<float>(state, "cblas_sgemm"); }
void dgemm(benchmark::State& state) { blas_gemm<double>(state, "cblas_dgemm"); }

/// As `check` asks for it. Unlike OpenBLAS, it also allocates its output.
void time_exact_gemm(benchmark::State& state, const fixtures::Problem& problem, bool omit_equal_ends = true) {
  const GemmOptions options{.threads = static_cast<unsigned>(state.range(0)), .omit_equal_ends = omit_equal_ends};
  for ([[maybe_unused]] const auto step : state)
    benchmark::DoNotOptimize(exact_gemm(problem.a_q, problem.b_q, options));
}

void exact_gemm_normal(benchmark::State& state) { time_exact_gemm(state, fixtures::generate({kCube})); }
void exact_gemm_with_ends(benchmark::State& state) { time_exact_gemm(state, fixtures::generate({kCube}), false); }
void exact_gemm_wide(benchmark::State& state) { time_exact_gemm(state, fixtures::generate({kCube, ValueClass::wide})); }

/// Harder than `wide`: every scale is drawn alone from 2^-40 to 2^40, so no output has d = 0.
void exact_gemm_scattered(benchmark::State& state) {
  fixtures::Problem problem = fixtures::generate({kCube});
  fixtures::Random random(0);
  for (Quantized* operand : {&problem.a_q, &problem.b_q}) {
    for (std::uint8_t& scale : operand->scale.flat()) scale = encode_e8m0(random.between(-40, 40));
  }
  time_exact_gemm(state, problem);
}

/// Gaussian values, whose sums are not exact, or the operands whose sums are.
void time_wide_formats(benchmark::State& state, const ElementFormat& a_format, const ElementFormat& b_format,
                       const ElementFormat& output, bool gaussian) {
  fixtures::ExactOperands operands = fixtures::exact_operands({kCube, &a_format, &b_format, &output});
  if (gaussian) {
    operands.a_q = quantize(fixtures::generate({kCube}).a.view(), {}, a_format);
    operands.b_q = quantize(fixtures::generate({.shape = kCube, .seed = 1}).a.view(), {}, b_format);
  }
  for ([[maybe_unused]] const auto step : state)
    benchmark::DoNotOptimize(
        gemm_bounds(operands.a_q, operands.b_q, {&output}, {.threads = static_cast<unsigned>(state.range(0))}));
}

void exact_gemm_fp8(benchmark::State& state) { time_wide_formats(state, kMxfp8E4m3, kMxfp8E4m3, kBf16, true); }
void exact_gemm_fp8_to_f32(benchmark::State& state) { time_wide_formats(state, kMxfp8E5m2, kMxfp8E4m3, kF32, true); }
void exact_gemm_bf16_by_fp4(benchmark::State& state) { time_wide_formats(state, kBf16, kMxfp4, kBf16, true); }
void exact_gemm_fp6_exact_sums(benchmark::State& state) {
  time_wide_formats(state, kMxfp6E2m3, kMxfp6E3m2, kF32, false);
}

void on_one_thread(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(1)->UseRealTime()->MeasureProcessCPUTime()->Apply(timed<3>);
}

void on_one_and_two_threads(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(1)->Arg(2)->UseRealTime()->MeasureProcessCPUTime()->Apply(timed<5>);
}

/// Twice the size of a large last-level cache.
Matrix<Bf16> large_input() { return fixtures::generate({{2 * kSide, 16, kSide}}).a; }

void memcpy_bf16(benchmark::State& state) {
  const Matrix<Bf16> x = large_input();
  Matrix<Bf16> copy(x.rows(), x.cols());
  for ([[maybe_unused]] const auto step : state)
    benchmark::DoNotOptimize(std::memcpy(copy.data(), x.data(), x.size() * sizeof(Bf16)));
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(x.size() * sizeof(Bf16)));
}

void quantize_bf16(benchmark::State& state) {
  const Matrix<Bf16> x = large_input();
  for ([[maybe_unused]] const auto step : state)
    benchmark::DoNotOptimize(quantize(x.view(), find_convention(kDefaultConvention).rules));
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(x.size() * sizeof(Bf16)));
}

/// All that a check does but run the kernel.
void generate_multiply_judge(benchmark::State& state, const std::vector<Shape>& shapes) {
  for ([[maybe_unused]] const auto step : state) {
    for (const Shape shape : shapes) {
      const ExactProduct product = expected_product(fixtures::generate({shape}), {.omit_equal_ends = true});
      benchmark::DoNotOptimize(judge(product, product.nearest));
    }
  }
}

void model_ten_shapes(benchmark::State& state) {
  generate_multiply_judge(state, {leaderboard::kGemmShapes.begin(), leaderboard::kGemmShapes.end()});
}
void model_largest_ranked(benchmark::State& state) { generate_multiply_judge(state, {{256, 3072, 1536}}); }
void model_ten_times_that(benchmark::State& state) { generate_multiply_judge(state, {{2560, 3072, 1536}}); }

BENCHMARK(sgemm)->Apply(on_one_and_two_threads);
BENCHMARK(exact_gemm_normal)->Apply(on_one_and_two_threads);
BENCHMARK(exact_gemm_with_ends)->Apply(on_one_and_two_threads);
BENCHMARK(dgemm)->Apply(on_one_and_two_threads);
BENCHMARK(exact_gemm_wide)->Apply(on_one_and_two_threads);
BENCHMARK(exact_gemm_scattered)->Apply(on_one_and_two_threads);
BENCHMARK(exact_gemm_fp8)->Apply(on_one_thread);
BENCHMARK(exact_gemm_fp8_to_f32)->Apply(on_one_thread);
BENCHMARK(exact_gemm_bf16_by_fp4)->Apply(on_one_thread);
BENCHMARK(exact_gemm_fp6_exact_sums)->Apply(on_one_thread);
BENCHMARK(memcpy_bf16)->Apply(timed<5, 20>);
BENCHMARK(quantize_bf16)->Apply(timed<5, 20>);
BENCHMARK(model_ten_shapes)->Apply(timed<5, 5>);
BENCHMARK(model_largest_ranked)->Apply(timed<5, 5>);
BENCHMARK(model_ten_times_that)->Apply(timed<5, 5>);

const Ratio kRatios[] = {
    {"sgemm/1", "exact_gemm_normal/1"},
    {"sgemm/2", "exact_gemm_normal/2"},
    {"sgemm/1", "exact_gemm_with_ends/1"},
    {"sgemm/2", "exact_gemm_with_ends/2"},
    {"dgemm/1", "exact_gemm_wide/1"},
    {"dgemm/2", "exact_gemm_wide/2"},
    {"dgemm/1", "exact_gemm_scattered/1"},
    {"dgemm/2", "exact_gemm_scattered/2"},
    {"exact_gemm_fp8/1", "dgemm/1"},
    {"exact_gemm_fp8_to_f32/1", "dgemm/1"},
    {"exact_gemm_bf16_by_fp4/1", "dgemm/1"},
    {"exact_gemm_fp6_exact_sums/1", "dgemm/1"},
    {"exact_gemm_normal/1", "exact_gemm_normal/2"},
    {"memcpy_bf16", "quantize_bf16"},
    {"model_ten_times_that", "model_largest_ranked"},
};

}  // namespace
}  // namespace mxv::bench
