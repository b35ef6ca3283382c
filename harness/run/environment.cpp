#include "run/environment.hpp"

#include <fmt/core.h>

#include "findings/json.hpp"
#include "run/known_failures.hpp"
#include "support/error.hpp"
#include "support/install_paths.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"
#include "toolchain/cache_folder.hpp"
#include "toolchain/compiler.hpp"

namespace mxv::run {
namespace {

namespace fs = std::filesystem;

constexpr double kPythonSeconds = 60;

std::string prepended(const char* variable, const std::string& entries, char separator = ':') {
  const auto rest = environment_value(variable);
  return fmt::format("{}={}{}", variable, entries, rest ? separator + *rest : "");
}

std::optional<fs::path> active_python() {
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto prefix = environment_value(variable)) return find_program(fs::path(*prefix) / "bin/python");
  }
  return std::nullopt;
}

bool has_torch(const fs::path& python) {
  const char* probe = "import importlib.util as util; exit(not util.find_spec('torch'))";
  return run_process({{python, "-c", probe}}, kPythonSeconds).status.succeeded();
}

std::optional<fs::path> choose_python() {
  if (const auto chosen = environment_value("MXVERIFY_PYTHON")) {
    if (auto program = find_program(*chosen)) return program;
    throw InputError("MXVERIFY_PYTHON names no program: " + *chosen);
  }
  auto active = active_python();
  auto ours = find_program(toolchain::cache_dir() / "python/bin/python");
  if (active && (!ours || has_torch(*active))) return active;
  return ours ? ours : find_program("python3");
}

/// What the stand-in's tools need to know, in a run and outside one.
std::vector<std::string> toolchain_variables() {
  const toolchain::HipCompiler compiler = toolchain::find_hip_compiler();
  const fs::path clang = compiler.rocm.empty() ? fs::absolute(compiler.command.front())
                                               : fs::weakly_canonical(compiler.rocm / "llvm/bin") / "clang++";
  const auto installed = environment_value("MXVERIFY_INSTALLED_ROCM");
  return {"MXVERIFY_CLANG=" + clang.string(), "MXVERIFY_CACHE_DIR=" + fs::absolute(toolchain::cache_dir()).string(),
          "MXVERIFY_INSTALLED_ROCM=" + installed.value_or(environment_value("ROCM_PATH").value_or(""))};
}

std::string plugin_options(const Options& options) {
  nlohmann::json known = nlohmann::json::array();
  for (const KnownFailure& line : options.known_failures)
    known.push_back(nlohmann::json::array({names_program(line, options.command) ? "*" : line.target, line.kind}));
  return dumped({{"budget", options.test_budget}, {"strict", options.strict}, {"known_failures", known}});
}

}  // namespace

std::optional<fs::path> find_python() {
  static const std::optional<fs::path> python = choose_python();
  return python ? std::optional(fs::absolute(*python)) : std::nullopt;
}

fs::path stand_in_for_rocm() {
  const auto python = find_python();
  if (!python) throw std::runtime_error("mxverify's hipcc needs Python 3. Install it, or name it in MXVERIFY_PYTHON");
  ProcessOptions process{{*python, "-S", "-m", "mxverify_torch.rocm"}, toolchain_variables(), share_dir() / "python"};
  process.environment.emplace_back("PYTHONPATH=.");
  const ProcessResult result = run_process(process, kPythonSeconds);
  if (!result.status.succeeded()) throw std::runtime_error("the stand-in for ROCm was not made:\n" + result.output);
  return result.output.substr(0, result.output.rfind('\n'));
}

std::vector<std::string> environment_for(const Options& options, const fs::path& scratch, const fs::path& rocm) {
  const fs::path libraries = private_lib_dir();
  std::vector<std::string> entries{
      "MXVERIFY_REPORT_DIR=" + (scratch / "reports").string(),
      "MXVERIFY_SETTINGS=" + dumped(options.settings),
      prepended("LD_LIBRARY_PATH", fmt::format("{0}/hip_aliases:{0}", libraries.string())),
      prepended("LD_AUDIT", libraries / "libmxv_bind.so"),
  };
  const auto python = find_python();
  if (!python || rocm.empty()) return entries;

  const fs::path packages = share_dir() / "python";
  const std::string aiter = options.aiter.empty() ? "" : fs::absolute(options.aiter).lexically_normal();
  const std::vector<std::string> toolchain = toolchain_variables();
  entries.insert(entries.end(), toolchain.begin(), toolchain.end());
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
