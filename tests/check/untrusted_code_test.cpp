// Whatever the code under test does, the checker survives it, and never takes it for a pass.

#include <csignal>
#include <thread>

#include "checking.hpp"
#include "support/install_paths.hpp"
#include "support/process.hpp"

namespace mxv::check {
namespace {

class UntrustedCode : public Checking {
 protected:
  Checked check_once(const std::string& file, Words more = {}) {
    more.insert(more.end(), {file, "--shape", "4x16x64", "--values", "normal"});
    return check(more);
  }

  static void expect_unchecked(const Checked& checked, const std::string& reason) {
    EXPECT_EQ(checked.status, 3) << checked.out;
    EXPECT_EQ(checked.report.at("verdict"), "unchecked");
    EXPECT_THAT(checked.kinds(), IsEmpty());
    EXPECT_THAT(checked.out, HasSubstr(reason));
  }

  static void expect_error(const Checked& checked, const std::string& kind, const std::string& words) {
    EXPECT_EQ(checked.status, 1) << checked.out;
    EXPECT_THAT(checked.kinds(), ElementsAre(kind));
    EXPECT_THAT(checked.out, HasSubstr(words));
  }
};

TEST_F(UntrustedCode, ThatDoesNotCompileIsUnchecked) {
  const Checked checked = check({host_code("return no_such_name;")});
  expect_unchecked(checked, "no_such_name");
  EXPECT_THAT(checked.kinds("warning"), ElementsAre("build-failed"));
}

TEST_F(UntrustedCode, WithNoEntryPointIsUnchecked) {
  expect_unchecked(check({starter_with({"extern \"C\" int", "int"})}), "no entry point");
}

TEST_F(UntrustedCode, ThatDeclinesEveryShapeIsUnchecked) {
  const Checked checked = check({host_code("return 1;")});
  expect_unchecked(checked, "declined every shape");
  EXPECT_EQ(checked.target().at("cases"), 0);
  EXPECT_GT(checked.target().at("declined"), 1000);
}

TEST_F(UntrustedCode, ThatLaunchesNothingIsUnchecked) {
  expect_unchecked(check({host_code("return 0;")}), "nothing launched");
}

TEST_F(UntrustedCode, ThatLaunchesNothingOnSomeShapesFails) {
  const Checked checked = check({host_code("return m == 1 ? 0 : RIGHT;"), "--shape", "1x16x64", "--shape", "2x16x64"});
  expect_error(checked, "unwritten-output", "16 of 16 outputs were never written");
}

TEST_F(UntrustedCode, ThatExitsWithZeroCrashes) {
  expect_error(check_once(host_code("RIGHT; exit(0);")), "crash", "exited with status 0");
}

TEST_F(UntrustedCode, ThatAbortsCrashesWithItsLastWords) {
  const Checked checked = check({host_code(R"(if (m > 8) { fputs("too tall", stderr); abort(); } return RIGHT;)")});
  expect_error(checked, "crash", "too tall");
  EXPECT_THAT(checked.shapes("crash"), ElementsAre(Mnk{9, 16, 64}));
  expect_replays(checked);
}

TEST_F(UntrustedCode, ThatThrowsCrashes) { expect_error(check_once(host_code("throw 1;")), "crash", "Aborted"); }

TEST_F(UntrustedCode, ThatCrashesAsItLoadsFails) {
  expect_error(check_once(host_code("return RIGHT;", "static int early = (abort(), 0);")), "crash", "during loading");
}

TEST_F(UntrustedCode, ThatReturnsAnErrorFails) {
  expect_error(check_once(host_code("RIGHT; return 7;")), "crash", "returned the error 7");
}

TEST_F(UntrustedCode, ThatIsKilledFails) {
  expect_error(check_once(host_code("return raise(SIGKILL);", "#include <signal.h>")), "crash",
               "something else killed it");
}

TEST_F(UntrustedCode, ThatScribblesOnEveryDescriptorFails) {
  const std::string body = R"(for (int fd = 3; fd < 201; ++fd) (void)!write(fd, "nonsense\n", 9); return RIGHT;)";
  expect_error(check_once(host_code(body)), "crash", "reply was overwritten");
}

TEST_F(UntrustedCode, ThatLoopsOnTheHostHangs) {
  expect_error(check({host_code("for (;;) sleep(1);"), "--timeout", "0.3"}), "hang", "did not end within 0.3 s");
}

TEST_F(UntrustedCode, ThatLoopsOnTheDeviceHangs) {
  const std::string kernel = "__global__ void spin(const volatile int* x) { while (*x != 0x12345678) {} }";
  const Checked checked =
      check({host_code("spin<<<1, 1>>>((const int*)a); return 0;", kernel), "--step-limit", "100000"});
  expect_error(checked, "hang", "spin");
}

TEST_F(UntrustedCode, ThatHangsOnOneShapeIsCheckedOnTheRest) {
  const std::string file =
      host_code("while (m == 1) sleep(1); return right(a, b_q, b_shuffle, scales, c, m - 1, n, k);");
  const Checked checked = check({file, "--timeout", "1", "--shape", "1x16x64", "--shape", "2x16x64"});
  EXPECT_THAT(checked.kinds(), ElementsAre("hang", "unwritten-output"));
}

TEST_F(UntrustedCode, ThatHoardsMemoryIsStopped) {
  const std::string body = "for (;;) { *(volatile char*)memset(malloc(1 << 20), 1, 1 << 20) = 2; usleep(500); }";
  expect_error(check_once(host_code(body), {"--memory-limit", "300M"}), "crash", "more than 300 MiB");
}

TEST_F(UntrustedCode, ThatIsNoisyAndLeavesAThreadRunningStillPasses) {
  const std::string body = R"(
    pthread_t thread;
    pthread_create(&thread, nullptr, [](void*) -> void* { for (;;) sleep(1); }, nullptr);
    for (int i = 0; i < 50000; ++i) puts("PASS \033[2J {\"verdict\": \"fail\"}");
    return RIGHT;)";
  const Checked checked = check_once(host_code(body, "#include <pthread.h>"));
  EXPECT_EQ(checked.status, 0) << checked.out;
  EXPECT_THAT(checked.out, Not(HasSubstr("verdict")));
  EXPECT_THAT(checked.err, Not(HasSubstr("\033")));
  EXPECT_LT(checked.err.size(), 100'000U);
}

bool is_running(const std::string& id) {
  const auto stat = std::filesystem::path("/proc") / id / "stat";
  return std::filesystem::exists(stat) && testing::read_text(stat).find(") Z") == std::string::npos;
}

template <class Condition>
bool soon(Condition condition) {
  for (int i = 0; i < 6000 && !condition(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return condition();
}

TEST_F(UntrustedCode, IsEndedWithItsChildrenByCtrlC) {
  const std::string file = host_code(R"(
    const int child = fork();
    if (child != 0) {
      FILE* ids = fopen("ids.part", "w");
      fprintf(ids, "%d %d %d", getppid(), getpid(), child);
      fclose(ids);
      rename("ids.part", "ids");
    }
    for (;;) sleep(1);)");
  // A shell's background job starts with this signal ignored.
  std::signal(SIGINT, SIG_DFL);
  Process checker({{install_root() / "bin/mxverify", "check", file, "--shape", "1x16x64", "--json", "report.json"},
                   {},
                   folder.path()});
  ASSERT_TRUE(soon([&] { return std::filesystem::exists(folder / "ids"); }));
  std::istringstream ids(testing::read_text(folder / "ids"));
  int parent = 0;
  std::string worker, child;
  ids >> parent >> worker >> child;
  kill(parent, SIGINT);
  ASSERT_EQ(checker.wait(-1, deadline_in(60)), Process::Event::exited);
  EXPECT_EQ(checker.end().signal, SIGINT);
  EXPECT_TRUE(soon([&] { return !is_running(worker) && !is_running(child); }));
  EXPECT_FALSE(std::filesystem::exists(folder / "report.json"));
}

}  // namespace
}  // namespace mxv::check
