// FILE::FUNCTION: a function with parameters of its own, and no wrapper.

#include "checking.hpp"
#include "support/shell.hpp"

namespace mxv::check {
namespace {

/// W4A16 with a bias, a batch and two strides, one thread to an output.
constexpr const char* kSource = R"(#include <hip/hip_runtime.h>
#include <cstdint>
__global__ void dot(float* c, long ldc, const __bf16* a, int lda, const uint8_t* w, const uint8_t* s, const float* bias,
                    int m, int n, int k) {
  const size_t i = size_t{blockIdx.x} * 64 + threadIdx.x, row = blockIdx.y * size_t(m) + i / n;
  if (i >= size_t(m) * n) return;
  const size_t column = blockIdx.y * size_t(n) + i % n;
  float sum = 0;
  for (int j = 0; j < k; ++j) {
    const int code = w[(column * k + j) / 2] >> j % 2 * 4;
    const float weight = (0xC8643210U >> (code & 7) * 4 & 15) * (code & 8 ? -0.5f : 0.5f);
    sum += ldexpf(float(a[row * lda + j]) * weight, s[(column * k + j) / 32] - 127);
  }
  c[row * ldc + i % n] = sum + bias[i % n];
}
namespace mine {
static void launch(hipStream_t stream, int batch, int m, int n, int k, const __bf16* a, int lda, const uint8_t* w,
                   const uint8_t* s, const float* bias, float* c, long ldc) {
  dot<<<dim3((m * n + 63) / 64, batch), 64, 0, stream>>>(c, ldc, a, lda, w, s, bias, m, n, k);
}
})";

constexpr const char* kArguments = "stream,batch,m,n,k,a,a_stride,b_q,b_scale,bias,c,c_stride";

class Function : public Checking {
 protected:
  Checked check_with(const Words& edit, const Words& more = {"--shape", "batch=2,m=3,n=16,k=64"},
                     const std::string& arguments = kArguments, const std::string& function = "mine::launch") {
    std::string source = kSource;
    if (!edit.empty()) source.replace(source.find(edit[0]), edit[0].size(), edit[1]);
    folder.write("mine.hip", source);
    Words words{"mine.hip::" + function, "--args", arguments, "--a-format", "bf16", "--output-type", "f32"};
    words.insert(words.end(), more.begin(), more.end());
    return check(words);
  }
};

TEST_F(Function, ARightOnePassesWithoutAWord) {
  const Checked checked = check_with({});
  EXPECT_EQ(checked.status, 0) << checked.out << checked.err;
  EXPECT_THAT(checked.target().at("findings"), IsEmpty());
}

TEST_F(Function, EachParameterIsPutToTheTest) {
  for (const Words& edit :
       std::vector<Words>{{"row * lda", "row * k"},
                          {"row * ldc", "row * n"},
                          {" + bias[i % n]", ""},
                          {"blockIdx.y * size_t(n) + ", ""},
                          {"64, 0, stream", "64, 0, [] { hipStream_t own; hipStreamCreate(&own); return own; }()"}}) {
    const Checked checked = check_with(edit);
    ASSERT_EQ(checked.status, 1) << edit[0] << checked.out << checked.err;
    expect_replays(checked);
  }
}

TEST_F(Function, AFailureShrinksOverEveryAxis) {
  const Checked checked = check_with({"blockIdx.y * size_t(n) + ", ""}, {"--at-most", "m=8,n=32,k=128"});
  EXPECT_EQ(checked.finding("mismatch").at("sizes"), nlohmann::json({{"m", 1}, {"n", 16}, {"k", 64}, {"batch", 2}}));
}

TEST_F(Function, DeclaredSizesAreTheOnlyOnesTried) {
  const Words edit{"j < k;", "j < k / 128 * 128;"};
  EXPECT_EQ(check_with(edit, {"--at-most", "m=2,n=16,k=256"}).status, 1);
  EXPECT_EQ(check_with(edit, {"--at-most", "m=2,n=16,k=256", "--multiple-of", "k=128"}).status, 0);
}

TEST_F(Function, WrongArgumentsAreRefusedWithTheNamesToChooseFrom) {
  const std::pair<const char*, const char*> wrong[] = {
      {"stream,batch,m,n,k,a,a_stride,weights,b_scale,bias,c,c_stride", "'weights' is no name"},
      {"stream,batch,m,n,k,a,a_stride,b_q,b_scale,bias,c", "they are 11"},
      {"stream,batch,m,n,a,k,a_stride,b_q,b_scale,bias,c,c_stride", "parameter 5"},
      {"stream,batch,m,n,k,c,a_stride,b_q,b_scale,bias,a,c_stride", "a pointer to const"}};
  for (const auto& [arguments, says] : wrong) {
    const Checked checked = check_with({}, {}, arguments);
    EXPECT_EQ(checked.status, 2) << arguments;
    EXPECT_THAT(checked.err, HasSubstr(says));
    EXPECT_THAT(checked.err, HasSubstr("b_scale_sh"));
  }
  EXPECT_EQ(check_with({}, {}, kArguments, "missing").status, 2);
  const Checked kernel = check_with({}, {}, "c,c_stride,a,a_stride,b_q,b_scale,bias,m,n,k", "dot");
  EXPECT_EQ(kernel.status, 2);
  EXPECT_THAT(kernel.err, HasSubstr("the function that launches it"));
}

TEST_F(Function, NewWritesARightKernelAndItsCommand) {
  for (const Words& formats : std::vector<Words>{{"--a-format", "mxfp8_e4m3", "--b-format", "mxfp6_e3m2"},
                                                 {"--a-format", "f16", "--output-type", "f32"}}) {
    Words words{"new", "my " + formats[1] + ".hip"};
    words.insert(words.end(), formats.begin(), formats.end());
    const std::string said = testing::run_mxverify(words, folder.path()).out;
    words = split_words(said.substr(said.find("mxverify check ") + 15));
    words.insert(words.end(), {"--shape", "17x24x160"});
    const Checked checked = check(words);
    EXPECT_EQ(checked.status, 0) << checked.out << checked.err;
  }
}

TEST_F(Function, StrictCountsAWarning) {
  const Words edit{"float sum = 0;", "float sum = 0; asm volatile(\"\" :: \"v\"(int{s[gridDim.y * n * k / 32]}));"};
  EXPECT_EQ(check_with(edit).status, 0);
  EXPECT_EQ(check_with(edit, {"--shape", "batch=2,m=3,n=16,k=64", "--strict"}).status, 1);
}

}  // namespace
}  // namespace mxv::check
