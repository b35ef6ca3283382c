#include "support/threads.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <stdexcept>
#include <vector>

namespace mxv {
namespace {

TEST(Threads, AllRunAtOnceAndMayUseEveryCore) {
  constexpr unsigned kCount = 5;
  std::latch all_started(kCount);
  std::vector<unsigned> cores(kCount);
  run_on_threads(kCount, [&](unsigned index) {
    all_started.arrive_and_wait();
    cores[index] = thread_count();
  });
  EXPECT_EQ(cores, std::vector<unsigned>(kCount, thread_count()));
}

TEST(Threads, AnExceptionWaitsForTheOthers) {
  std::atomic<int> ended = 0;
  const auto work = [&](unsigned index) {
    if (index == 2) throw std::range_error("two");
    ++ended;
  };
  EXPECT_THROW(run_on_threads(4, work), std::range_error);
  EXPECT_EQ(ended, 3);
}

TEST(Threads, AJobMayStartOthers) {
  std::atomic<int> calls = 0;
  run_on_threads(3, [&](unsigned /*outer*/) { run_on_threads(4, [&](unsigned /*inner*/) { ++calls; }); });
  EXPECT_EQ(calls, 12);
}

TEST(Threads, AForkedProcessGetsThreadsOfItsOwn) {
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "ThreadSanitizer forbids threads after a fork";
#endif
#endif
  const auto meet = [] {
    std::latch all_started(3);
    run_on_threads(3, [&](unsigned /*index*/) { all_started.arrive_and_wait(); });
  };
  meet();
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    meet();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Threads, PartsCoverEachItemOnce) {
  for (const std::size_t items : {0, 1, 5, 1001}) {
    std::vector<int> visits(items);
    std::atomic<std::size_t> parts = 0;
    const auto visit = [&](std::size_t first, std::size_t count) {
      ++parts;
      for (std::size_t item = first; item < first + count; ++item) ++visits[item];
    };
    for_each_part(items, 1 << 20, visit, 7);
    EXPECT_EQ(visits, std::vector<int>(items, 1));
    EXPECT_EQ(parts, std::clamp<std::size_t>(items, 1, 7));
  }
}

}  // namespace
}  // namespace mxv
