// A program that is merely linked with the runtime hears of its faults.

#include <gmock/gmock.h>

#include "testing/testing.hpp"

namespace mxv::testing {
namespace {

using ::testing::HasSubstr;

struct Scenario {
  std::string name;
  /// Parts of the faulty program's standard error.
  std::vector<std::string> says;
  std::string prints = "";
  std::string prints_mended = "";
  bool warns_mended = false;
};

class Reporting : public ::testing::TestWithParam<Scenario> {};

TEST_P(Reporting, FailsTheFaultyProgramAndNotItsTwin) {
  const Scenario& scenario = GetParam();
  const ProgramResult faulty = run_program({MXV_FAULTS_PROGRAM, scenario.name});
  EXPECT_EQ(faulty.status, 1) << faulty.err;
  EXPECT_THAT(faulty.err, ::testing::ContainsRegex("faults.hip:[0-9]+: error: "));
  for (const std::string& part : scenario.says) EXPECT_THAT(faulty.err, HasSubstr(part));
  EXPECT_EQ(faulty.out, scenario.prints);
  const ProgramResult mended = run_program({MXV_FAULTS_PROGRAM, scenario.name, "mended"});
  EXPECT_EQ(mended.status, 0) << mended.err;
  EXPECT_EQ(mended.err.empty(), !scenario.warns_mended) << mended.err;
  EXPECT_EQ(mended.out, scenario.prints_mended);
}

INSTANTIATE_TEST_SUITE_P(
    Programs, Reporting,
    ::testing::Values(
        Scenario{"overrun", {"(emulated)", "out-of-bounds", "to[threadIdx.x * step] = 1"}},
        Scenario{"trap", {"traps"}, "1 1", "0 0"}, Scenario{"undefined", {"uninitialized", "copied to the host at"}},
        Scenario{"unwritten", {"4 bytes that were never written"}}, Scenario{"null-to-side", {"stream-race"}},
        Scenario{"side-to-null", {"stream-race"}}, Scenario{"per-thread", {"stream-race"}},
        Scenario{"interleaved", {"stream-race", "+248"}}, Scenario{"overwrite", {"stream-race", "+252"}},
        Scenario{"free", {"hipFreeAsync"}}, Scenario{"pinned-read", {"host-access", "a copy, which writes it"}},
        Scenario{"pinned-write", {"host code writes pinned memory", "pinned[mended ? 32 : 31] = 1"}},
        Scenario{"dereference", {"without having waited for the kernel fill", "first[5]"}, "1", "1", true},
        Scenario{"registered", {"out-of-bounds"}, "0", "1"}, Scenario{"capture-malloc", {"invalidates the capture"}},
        Scenario{"capture-memset", {"invalidates the capture"}}, Scenario{"graph-branches", {"stream-race"}},
        Scenario{"cooperative", {"holds 8192 of them"}, "0 0", "1 0"}),
    [](const auto& test) {
      std::string name = test.param.name;
      std::ranges::replace(name, '-', '_');
      return name;
    });

}  // namespace
}  // namespace mxv::testing
