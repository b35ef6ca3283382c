#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace mxv::testing {

std::filesystem::path source_dir();

/// The folder that the CMake setting MXV_SHARED_DIR names.
std::filesystem::path shared_dir();

#define MXV_SKIP_WITHOUT_SHARED_DIR()                               \
  if (!std::filesystem::is_directory(::mxv::testing::shared_dir())) \
  GTEST_SKIP() << "needs other projects' files: set MXV_SHARED_DIR (now " << ::mxv::testing::shared_dir() << ")"

/// A fresh folder that goes away with this object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

std::string read_text(const std::filesystem::path& file);

struct ProgramResult {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
};

/// Runs `arguments` with no shell, in `folder` if one is given.
ProgramResult run_program(const std::vector<std::string>& arguments, const std::filesystem::path& folder = {});

/// Runs the mxverify of this build. The test needs `DEPENDS mxverify`.
ProgramResult run_mxverify(std::vector<std::string> arguments, const std::filesystem::path& folder = {});

}  // namespace mxv::testing
