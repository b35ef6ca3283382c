#include "toolchain/stand_in.hpp"

#include "support/error.hpp"
#include "support/install_paths.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"
#include "toolchain/cache_folder.hpp"
#include "toolchain/compiler.hpp"

namespace mxv::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr double kPythonSeconds = 60;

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
  auto ours = find_program(cache_dir() / "python/bin/python");
  if (active && (!ours || has_torch(*active))) return active;
  return ours ? ours : find_program("python3");
}

}  // namespace

std::vector<std::string> stand_in_variables() {
  const HipCompiler compiler = find_hip_compiler();
  // The stand-in hides /opt/rocm, so ROCm's clang must go by its real path.
  const fs::path clang = compiler.rocm.empty() ? fs::absolute(compiler.command.front())
                                               : fs::weakly_canonical(compiler.rocm / "llvm/bin") / "clang++";
  const auto installed = environment_value("MXVERIFY_INSTALLED_ROCM");
  return {"MXVERIFY_CLANG=" + clang.string(), "MXVERIFY_CACHE_DIR=" + fs::absolute(cache_dir()).string(),
          "MXVERIFY_INSTALLED_ROCM=" + installed.value_or(environment_value("ROCM_PATH").value_or(""))};
}

std::optional<fs::path> find_python() {
  static const std::optional<fs::path> python = choose_python();
  return python ? std::optional(fs::absolute(*python)) : std::nullopt;
}

fs::path stand_in_for_rocm() {
  const auto python = find_python();
  if (!python) throw std::runtime_error("mxverify's hipcc needs Python 3. Install it, or name it in MXVERIFY_PYTHON");
  ProcessOptions process{{*python, "-S", "-m", "mxverify_torch.rocm"}, stand_in_variables(), share_dir() / "python"};
  process.environment.emplace_back("PYTHONPATH=.");
  const ProcessResult result = run_process(process, kPythonSeconds);
  if (!result.status.succeeded()) throw std::runtime_error("the stand-in for ROCm was not made:\n" + result.output);
  return result.output.substr(0, result.output.rfind('\n'));
}

}  // namespace mxv::toolchain
