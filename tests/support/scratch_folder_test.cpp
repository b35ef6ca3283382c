#include "support/scratch_folder.hpp"

#include <gtest/gtest.h>

#include "testing/testing.hpp"

namespace mxv {
namespace {

TEST(ScratchFolder, ClearsWhatAKilledProcessLeftAndNothingElse) {
  const testing::TempDir parent;
  const ScratchFolder in_use(parent.path());
  for (const char* name : {"mxverify-scratch-abc123", "mxverify-scratch-of-mine"})
    std::filesystem::create_directories(parent / name / "inner");
  const ScratchFolder next(parent.path());
  EXPECT_FALSE(exists(parent / "mxverify-scratch-abc123"));
  EXPECT_TRUE(exists(parent / "mxverify-scratch-of-mine"));
  EXPECT_TRUE(exists(in_use.path()));
}

}  // namespace
}  // namespace mxv
