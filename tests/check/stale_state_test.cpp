// Each kernel that keeps a stale copy has a near twin that keeps only a buffer.

#include "checking.hpp"

namespace mxv::check {
namespace {

class StaleState : public Checking {
 protected:
  /// `copy_of(slot, source, size, refresh)` keeps a device copy for each slot, which is refilled if `refresh`.
  Checked check_body(const std::string& body, Words arguments = {"--shape", "4x32x256"}) {
    arguments.push_back(host_code(body, R"(
      void* copy_of(int slot, const void* source, size_t size, bool refresh) {
        static void* copies[2];
        static size_t sizes[2];
        if (sizes[slot] != size) {
          (void)hipFree(copies[slot]);
          (void)hipMalloc(&copies[slot], sizes[slot] = size);
          refresh = true;
        }
        if (refresh) (void)hipMemcpy(copies[slot], source, size, hipMemcpyDeviceToDevice);
        return copies[slot];
      }
      bool is_new(const void* pointer) {
        static const void* last;
        const bool differs = pointer != last;
        last = pointer;
        return differs;
      }
      size_t scale_bytes(int n, int k) { return size_t((n + 255) / 256 * 256) * ((k / 32 + 7) / 8 * 8); })"));
    return check(arguments);
  }

  void expect_stale(const Checked& checked, const std::string& words) {
    EXPECT_THAT(checked.kinds(), ElementsAre("stale-state")) << checked.out;
    EXPECT_THAT(checked.out, HasSubstr(words));
    expect_replays(checked);
  }
};

TEST_F(StaleState, ABufferPoolIsHarmless) {
  const Checked checked = check_body(R"(
    return right(copy_of(0, a, size_t(m) * k * 2, true), b_q, b_shuffle, copy_of(1, scales, scale_bytes(n, k), true), c, m, n, k);)",
                                     {});
  EXPECT_EQ(checked.status, 0) << checked.out;
}

TEST_F(StaleState, ACopyOfAKeptByAddress) {
  expect_stale(check_body("return right(copy_of(0, a, m * k * 2, is_new(a)), b_q, b_shuffle, scales, c, m, n, k);"),
               "new data at the same addresses");
}

TEST_F(StaleState, AResultKeptByAddress) {
  expect_stale(check_body("if (is_new(a)) { RIGHT; copy_of(0, c, m * n * 2, true); }"
                          "return hipMemcpy(c, copy_of(0, c, m * n * 2, false), m * n * 2, hipMemcpyDeviceToDevice);"),
               "new data at the same addresses");
}

TEST_F(StaleState, ScalesKeptWhileTheWeightsHoldTheSameBytes) {
  expect_stale(check_body(R"(
    static long seen;
    long now;
    (void)hipMemcpy(&now, b_q, sizeof now, hipMemcpyDeviceToHost);
    const void* kept = copy_of(0, scales, scale_bytes(n, k), now != seen);
    seen = now;
    return right(a, b_q, b_shuffle, kept, c, m, n, k);)",
                          {"--shape", "4x32x256", "--values", "normal"}),
               "only the weights' scales changed, in place");
}

TEST_F(StaleState, AScalePointerKeptByTheWeightsAddressPassesOnlyTheLeaderboardSuite) {
  const std::string body =
      "static const void* kept; if (is_new(b_q)) kept = scales; return right(a, b_q, b_shuffle, kept, c, m, n, k);";
  const Checked checked = check_body(body);
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.out, HasSubstr("only the weights' scales changed, in a new buffer"));
  EXPECT_EQ(check_body(body, {"--shape", "4x32x256", "--suite", "leaderboard"}).status, 0);
}

const char* const kAccumulating = R"(
  __global__ void add_up(float* sums, __bf16* c) { c[threadIdx.x] = __bf16(sums[threadIdx.x] += float(c[threadIdx.x])); })";

TEST_F(StaleState, AWorkspaceThatIsClearedOnlyOnce) {
  const auto kernel = [&](const std::string& clears) {
    return host_code(
        "static float* sums; const bool first = !sums; if (first) (void)hipMalloc(&sums, 256);"
        "if (" +
            clears +
            ") (void)hipMemset(sums, 0, 256);"
            "RIGHT; add_up<<<1, 64>>>(sums, (__bf16*)c); return 0;",
        kAccumulating);
  };
  expect_stale(check({kernel("first"), "--shape", "4x16x64"}), "called again with the same inputs");
  EXPECT_EQ(check({kernel("true"), "--shape", "4x16x64"}).status, 0);
}

TEST_F(StaleState, AShapeKeptFromAnEarlierCallIsReplayedWithThatCall) {
  const Checked checked =
      check_body("static const int first_m = m; return right(a, b_q, b_shuffle, scales, c, first_m, n, k);",
                 {"--shape", "4x16x64", "--shape", "8x16x64", "--values", "normal"});
  expect_stale(checked, "not after a call on 4x16x64");
}

}  // namespace
}  // namespace mxv::check
