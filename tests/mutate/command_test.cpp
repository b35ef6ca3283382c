#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "testing/testing.hpp"

namespace mxv::testing {
namespace {

using ::testing::HasSubstr;

/// One case with three steps of K, which reaches the main loop.
ProgramResult mutate(std::vector<std::string> arguments, const std::string& shape = "17x48x768") {
  arguments.insert(arguments.begin(), {"mutate", "--shape", shape, "--values", "normal", "--threads", "1"});
  return run_mxverify(arguments);
}

nlohmann::json only_target(const std::filesystem::path& report) {
  return nlohmann::json::parse(read_text(report)).at("targets").at(0);
}

TEST(MutateCommand, TheSanitizersKillADroppedBarrier) {
  const TempDir folder;
  const ProgramResult result = mutate({"blocked", "--only", "barrier", "--json", folder / "report.json"});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_THAT(result.out, HasSubstr("killed 2 of 2"));
  EXPECT_EQ(only_target(folder / "report.json").at("mutants").at(0).at("original"), "s_barrier");
}

TEST(MutateCommand, ASurvivingWaitFailsAndIsListed) {
  const ProgramResult result = mutate({"fused", "--only", "wait", "--sample", "2", "--no-sanitize"});
  EXPECT_EQ(result.status, 1) << result.out << result.err;
  EXPECT_THAT(result.out, HasSubstr("killed 0 of 2"));
  EXPECT_THAT(result.out, ::testing::ContainsRegex("Survived:\n.*fused_gemm.*\n.*s_waitcnt.*=>.*s_waitcnt"));
}

TEST(MutateCommand, UnreachedMutantsAreListedAndNotCounted) {
  const TempDir folder;
  const ProgramResult result = mutate({"blocked", "--only", "barrier", "--json", folder / "report.json"}, "17x48x256");
  EXPECT_THAT(result.out, HasSubstr("no case reaches them"));
  const nlohmann::json target = only_target(folder / "report.json");
  EXPECT_EQ(target.at("run"), 1);
  EXPECT_EQ(target.at("unreached"), 1);
}

TEST(MutateCommand, ATargetThatFailsAlreadyKillsNothing) {
  const TempDir folder;
  const auto file = folder.write("wrong.hip", R"(
    #include <hip/hip_runtime.h>
    __global__ void one_output(short* c) { *c = 0; }
    extern "C" int mxv_gemm(const void*, const void*, const void*, const void*, void* c, int, int, int) {
      one_output<<<1, 1>>>(static_cast<short*>(c));
      return 0;
    })");
  const ProgramResult result = mutate({file});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, HasSubstr("it fails with no fault planted"));
}

TEST(MutateCommand, NothingToMutateIsNoPass) { EXPECT_EQ(mutate({"fused", "--only", "barrier"}).status, 3); }

TEST(MutateCommand, RefusesBadUsage) {
  EXPECT_THAT(mutate({"fused", "--only", "waits"}).err, HasSubstr("byte-select"));
  EXPECT_EQ(mutate({"fused", "--sample", "0"}).status, 2);
  EXPECT_EQ(mutate({"fused", "--device", "hip"}).status, 2);
  EXPECT_EQ(mutate({"no-such-variant"}).status, 2);
}

}  // namespace
}  // namespace mxv::testing
