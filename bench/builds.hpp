#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/install_paths.hpp"
#include "support/shell.hpp"
#include "testing/testing.hpp"

namespace mxv::bench {

/// A build folder or an installation, and what the names of its benchmarks end with.
struct Build {
  std::filesystem::path folder;
  std::string suffix;
};

inline constexpr const char* kOtherSuffix = "_other";

/// This build, and then the one that MXVERIFY_BENCH_OTHER names.
inline std::vector<Build> builds() {
  std::vector<Build> all{{private_lib_dir().parent_path().parent_path(), ""}};
  if (const auto other = environment_value("MXVERIFY_BENCH_OTHER"))
    all.push_back({std::filesystem::absolute(*other), kOtherSuffix});
  return all;
}

/// The interpreter that has torch and Triton.
inline const std::string& python() {
  static const std::string kPath = [] {
    const std::string line = testing::run_program({testing::source_dir() / "scripts/python-env.sh"}).out;
    return line.substr(0, line.find('\n'));
  }();
  return kPath;
}

}  // namespace mxv::bench
