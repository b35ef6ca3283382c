#include "support/threads.hpp"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace mxv
