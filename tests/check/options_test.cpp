#include "checking.hpp"

namespace mxv::check {
namespace {

using Options = Checking;

TEST_F(Options, BadUsageIsRefusedBeforeAnythingRuns) {
  folder.write("junk.so", "not a library");
  folder.write("object.co", "\177ELF");
  folder.write("notes.txt", "");
  const Words bad[] = {{"no-such-variant"},
                       {"missing.hip"},
                       {"junk.so"},
                       {"object.co"},
                       {"notes.txt"},
                       {"--shape", "4x24x64"},
                       {"--shape", "4x16x96"},
                       {"--shape", "0x16x64"},
                       {"--shape", "4x16"},
                       {"--shape", "999999x999984x64"},
                       {"--suite", "all"},
                       {"--values", "odd"},
                       {"--seed", "-1"},
                       {"--shard", "3/2"},
                       {"--timeout", "0"},
                       {"--budget", "soon"},
                       {"--convention", "ours"},
                       {"--scale-layout", "aiter_weight_16x16"},
                       {"--device", "tpu"},
                       {"--abi", "other"},
                       {"--cflags", "'-O1"},
                       {"--fixtures", "nowhere"},
                       {"--junit", "no/such/folder.xml"}};
  for (Words arguments : bad) {
    arguments.insert(arguments.begin(), "fused");
    const Checked checked = check(arguments);
    EXPECT_EQ(checked.status, 2) << arguments.back();
    EXPECT_EQ(checked.out, "");
    EXPECT_TRUE(checked.report.is_null());
  }
}

TEST_F(Options, AReportNeverReplacesATarget) {
  const std::string before = testing::read_text(folder / starter_with());
  EXPECT_EQ(check({"kernel.hip", "--html", "./kernel.hip"}).status, 2);
  EXPECT_EQ(testing::read_text(folder / "kernel.hip"), before);
}

TEST_F(Options, OverSeveralTargetsWrongBeatsUncheckedBeatsPassed) {
  folder.write("empty.hip", "");
  const std::string wrong = starter_with({"if (row < m)", "if (row < m - 1)"});
  EXPECT_EQ(check({"fused", "empty.hip", "--shape", "2x16x64"}).status, 3);
  const Checked all = check({wrong, "empty.hip", "fused", "--shape", "2x16x64"});
  EXPECT_EQ(all.status, 1);
  Words verdicts;
  for (const auto& target : all.report.at("targets")) verdicts.push_back(target.at("verdict"));
  EXPECT_THAT(verdicts, ElementsAre("fail", "unchecked", "pass"));
}

TEST_F(Options, ShardsShareTheCasesCountedFromZeroOrOne) {
  const auto cases = [&](const std::string& shard) {
    return check({"fused", "--values", "normal", "--shard", shard}).target().at("cases").get<int>();
  };
  const int first = cases("1/2");
  EXPECT_EQ(first + cases("2/2"), cases("1/1"));
  EXPECT_NEAR(first, cases("0/2"), 1);
  EXPECT_EQ(check({"fused", "--shape", "1x16x64", "--values", "normal", "--shard", "2/2"}).status, 3);
}

TEST_F(Options, ABudgetRunsFurtherRoundsOrCutsTheFirstShort) {
  const auto runs_again = [&](const char* budget) {
    return check({"fused", "--shape", "1x16x64", "--values", "normal", "--budget", budget}).target().at("cases") > 1;
  };
  // On a busy machine, one round may fill the shorter budget.
  EXPECT_TRUE(runs_again("1s") || runs_again("30s"));
  const Checked cut = check({"fused", "--suite", "leaderboard", "--budget", "0.000001"});
  EXPECT_EQ(cut.target().at("cases"), 1);
  EXPECT_THAT(cut.out, HasSubstr("9 cases not run"));
  EXPECT_THAT(cut.out, ::testing::ContainsRegex("PASS fused: [^\n]*only part of the suite"));
}

TEST_F(Options, StatsCountEachLaunch) {
  const Checked checked = check({starter_with(), "--shape", "32x48x256", "--values", "normal", "--stats"});
  const auto& launch = checked.target().at("shapes").at(0).at("launches").at(0);
  EXPECT_EQ(launch.at("workgroups"), 6);
  EXPECT_EQ(launch.at("mfmas"), 12);
  EXPECT_EQ(launch.at("bytes_stored"), 32 * 48 * 2);
  EXPECT_THAT(checked.out, HasSubstr("wave instructions"));
}

TEST_F(Options, InstructionsThatNoCaseReachesAreListed) {
  const std::string file = starter_with({"  Sums sums = {};", "  Sums sums = {};\n if (m == 12345) __builtin_trap();"});
  const Checked checked = check({file, "--shape", "4x16x64"});
  const auto& coverage = checked.target().at("coverage").at(0);
  EXPECT_LT(coverage.at("reached"), coverage.at("instructions"));
  EXPECT_THAT(checked.out, HasSubstr("never reached"));
}

TEST_F(Options, ALayoutFlagChangesWhatTheKernelIsGiven) {
  const std::string file = starter_with({"scale_offset(row, block, blocks)]", "row * blocks + block]"});
  const Checked checked = check({file, "--shape", "4x256x256", "--values", "normal"});
  EXPECT_EQ(checked.finding("mismatch").at("cause"), "row_major") << checked.out;
  EXPECT_EQ(check({file, "--shape", "4x48x192", "--scale-layout", "row_major"}).status, 0);
  EXPECT_EQ(check({"fused", "--shape", "4x32x256", "--values", "normal", "--weight-layout", "row_major"}).status, 1);
}

TEST_F(Options, PartialSumsInBf16NeedTheLooserContract) {
  const std::string file = starter_with({"    const int block = step + quarter;",
                                         "    for (int i = 0; i < 4; ++i) sums[i] = float(__bf16(sums[i]));\n"
                                         "    const int block = step + quarter;"});
  EXPECT_EQ(check({file, "--shape", "16x16x512", "--values", "normal"}).status, 1);
  const Checked loose = check({file, "--shape", "16x16x512", "--values", "normal", "--bf16-partials", "4"});
  EXPECT_EQ(loose.status, 0) << loose.out;
  EXPECT_EQ(loose.target().at("exact_share"), 0);
}

TEST_F(Options, FixturesCanBeTheCases) {
  const std::string fixtures = testing::source_dir() / "fixtures";
  const Checked right = check({"external-quant", "--fixtures", fixtures});
  EXPECT_EQ(right.status, 0) << right.out;
  EXPECT_GT(right.target().at("cases"), 3);
  const Checked wrong = check({starter_with({"size > 2.5f", "size >= 2.5f"}), "--fixtures", fixtures});
  EXPECT_THAT(wrong.kinds(), ElementsAre("mismatch"));
  expect_replays(wrong);
  EXPECT_EQ(run("replay", {fixtures}).status, 2);
}

TEST_F(Options, ATableOfShapesWithKnownFailures) {
  folder.write("tuned.csv", "cu_num,M,N,K\n256,1,32,64\n256,20,32,64\n256,4,32,96\n");
  folder.write("known.txt", "kernel.hip unwritten-output 20x*\n");
  const Words arguments{starter_with({"(m + tile - 1) / tile", "1"}), "--shapes-from", "tuned.csv", "--known-failures",
                        "known.txt"};
  const Checked known = check(arguments);
  EXPECT_EQ(known.status, 0) << known.out;
  EXPECT_THAT(known.out, HasSubstr("4x32x96 is not a legal shape"));
  starter_with();
  const Checked mended = check(arguments);
  EXPECT_EQ(mended.status, 1);
  EXPECT_THAT(mended.out, HasSubstr("now passes"));
}

TEST_F(Options, TheVerdictSurvivesAFolderThatCannotBeWritten) {
  const std::string file = starter_with({"if (row < m)", "if (row < m - 1)"});
  const Checked checked = check({file, "--shape", "2x16x64", "--out", "/dev/null/cases"});
  EXPECT_EQ(checked.status, 1);
  EXPECT_TRUE(checked.finding("unwritten-output").at("replay").is_null());
  EXPECT_THAT(checked.out, HasSubstr("could not be saved"));
  const Checked full = check({"fused", "--shape", "2x16x64", "--junit", "/dev/full"});
  EXPECT_EQ(full.status, 2);
  EXPECT_THAT(full.err, HasSubstr("No space left"));
}

TEST_F(Options, AReportNeverReplacesAFixtureOrASavedCase) {
  const auto expect_refused = [&](const Words& words) {
    const testing::ProgramResult result = testing::run_mxverify(words, folder.path());
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("would replace"));
  };
  const std::string kernel = host_code("return 2;");
  const std::string saved = check({kernel, "--shape", "1x16x64", "--values", "normal"}).finding("crash").at("replay");
  const std::string manifest = saved + "/manifest.json";
  const std::string tensors = saved + "/normal-1x16x64-seed1.safetensors";
  expect_refused({"check", kernel, "--fixtures", saved, "--json", manifest});
  expect_refused({"check", kernel, "--fixtures", tensors, "--junit", manifest});
  expect_refused({"check", kernel, "--fixtures", saved, "--html", tensors});
  expect_refused({"replay", saved, "--json", tensors});
}

}  // namespace
}  // namespace mxv::check
