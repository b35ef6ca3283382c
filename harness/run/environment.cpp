#include "run/environment.hpp"

#include <fmt/core.h>

#include "findings/json.hpp"
#include "run/known_failures.hpp"
#include "support/install_paths.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"
#include "toolchain/stand_in.hpp"

namespace mxv::run {
namespace {

namespace fs = std::filesystem;

std::string plugin_options(const Options& options) {
  nlohmann::json known = nlohmann::json::array();
  for (const KnownFailure& line : options.known_failures)
    known.push_back(nlohmann::json::array({names_program(line, options.command) ? "*" : line.target, line.kind}));
  return dumped({{"budget", options.test_budget}, {"strict", options.strict}, {"known_failures", known}});
}

}  // namespace

std::vector<std::string> environment_for(const Options& options, const fs::path& scratch, const fs::path& rocm) {
  const fs::path libraries = private_lib_dir();
  std::vector<std::string> entries{
      "MXVERIFY_REPORT_DIR=" + (scratch / "reports").string(),
      "MXVERIFY_SETTINGS=" + dumped(options.settings),
      prepended("LD_LIBRARY_PATH", fmt::format("{0}/hip_aliases:{0}", libraries.string())),
      prepended("LD_AUDIT", libraries / "libmxv_bind.so"),
  };
  // torch's operators stand in for kernels.
  if (options.settings.threads != 0 && !environment_value("OMP_NUM_THREADS"))
    entries.push_back(fmt::format("OMP_NUM_THREADS={}", options.settings.threads));
  const auto python = toolchain::find_python();
  if (!python || rocm.empty()) return entries;

  const fs::path packages = share_dir() / "python";
  const std::string aiter = options.aiter.empty() ? "" : fs::absolute(options.aiter).lexically_normal();
  std::ranges::copy(toolchain::stand_in_variables(), std::back_inserter(entries));
  entries.insert(entries.end(),
                 {
                     "MXVERIFY_SCRATCH_DIR=" + scratch.string(),
                     "MXVERIFY_AITER_DIR=" + aiter,
                     "MXVERIFY_CFLAGS=" + options.cflags,
                     "MXVERIFY_PYTEST=" + plugin_options(options),
                     "ROCM_PATH=" + rocm.string(),
                     "HIP_PATH=" + rocm.string(),
                     "HIPCXX=" + (rocm / "bin/hip-clang++").string(),
                     prepended("CMAKE_PREFIX_PATH", rocm),
                     // For a Makefile that gives the host's compiler /opt/rocm.
                     prepended("CPLUS_INCLUDE_PATH", rocm / "include"),
                     prepended("LIBRARY_PATH", rocm / "lib"),
                     prepended("PATH", fmt::format("{}/bin:{}", rocm.string(), python->parent_path().string())),
                     prepended("PYTHONPATH", fmt::format("{0}/mxverify_torch/startup:{0}", packages.string())),
                     prepended("PYTEST_PLUGINS", "mxverify_torch.pytest_plugin", ','),
                 });
  return entries;
}

}  // namespace mxv::run
