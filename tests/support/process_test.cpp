#include "support/process.hpp"

#include <gmock/gmock.h>
#include <sched.h>

#include <csignal>

#include "support/error.hpp"
#include "support/shell.hpp"

namespace mxv {
namespace {

using ::testing::ElementsAre;

ProcessResult run_script(const std::string& script, double seconds = 60) {
  return run_process({{"sh", "-c", script}, {"GREETING=hello"}, "/"}, seconds);
}

TEST(Process, GivesItsOutputAndStatus) {
  const ProcessResult result = run_script("echo $GREETING; pwd >&2; exit 3");
  EXPECT_EQ(result.output, "hello\n/\n");
  EXPECT_EQ(result.status.code, 3);
  EXPECT_EQ(run_script("kill -SEGV $$").status.signal, SIGSEGV);
  EXPECT_THROW(run_process({{"no-such-program"}}, 1), std::system_error);
}

TEST(Process, AFloodNeitherDelaysTheLimitNorFillsMemory) {
  const ProcessResult result = run_script("yes", 0.2);
  EXPECT_TRUE(result.timed_out);
  EXPECT_LT(result.output.size(), 200'000U);
}

TEST(Process, WaitingForACoreDoesNotCountAgainstTheLimit) {
  if (!std::filesystem::exists("/proc/self/schedstat")) GTEST_SKIP() << "this kernel keeps no such count";
  // It needs one second of a core that it shares with four others.
  const std::string script = "for i in 1 2 3 4; do while :; do :; done & done; ulimit -t 1; while :; do :; done";
  EXPECT_FALSE(run_process({{"taskset", "-c", std::to_string(sched_getcpu()), "sh", "-c", script}}, 4).timed_out);
}

TEST(Process, EndsThoughAChildStillHoldsItsOutput) { EXPECT_FALSE(run_script("sleep 600 & exit 0").timed_out); }

TEST(Shell, SplitsWordsWithoutExpandingThem) {
  EXPECT_THAT(split_words(R"( -DA="b c"  'd\ e' f\ g "" $HOME)"), ElementsAre("-DA=b c", "d\\ e", "f g", "", "$HOME"));
  EXPECT_THROW(split_words("'open"), InputError);
}

TEST(Shell, AQuotedWordComesBackAsItWas) {
  for (const std::string word : {"plain.hip", "", "it's \"é\" $(x) `y` *\n\\"}) {
    EXPECT_EQ(run_script("printf %s " + shell_quote(word)).output, word);
  }
}

}  // namespace
}  // namespace mxv
