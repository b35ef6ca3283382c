// Faults planted in the starter kernel, which the default suite must find, shrink and name.

#include "checking.hpp"

namespace mxv::check {
namespace {

using Faults = Checking;

const Words kTruncation{"static_cast<__bf16>(sums[i])",
                        "__builtin_bit_cast(__bf16, uint16_t(__float_as_uint(sums[i]) >> 16))"};

/// A quantiser made of the starter kernel's parts. `change` may alter `made`, the quantised block.
std::string quantizer(const std::string& change) {
  return R"(
    __global__ void quantize_all(const uint16_t* x, int* q, uint8_t* scales, int blocks, int count) {
      const int index = blockIdx.x * 64 + threadIdx.x;
      if (index >= count) return;
      Block made = quantize(x + index * block_size);
      )" +
         change + R"(
      for (int i = 0; i < 4; ++i) q[index * 4 + i] = made.codes[i];
      scales[scale_offset(index / blocks, index % blocks, blocks)] = made.scale;
    }
    extern "C" int mxv_quant(const void* x, void* q, void* scales, int m, int k) {
      quantize_all<<<(m * k / 32 + 63) / 64, 64>>>((const uint16_t*)x, (int*)q, (uint8_t*)scales, k / 32, m * k / 32);
      return 0;
    }
    static int unused)";
}

Words only_quantizer(const std::string& change) { return {"extern \"C\" int mxv_gemm", quantizer(change)}; }

TEST_F(Faults, TheKernelThatNewWritesHasNone) {
  ASSERT_EQ(testing::run_mxverify({"new", "mine.hip"}, folder.path()).status, 0);
  EXPECT_EQ(testing::run_mxverify({"new", "mine.hip"}, folder.path()).status, 2);
  const Checked checked = check({"mine.hip", "--values", "all"});
  EXPECT_EQ(checked.status, 0) << checked.out;
  EXPECT_THAT(checked.target().at("findings"), IsEmpty());
  EXPECT_GT(checked.target().at("cases"), 50);
  EXPECT_THAT(checked.out, HasSubstr("emulated"));
  EXPECT_FALSE(std::filesystem::exists(folder / "mxverify-failures"));
}

TEST_F(Faults, TruncationFailsThoughTheLeaderboardWouldAcceptIt) {
  const Checked checked = check({starter_with(kTruncation)});
  ASSERT_EQ(checked.status, 1);
  ASSERT_THAT(checked.shapes("mismatch"), ElementsAre(Mnk{1, 16, 64})) << checked.out;
  EXPECT_EQ(checked.finding("mismatch").at("cause"), "output-truncated");
  EXPECT_THAT(checked.out, HasSubstr("would have accepted"));
  expect_replays(checked);
}

TEST_F(Faults, ReplayPassesOnceTheKernelIsMended) {
  const Checked broken = check({starter_with(kTruncation), "--shape", "4x16x64", "--values", "normal"});
  const std::string saved = broken.finding("mismatch").at("replay");
  EXPECT_EQ(run("replay", {saved, "--target", "fused"}).status, 0);
  starter_with();
  EXPECT_EQ(run("replay", {saved}).status, 0);
  EXPECT_EQ(run("replay", {"no-such-case"}).status, 2);
}

// Release 0.1 saved these.
TEST_F(Faults, CasesOfVersionOneReplay) {
  const auto stored = testing::source_dir() / "tests/check/version_1";
  EXPECT_EQ(run("replay", {stored / "gemm", "--target", starter_with({"32 * padded_blocks", "32 * blocks"})}).status,
            1);
  EXPECT_EQ(run("replay", {stored / "gemm", "--target", "fused"}).status, 0);
  EXPECT_EQ(run("replay", {stored / "quant", "--target", "external-quant"}).status, 0);
}

TEST_F(Faults, AnUnpaddedScaleStrideNeedsMoreThan32Rows) {
  const Checked checked = check({starter_with({"32 * padded_blocks", "32 * blocks"})});
  EXPECT_THAT(checked.shapes("mismatch"), Contains(Mnk{1, 48, 64})) << checked.out;
}

TEST_F(Faults, OneThatNoListNamesIsReportedOnce) {
  const Checked checked = check({starter_with({"scale_offset(row, block, b", "scale_offset(row, block & ~2, b"})});
  EXPECT_THAT(checked.shapes("mismatch"), ElementsAre(Mnk{1, 16, 128})) << checked.out;
}

TEST_F(Faults, TwoInOneKernelAreBothReported) {
  const Checked checked = check({starter_with({"if (block < blocks)", "if (block < blocks / 4 * 4)",
                                               "(first_row + line) * k", "(first_row + line) % 256 * k"})});
  EXPECT_THAT(checked.shapes("mismatch"), ElementsAre(Mnk{1, 16, 64}, Mnk{257, 16, 128})) << checked.out;
}

TEST_F(Faults, OneThatOnlyTinyValuesShowIsFound) {
  const Checked checked =
      check({starter_with({"max(((largest + 0x20) >> 7) - 2, 0)", "largest == 0 ? 0 : ((largest + 0x20) >> 7) - 2"})});
  ASSERT_EQ(checked.status, 1);
  EXPECT_EQ(checked.finding("mismatch").at("values"), "tiny");
}

TEST_F(Faults, ARareMismatchThatARepeatCallMeetsIsNoStaleState) {
  // Each seed gives the first call and the repeat calls their own data, of which some holds this tie.
  const std::string file = starter_with({"size > 2.5f", "size >= 2.5f"});
  int failures = 0;
  for (const char* seed : {"1", "2", "3", "4", "5", "6"}) {
    const Checked checked = check({file, "--shape", "1x16x128", "--values", "normal", "--seed", seed});
    EXPECT_THAT(checked.kinds(), Not(Contains("stale-state"))) << checked.out;
    failures += checked.status;
  }
  EXPECT_GT(failures, 0);
}

