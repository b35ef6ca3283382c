#include "support/atomic_file.hpp"

#include <gtest/gtest.h>

#include "support/error.hpp"
#include "testing/testing.hpp"

namespace mxv {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t files_in(const testing::TempDir& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

TEST(AtomicFile, LeavesTheOldFileAndNothingElseUntilCommitted) {
  const testing::TempDir folder;
  const fs::path path = folder.write("report", "old");
  AtomicFile(path).write("half");
  EXPECT_EQ(testing::read_text(path), "old");
  EXPECT_EQ(files_in(folder), 1);
  write_file_atomically(path, "new");
  EXPECT_EQ(testing::read_text(path), "new");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(AtomicFile, KeepsLinksAndPermissions) {
  const testing::TempDir folder;
  const fs::path target = folder.write("target", "old");
  fs::permissions(target, fs::perms::owner_all);
  fs::create_symlink(target, folder / "link");
  write_file_atomically(folder / "link", "new");
  EXPECT_EQ(testing::read_text(target), "new");
  EXPECT_EQ(fs::status(target).permissions(), fs::perms::owner_all);
}

TEST(AtomicFile, RefusesAFolderAndAMissingOne) {
  const testing::TempDir folder;
  EXPECT_THROW(write_file_atomically(folder.path(), "x"), InputError);
  EXPECT_THROW(write_file_atomically(folder / "missing/file", "x"), InputError);
}

}  // namespace
}  // namespace mxv
