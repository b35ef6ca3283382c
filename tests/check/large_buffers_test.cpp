#include "check/large_buffers.hpp"

#include "checking.hpp"

namespace mxv::check {
namespace {

// Under ASan, these cases come near the usual time limit.
const RunOptions kPatient{.timeout_seconds = 600};

class LargeBuffers : public Checking {
 protected:
  enum Buffer { a, b, c };

  LargeBufferResult run_on(const std::string& file, Buffer buffer) {
    Session session(prepare_target(folder / file), kPatient);
    return run_large_buffer_test(session, large_buffer_tests(session.entry("mxv_gemm"), 1).at(buffer));
  }

  void expect_found(const Words& edit, Buffer buffer) {
    const LargeBufferResult result = run_on(starter_with(edit), buffer);
    ASSERT_TRUE(result.test) << result.note;
    EXPECT_EQ(result.outcome.status, Outcome::Status::failed);
  }
};

TEST_F(LargeBuffers, ARightKernelPassesAndTheSampleIsStated) {
  for (const Buffer buffer : {a, b, c}) {
    const LargeBufferResult result = run_on(starter_with(), buffer);
    ASSERT_TRUE(result.test) << result.note;
    EXPECT_EQ(result.outcome.status, Outcome::Status::passed);
    EXPECT_GT(result.outcome.judged, 0U);
    EXPECT_THAT(result.note, HasSubstr("a sample of 256 of its"));
  }
}

TEST_F(LargeBuffers, SamplingTwoLaunchesThatFeedEachOtherRaisesNoFalseAlarm) {
  for (const char* variant : {"splitk", "external-quant"}) {
    Session session(prepare_target(variant), kPatient);
    for (const LargeBufferTest& test : large_buffer_tests(session.entry("mxv_gemm"), 1)) {
      const LargeBufferResult result = run_large_buffer_test(session, test);
      EXPECT_NE(result.outcome.status, Outcome::Status::failed) << variant << ": " << result.note;
    }
  }
}

TEST_F(LargeBuffers, AnIntIndexIntoAIsFound) {
  expect_found({"(first_row + line) * k", "int(unsigned(first_row + line) * k)"}, a);
}

TEST_F(LargeBuffers, AnUnsignedByteOffsetIntoBIsFound) {
  expect_found({"(row * blocks + block) * (block_size / 2)", "unsigned((row * blocks + block) * (block_size / 2))"}, b);
}

TEST_F(LargeBuffers, AWrappedOffsetIntoCIsFound) {
  expect_found({"c[row * n + column]", "c[(row * n + column) % (1U << 31)]"}, c);
}

}  // namespace
}  // namespace mxv::check
