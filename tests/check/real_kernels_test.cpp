// Other people's kernels, whose faults are known from elsewhere.

#include <algorithm>

#include "checking.hpp"
#include "support/shell.hpp"

namespace mxv::check {
namespace {

namespace fs = std::filesystem;

class Entries : public Checking {
 protected:
  void SetUp() override { MXV_SKIP_WITHOUT_SHARED_DIR(); }
  static std::string entry(const char* name) { return testing::shared_dir() / "submissions" / name; }
};

TEST_F(Entries, Entry741515PassesTheTenShapesWithAndWithoutItsFlags) {
  for (const char* flags :
       {"", "-std=gnu++23 -O3 -ffast-math -funroll-loops -mllvm=--amdgpu-kernarg-preload-count=16"}) {
    const Checked checked = check({entry("741515.hip"), "--suite", "leaderboard", "--cflags", flags});
    EXPECT_EQ(checked.status, 0) << checked.out;
    EXPECT_EQ(checked.target().at("cases"), 10);
    EXPECT_EQ(checked.target().at("exact_share"), 1);
    EXPECT_EQ(checked.target().at("leaderboard_accepts"), true);
  }
}

TEST_F(Entries, Entry712263PassesTheSevenItAcceptsAndSoDoesItsQuantizer) {
  const Checked checked = check({entry("712263.hip"), "--suite", "leaderboard"});
  EXPECT_EQ(checked.status, 0) << checked.out;
  EXPECT_EQ(checked.target().at("declined"), 3);
  EXPECT_THAT(checked.target().at("kernels").get<Words>(), Contains("mxfp4_quant_shuffle_kernel"));
}

TEST_F(Entries, Entry741515LacksARowGuardAndWrapsTinyScales) {
  const Checked checked = check({entry("741515.hip")});
  EXPECT_THAT(checked.shapes("out-of-bounds"), Contains(Mnk{20, 2112, 512})) << checked.out;
  EXPECT_EQ(checked.finding("mismatch").at("values"), "tiny");
  expect_replays(checked);
}

TEST_F(Entries, Entry712263MisreadsShortKAndDropsAKTail) {
  const Checked checked = check({entry("712263.hip")});
  EXPECT_THAT(checked.shapes("mismatch"), Contains(Mnk{1, 16, 64})) << checked.out;
  EXPECT_THAT(checked.shapes("mismatch"), Contains(Mnk{1, 16, 576}));
  expect_replays(checked);
}

TEST_F(Entries, ADifferenceThatRestsOnUnspecifiedBehaviourIsAWarningEvenWithoutSanitizers) {
  const Checked checked = check({entry("712263.hip"), "--shape", "16x16x512", "--values", "tiny", "--no-sanitize"});
  EXPECT_EQ(checked.status, 0) << checked.out;
  EXPECT_THAT(checked.kinds("warning"), ElementsAre("unspecified"));
}

class AiterBinaries : public Checking {
 protected:
  void SetUp() override {
    const auto checkout = environment_value("MXVERIFY_AITER_DIR");
    if (!checkout) GTEST_SKIP() << "needs a checkout of ROCm/aiter: set MXVERIFY_AITER_DIR";
    binaries = fs::absolute(*checkout) / "hsa/gfx950/f4gemm";
  }

  Checked check_binary(const std::string& name, Words arguments) {
    arguments.insert(arguments.end(),
                     {binaries / (prefix + name + ".co"), "--abi", "aiter-f4gemm", "--values", "normal"});
    return check(arguments);
  }

  /// These load into LDS that they are still reading.
  static bool refills_lds(const std::string& name) {
    return name.ends_with("160x256") || name.ends_with("192x256") || name.ends_with("224x256");
  }

  const std::string prefix = "f4gemm_bf16_per1x32Fp4_";
  const Words without_column_guard{"BpreShuffle_128x512", "BpreShuffle_192x256", "BpreShuffle_224x256",
                                   "BpreShuffle_256x256"};
  const std::string plain_weights = "noBpreShuffle_256x256";
  fs::path binaries;
};

TEST_F(AiterBinaries, ThirtyMatchOnTheTenShapes) {
  int count = 0;
  for (const auto& file : fs::directory_iterator(binaries)) {
    if (file.path().extension() != ".co") continue;
    const std::string name = file.path().stem().string().substr(prefix.size());
    if (name == plain_weights || std::ranges::count(without_column_guard, name) > 0) continue;
    const Checked checked = check_binary(name, {"--suite", "leaderboard"});
    EXPECT_EQ(checked.status, refills_lds(name) ? 1 : 0) << checked.out;
    EXPECT_THAT(checked.kinds(), Not(Contains("mismatch"))) << checked.out;
    EXPECT_EQ(checked.target().at("cases"), 10);
    ++count;
  }
  EXPECT_EQ(count, 30);
}

TEST_F(AiterBinaries, FourFailWhereTheTileDoesNotDivideN) {
  for (const std::string& name : without_column_guard) {
    EXPECT_THAT(check_binary(name, {"--shape", "256x2880x512"}).kinds(), Contains("global-race")) << name;
    EXPECT_EQ(check_binary(name, {"--shape", "256x3072x512"}).status, refills_lds(name) ? 1 : 0) << name;
  }
}

TEST_F(AiterBinaries, TheOneForPlainWeightsAlsoStoresPastC) {
  EXPECT_EQ(check_binary(plain_weights, {"--shape", "256x2880x512"}).status, 1);
  EXPECT_THAT(check_binary(plain_weights, {"--shape", "32x512x512"}).kinds(), Contains("out-of-bounds"));
  EXPECT_EQ(check_binary(plain_weights, {"--shape", "256x512x512"}).status, 0);
}

TEST_F(AiterBinaries, ThoseThatSplitKPassOnTheirSplitPath) {
  for (const char* name : {"BpreShuffle_256x256", "BpreShuffle_128x512"}) {
    const Checked checked = check_binary(name, {"--shape", "64x512x2048"});
    EXPECT_EQ(checked.status, 0) << checked.out;
    EXPECT_THAT(checked.out, HasSubstr("mxv_gemm_a4_split_k"));
  }
}

TEST_F(AiterBinaries, ShapesWithAKTailOrAHalfStoreAreDeclined) {
  const Checked checked = check_binary("BpreShuffle_32x128", {"--shape", "32x128x320", "--shape", "32x48x256"});
  EXPECT_EQ(checked.status, 3);
  EXPECT_EQ(checked.target().at("declined"), 2);
}

}  // namespace
}  // namespace mxv::check
