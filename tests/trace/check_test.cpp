#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "testing/testing.hpp"

namespace mxv::testing {
namespace {

using nlohmann::json;
using ::testing::Contains;
using ::testing::HasSubstr;

/// A kernel of kernels/ with one change, and the mismatch that `check` finds in it: on `shape`, or in the default
/// suite.
class Mutant {
 public:
  Mutant(const std::string& kernel, const std::string& shape, const std::string& old_text,
         const std::string& new_text) {
    std::string source = read_text(source_dir() / "tests/trace/kernels" / kernel);
    const std::size_t place = source.find(old_text);
    line_ = 1 + static_cast<int>(std::count(source.begin(), source.begin() + static_cast<std::ptrdiff_t>(place), '\n'));
    const TempDir folder;
    folder.write(kernel, source.replace(place, old_text.size(), new_text));
    std::istringstream words(source.substr(0, source.find('\n')).substr(source.find(':') + 1));
    std::vector<std::string> command{"check"};
    for (std::string word; words >> word;) command.push_back(word);
    command[1].insert(0, kernel + "::");
    command.insert(command.end(), {"--json", "report.json"});
    if (!shape.empty()) command.insert(command.end(), {"--shape", shape});
    const ProgramResult result = run_mxverify(command, folder.path());
    EXPECT_EQ(result.status, 1) << result.out << result.err;
    const json report = json::parse(read_text(folder / "report.json"));
    for (const json& finding : report["targets"][0]["findings"]) {
      if (finding["kind"] == "mismatch" && mismatch.is_null()) mismatch = finding;
    }
  }

  void expect_located(const char* operand, const char* words, int lines_to_access = 0) const {
    ASSERT_TRUE(mismatch.contains("trace")) << mismatch;
    EXPECT_EQ(mismatch["trace"]["operand"], operand);
    EXPECT_THAT(mismatch["message"].get<std::string>(), HasSubstr(words));
    std::vector<int> lines;
    for (const json& location : mismatch["locations"]) lines.push_back(location["line"]);
    EXPECT_THAT(lines, Contains(line_ + lines_to_access));
    EXPECT_LE(lines.size(), 8);
  }

  json mismatch;

 private:
  int line_;
};

TEST(Trace, FollowsAScaleThroughLds) {
  Mutant("staged.hip", "2x32x128", "b_scales[(pair * 2 + half)", "b_scales[(pair * 2 + 1 - half)")
      .expect_located("b_scale", "Bit 0 of the block's index is always flipped");
}

TEST(Trace, BlamesTheStoreOfAPartialSumThatLandsElsewhere) {
  Mutant("scalar.hip", "1x16x64", "row) * n + col] = sum", "row) * n - col] = sum")
      .expect_located("sum", "another output");
}

TEST(Trace, FollowsCodesThroughATableAndCallsSwappedNibblesAPairing) {
  Mutant("scalar.hip", "1x4x64", "(b_byte >> (i % 2 * 4))", "(b_byte >> (4 - i % 2 * 4))")
      .expect_located("pairing", "multiplied A[0, 0] by B[0, 1]");
}

TEST(Trace, FollowsAPartialSumAcrossLaunches) {
  Mutant("scalar.hip", "2x4x64", "parts[(m + row) * n + col]", "parts[(m + row) * n + (col & ~1)]")
      .expect_located("sum", "belongs to another output");
}

TEST(Trace, SeesThatAScaleIsTakenFromHalfOfItsBlock) {
  Mutant("quantizer.hip", "m=4,k=128", "__shfl_xor(largest, distance)", "__shfl_xor(largest, distance & 7)")
      .expect_located("a_scale", "it needs the largest of");
}

TEST(Trace, GoesThroughBothProductsOfTheMoeLayer) {
  Mutant("experts.hip", "m=1,hidden=128,inter=128,experts=2,top_k=1", "w13_scale[row * blocks + block]",
         "w13_scale[row * blocks + (block ^ 1)]")
      .expect_located("b_scale", "the scale of w13[");
}

// At M = 2 the rows past the edge are copies of the last, so the misplaced sum is also in its own place.
TEST(Trace, TakesNoMisplacedStoreForAWrongLoad) {
  Mutant("staged.hip", "", "const int row = blockIdx.y * 32 + i / 4 * 8", "const int row = blockIdx.y * 32 + 0 * 8")
      .expect_located("c", "stored in the wrong place", 1);
}

TEST(Trace, FindsTheLineOfALoadThatTheCompilerTookOutOfItsLoop) {
  Mutant("staged.hip", "2x32x256", "a[a_row * blocks + step + item % 4]", "a[a_row * blocks + item % 4]")
      .expect_located("a", "K never advances");
  Mutant("scalar.hip", "1x16x64", "a[row * (k / 2) + block * 16 + i / 2]", "a[row * (k / 2) + block * 16]")
      .expect_located("a", "it needs A[0, 2]");
}

TEST(Trace, TurnsToALargerCaseWhereTheLoopOfTheLeastNeverRuns) {
  Mutant("staged.hip", "", "step < blocks; step += 4", "step < blocks - 4; step += 4")
      .expect_located("sum", "which shows more, C[0, 0] added none of K", 18);
}

TEST(Trace, BlamesTheStoreOfAScaleWhoseCodesAreRight) {
  Mutant("quantizer.hip", "", "scale[row * (k / 32)", "scale[(row >> 1) * (k / 32)")
      .expect_located("c", "stored in the wrong place");
}

TEST(Trace, FindsTheLineOfLoadsThatTheCompilerJoined) {
  Mutant("scalar.hip", "1x16x64", "a[row * (k / 2) + block * 16 + i / 2]", "a[row * (k / 2) + block * 16 + i % 2]")
      .expect_located("a", "it needs A[0, 1]");
}

TEST(Trace, NamesTheStoreThatLeftLdsUnwritten) {
  Mutant("staged.hip", "", "b_tile[item / 4 * 4 +", "b_tile[item / 4 * 8 +").expect_located("b", "B[");
}

TEST(Trace, TakesNoWrongRowOfW13ForAWrongLoadOfH) {
  Mutant("experts.hip", "m=1,hidden=128,inter=128,experts=2,top_k=1", "* layer.inter + col;",
         "* layer.inter + (col & ~2);")
      .expect_located("b", "the rows of w13 for h[2]", 2);
}

TEST(Trace, TakesNoStoreToAnotherTokenForAWrongLoadOfX) {
  Mutant("experts.hip", "m=2,hidden=128,inter=128,experts=2,top_k=1", "layer.y[token *", "layer.y[(token ^ 1) *")
      .expect_located("c", "wrong place");
}

TEST(Trace, BlamesNoAccessForAFaultOfArithmetic) {
  const Mutant mutant("quantizer.hip", "m=4,k=128", "(size > 2.5F)", "(size >= 2.5F)");
  EXPECT_FALSE(mutant.mismatch.contains("trace")) << mutant.mismatch;
  EXPECT_TRUE(mutant.mismatch["locations"].empty());
  EXPECT_THAT(mutant.mismatch["message"].get<std::string>(), HasSubstr("the fault lies in the arithmetic"));
}

}  // namespace
}  // namespace mxv::testing
