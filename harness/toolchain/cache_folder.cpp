#include "toolchain/cache_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <vector>

#include "support/cannot_check.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"

namespace mxv::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kMostBytes = std::uintmax_t{2} << 30;
/// Another run may be about to load anything younger.
constexpr std::time_t kSecondsKept = 600;

struct Build {
  fs::path path;
  std::time_t last_use = 0;
  std::uintmax_t bytes = 0;

  void count(const fs::path& file) {
    struct stat status{};
    if (lstat(file.c_str(), &status) != 0) return;
    // Listing a folder counts as an access of it.
    last_use = std::max({last_use, status.st_mtime, S_ISDIR(status.st_mode) ? 0 : status.st_atime});
    bytes += status.st_size;
  }
};

std::vector<Build> builds_in(const fs::path& cache) {
  std::error_code ignored;
  std::vector<fs::path> folders{cache / kBuildsFolder, cache / "objects"};
  for (const auto& entry : fs::directory_iterator(cache / "triton", ignored)) folders.push_back(entry.path());
  std::vector<Build> builds;
  for (const fs::path& folder : folders) {
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
      Build& build = builds.emplace_back(Build{entry.path()});
      build.count(entry.path());
      // Another run may remove these meanwhile.
      for (fs::recursive_directory_iterator inner(entry.path(), ignored); inner != end(inner); inner.increment(ignored))
        build.count(inner->path());
    }
  }
  return builds;
}

bool make_writable_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  return fs::is_directory(folder, ignored) && access(folder.c_str(), W_OK) == 0;
}

fs::path choose_folder() {
  if (const auto chosen = environment_value("MXVERIFY_CACHE_DIR")) return fs::absolute(*chosen);
  const auto home = environment_value("HOME");
  const auto usual = environment_value("XDG_CACHE_HOME").value_or(home ? *home + "/.cache" : "");
  if (!usual.empty() && make_writable_folder(fs::path(usual) / "mxverify")) return fs::absolute(usual) / "mxverify";

  // Libraries are loaded from here, so it must not be one that another user made.
  fs::path fallback = fs::temp_directory_path() / ("mxverify-" + std::to_string(getuid()));
  mkdir(fallback.c_str(), 0700);
  struct stat status{};
  if (lstat(fallback.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != getuid()) {
    throw CannotCheck("there is no folder to build in: set MXVERIFY_CACHE_DIR to one");
  }
  return fallback;
}

}  // namespace

fs::path cache_dir() {
  fs::path cache = choose_folder();
  const fs::path stamp = cache / "trimmed";
  std::error_code missing;
  const auto trimmed = fs::last_write_time(stamp, missing);
  if (!missing && fs::file_time_type::clock::now() - trimmed < std::chrono::hours(1)) return cache;
  if (std::ofstream(stamp)) trim_cache(cache, kMostBytes);
  return cache;
}

void trim_cache(const fs::path& cache, std::uintmax_t most_bytes) {
  std::vector<Build> builds = builds_in(cache);
  std::ranges::sort(builds, std::greater(), &Build::last_use);
  std::uintmax_t bytes = 0;
  std::error_code ignored;
  for (const Build& build : builds) {
    bytes += build.bytes;
    if (bytes > most_bytes && std::time(nullptr) - build.last_use > kSecondsKept) fs::remove_all(build.path, ignored);
  }
}

}  // namespace mxv::toolchain
