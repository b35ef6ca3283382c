#include "report/known_failures.hpp"

#include <gtest/gtest.h>

#include "sample_report.hpp"
#include "support/error.hpp"
#include "testing/testing.hpp"

namespace mxv::report {
namespace {

TargetReport applied(const std::string& list, bool ran_whole_suite = true) {
  TargetReport report = failing_report("kernels/my gemm.co");
  report.ran_whole_suite = ran_whole_suite;
  excuse(read_known_failures(testing::TempDir().write("known.txt", list)), report);
  return report;
}

TEST(KnownFailures, ExcuseAFaultOnlyIfEveryShapeOfItIsListed) {
  EXPECT_EQ(applied("# why\n\n'my gemm.co' mismatch  # all shapes\n").verdict, Verdict::pass);
  EXPECT_EQ(applied("*.co * 2x16x64\r\n*.co * 3x*\r\n").verdict, Verdict::pass);
  EXPECT_EQ(applied("*.co mismatch 2x16x64\n").verdict, Verdict::fail);
  EXPECT_EQ(applied("other.co mismatch\n").verdict, Verdict::fail);
}

TEST(KnownFailures, NameAPathWithOrWithoutALeadingDot) {
  EXPECT_EQ(applied("./kernels/*.co mismatch\n").verdict, Verdict::pass);
  TargetReport report = failing_report("./kernels/gemm.co");
  excuse(read_known_failures(testing::TempDir().write("known.txt", "kernels/gemm.co mismatch\n")), report);
  EXPECT_EQ(report.verdict, Verdict::pass);
}

TEST(KnownFailures, ComplainOfALineThatWasTriedAndPassed) {
  const std::string list = "*.co mismatch\n*.co mismatch 1x16x64\n*.co hang 9x16x64\nother.co hang\n";
  const TargetReport report = applied(list);
  EXPECT_EQ(report.verdict, Verdict::fail);
  ASSERT_EQ(report.fixed.size(), 1U);
  EXPECT_TRUE(report.fixed[0].ends_with("line 2)"));
  EXPECT_EQ(applied(list, false).verdict, Verdict::pass);
}

TEST(KnownFailures, RefuseALineThatCouldNeverMatch) {
  for (const char* line : {"kernel.hip", "kernel.hip wrong", "a mismatch 1x16x64 extra"})
    EXPECT_THROW(applied(line), InputError);
}

}  // namespace
}  // namespace mxv::report