TEST_F(Faults, AMissingRowGuardIsOutOfBounds) {
  const Checked checked = check({starter_with({"if (row < m) c[", "c["})});
  EXPECT_THAT(checked.kinds(), ElementsAre("out-of-bounds"));
  EXPECT_THAT(checked.finding("out-of-bounds").at("message").get<std::string>(), HasSubstr("kernel.hip:"));
  expect_replays(checked);
}

TEST_F(Faults, ASkippedLastTileIsUnwrittenWithOrWithoutSanitizers) {
  const std::string file = starter_with({"(m + tile - 1) / tile", "m < tile ? 1 : m / tile"});
  for (const Words& arguments : {Words{file}, Words{file, "--no-sanitize"}}) {
    const Checked checked = check(arguments);
    EXPECT_THAT(checked.kinds(), ElementsAre("unwritten-output"));
    EXPECT_THAT(checked.shapes("unwritten-output"), ElementsAre(Mnk{17, 16, 64}));
  }
}

TEST_F(Faults, AChangedInputIsFoundWhoeverChangedIt) {
  const Words shape{"--shape", "4x16x64"};
  starter_with(
      {"  Sums sums = {};", "  Sums sums = {};\n if (threadIdx.x == 0) const_cast<uint8_t*>(b_scale_sh)[255] = 1;"});
  EXPECT_THAT(check({"kernel.hip", shape[0], shape[1]}).kinds(), ElementsAre("input-modified"));
  host_code("RIGHT; return hipMemset(const_cast<void*>(a), 0, 2);");
  EXPECT_THAT(check({"kernel.hip", shape[0], shape[1]}).kinds(), ElementsAre("input-modified"));
}

TEST_F(Faults, PaddingThatOnlyOneByteValueRevealsIsFoundWithoutSanitizers) {
  const std::string file = starter_with({"  Sums sums = {};", "  Sums sums = {};\n sums += b_scale_sh[255] == 0x7F;"});
  const Checked checked = check({file, "--shape", "4x16x64", "--no-sanitize"});
  EXPECT_THAT(checked.kinds(), ElementsAre("uninitialized"));
  EXPECT_THAT(checked.out, HasSubstr("0x7f in the scale padding"));
  expect_replays(checked);
}

TEST_F(Faults, DependenceOnWhatTheOutputHeldIsFoundWithoutSanitizers) {
  const std::string file =
      starter_with({"(sums[i])", "(c[row * n + column] > sums[i] ? float(c[row * n + column]) : sums[i])"});
  const Checked checked = check({file, "--shape", "4x16x64", "--values", "normal", "--no-sanitize"});
  EXPECT_THAT(checked.kinds(), ElementsAre("uninitialized"));
  EXPECT_THAT(checked.out, HasSubstr("other bytes in the output buffer"));
}

TEST_F(Faults, AKernelThatTakesFewShapesIsSearchedOutward) {
  const Checked checked = check({host_code(R"(
    if (m % 8 != 0 || n % 96 != 0 || n < 1000 || k % 384 != 0) return 1;
    return right(a, b_q, b_shuffle, scales, c, m > 64 ? 64 : m, n, k);)"),
                                 "--values", "normal"});
  ASSERT_THAT(checked.kinds(), ElementsAre("unwritten-output")) << checked.out;
  EXPECT_LE(checked.shapes("unwritten-output").at(0).at(0), 96);
}

TEST_F(Faults, AQuantizerMayWriteEitherZero) {
  const std::string no_negative_zero = R"(
    for (int i = 0; i < 32; ++i) {
      if ((made.codes[i / 8] >> (i % 8 * 4) & 7) == 0) made.codes[i / 8] &= ~(8 << (i % 8 * 4));
    })";
  const Checked checked = check({starter_with(only_quantizer(no_negative_zero))});
  EXPECT_EQ(checked.status, 0) << checked.out;
}

TEST_F(Faults, AQuantizersFindingsHaveNoN) {
  const Checked checked = check({starter_with(only_quantizer("if (index / blocks >= 32) ++made.scale;"))});
  EXPECT_THAT(checked.shapes("mismatch"), ElementsAre(Mnk{33, 0, 64})) << checked.out;
  expect_replays(checked);
}

TEST_F(Faults, AQuantizersTieRuleIsNamed) {
  Words edits = only_quantizer("");
  edits.insert(edits.end(), {"size > 0.25f", "size >= 0.25f", "size > 1.25f", "size >= 1.25f", "size > 2.5f",
                             "size >= 2.5f", "size > 5.0f", "size >= 5.0f"});
  const std::string file = starter_with(edits);
  const Checked checked = check({file, "--shape", "32x16x256"});
  EXPECT_THAT(checked.finding("mismatch").at("matches").get<Words>(), Contains("aiter_pre975")) << checked.out;
  EXPECT_EQ(check({file, "--shape", "32x16x256", "--values", "ties", "--convention", "aiter_pre975"}).status, 0);
}

TEST_F(Faults, TheReportIsTheSameAtAnyThreadCount) {
  const std::string file = starter_with({"if (row < m) c[row * n + column]", "if (row <= m) c[row * n + column / 2]"});
  const Checked one = check({file, "--threads", "1", "--shape", "33x48x320"});
  EXPECT_EQ(one.status, 1);
  Checked three = check({file, "--threads", "3", "--shape", "33x48x320"});
  EXPECT_EQ(one.kinds(), three.kinds());
  EXPECT_EQ(one.findings("out-of-bounds"), three.findings("out-of-bounds"));
}

}  // namespace
}  // namespace mxv::check
