#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "conformance/recording.hpp"
#include "support/shell.hpp"
#include "testing/testing.hpp"

namespace mxv::conformance {
namespace {

using namespace ::testing;
using mxv::testing::run_mxverify;

class Conformance : public Test {
 protected:
  void SetUp() override {
    const auto result = run_mxverify({"conformance", "-o", file});
    ASSERT_EQ(result.status, 0) << result.out << result.err;
    EXPECT_EQ(result.err, "");
    recording = read_recording(file);
  }

  ProbeRun& run_of(std::string_view name) {
    return *std::ranges::find(recording.runs, name, [](const ProbeRun& run) { return run.probe->name; });
  }

  mxv::testing::ProgramResult compare() const {
    write_recording(file, recording);
    return run_mxverify({"conformance", "--compare", file});
  }

  const mxv::testing::TempDir folder;
  const std::filesystem::path file = folder / "results.json";
  Recording recording;
};

TEST_F(Conformance, TheEmulatorAgreesWithItselfAndSaysThatThisProvesNothing) {
  const auto result = compare();
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, AllOf(HasSubstr("0 differ, 0 not compared"), HasSubstr("says nothing about a card")));
}

TEST_F(Conformance, EveryProbeIsRecordedAndSeesItsInputs) {
  ASSERT_EQ(recording.runs.size(), all_probes().size());
  for (const ProbeRun& run : recording.runs) {
    EXPECT_GT(std::set(run.outputs.begin(), run.outputs.end()).size(), 4U) << run.probe->name;
  }
}

TEST_F(Conformance, TheBufferProbeTellsTheTwoSoffsetRulesApart) {
  // With soffset 256 and num_records 256, the ISA guide's rule would load the lane's word and silicon's gives 0.
  const ProbeRun& run = run_of("buffer-load");
  const std::size_t lane = 11 * kLanes;
  ASSERT_THAT(Words(&run.inputs[4 * lane], &run.inputs[4 * lane + 3]), ElementsAre(0, 256, 256));
  EXPECT_EQ(run.outputs[4 * lane + 3], 0U);
  EXPECT_EQ(run.outputs[4 * (lane + kLanes) + 3], 0xab10U);
}

TEST_F(Conformance, EveryDifferentWordIsListed) {
  run_of("fp4-from-f32").outputs[70] ^= 1;
  for (uint32_t& word : run_of("mfma-i8").outputs) ++word;
  const auto result = compare();
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, AllOf(HasSubstr("DIFFERS in 1 of"), HasSubstr("case 1 lane  6 word 0"),
                                HasSubstr("case 1 lane 63 word 3"), HasSubstr(" 2 differ")));
}

TEST_F(Conformance, AMissingProbeIsNoAgreement) {
  recording.runs.pop_back();
  EXPECT_EQ(compare().status, 3);
  recording.runs.clear();
  EXPECT_EQ(compare().status, 3);
}

TEST_F(Conformance, ADamagedFileIsRefusedWithItsFault) {
  const std::string text = mxv::testing::read_text(file);
  const auto changed = [&](const std::string& from, const std::string& to) {
    return std::string(text).replace(text.find(from), from.size(), to);
  };
  const std::pair<std::string, std::string> damaged[] = {{text.substr(0, 500), "parse error"},
                                                         {"[]", "not written by"},
                                                         {changed("\"version\":1", "\"version\":2"), "version is 2"},
                                                         {changed("mfma-i8", "mfma-i9"), "no probe named \"mfma-i9\""},
                                                         {changed("\"outputs\":[", "\"outputs\":[1,"), "wrong number"},
                                                         {changed("\"inputs\":[", "\"inputs\":[-1,"), "32-bit words"}};
  for (const auto& [content, fault] : damaged) {
    const auto result = run_mxverify({"conformance", "--compare", folder.write("damaged.json", content)});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(fault));
  }
}

TEST(RealRocm, AMachineWithoutACardCannotCheck) {
  if (!environment_value("MXVERIFY_HIP_LIBRARY") || std::filesystem::exists("/dev/kfd")) {
    GTEST_SKIP() << "needs a real libamdhip64.so in MXVERIFY_HIP_LIBRARY, and no AMD GPU";
  }
  const auto result = run_mxverify({"check", "fused", "--device", "hip"});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out + result.err, HasSubstr("found no AMD GPU"));
}

TEST(ConformanceWithoutACard, CannotCheckAndWritesNothing) {
  if (std::filesystem::exists("/dev/kfd")) GTEST_SKIP() << "this machine has an AMD GPU";
  const mxv::testing::TempDir folder;
  const auto result = run_mxverify({"conformance", "--device", "hip"}, folder.path());
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("no device"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace mxv::conformance
