#include "support/cpu_path.hpp"

#include <gtest/gtest.h>

namespace mxv {
namespace {

int twice(int value) { return 2 * value; }

TEST(CpuPath, ForcingAPathSelectsItsCopy) {
  force_cpu_path(CpuPath::portable);
  EXPECT_EQ(PerCpuPath<twice>::select(), &PerCpuPath<twice>::portable);
  force_cpu_path(widest_cpu_path());
  EXPECT_EQ(PerCpuPath<twice>::select()(21), 42);
}

}  // namespace
}  // namespace mxv
