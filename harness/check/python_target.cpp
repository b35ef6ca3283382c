#include "check/python_target.hpp"

#include "support/cannot_check.hpp"
#include "support/error.hpp"
#include "support/install_paths.hpp"
#include "support/shell.hpp"
#include "toolchain/stand_in.hpp"

namespace mxv::check {
namespace {

namespace fs = std::filesystem;
using namespace toolchain;

}  // namespace

void prepare_python_worker(Target& target) {
  if (target.device != DeviceKind::emulator || !fs::exists(private_lib_dir() / "libmxv_python.so")) {
    throw CannotCheck("a .py file runs only on the emulator, in a build that has it");
  }
  const fs::path& aiter = target.options.aiter;
  if (!aiter.empty() && !fs::exists(aiter / "aiter/__init__.py")) {
    throw InputError(aiter.string() + " is not a checkout of ROCm/aiter: it has no aiter/__init__.py");
  }
  std::optional<fs::path> python;
  try {
    python = find_python();
  } catch (const InputError& error) {
    throw CannotCheck(error.what());
  }
  if (!python)
    throw CannotCheck("a .py file needs Python with torch and Triton: ./run sets it up, or MXVERIFY_PYTHON names it");
  // The worker runs in another folder, so every path is absolute.
  target.program.command = {*python, "-u", "-m", "mxverify_runner"};
  target.program.environment = {
      prepended("PYTHONPATH", share_dir() / "python"),
      prepended("LD_LIBRARY_PATH", private_lib_dir()),
      "MXVERIFY_RUNNER_FUNCTION=" + target.function,
      "PYTHONHASHSEED=0",
      "MXVERIFY_RUNNER_FILE=" + fs::absolute(target.file).lexically_normal().string(),
      "MXVERIFY_AITER_DIR=" + (aiter.empty() ? "" : fs::absolute(aiter).string()),
      "MXVERIFY_CFLAGS=" + target.options.cflags,
  };
  std::ranges::copy(stand_in_variables(), std::back_inserter(target.program.environment));
  target.program.needs_scratch_folder = true;
  // A whole file is an entry to a task, and meets a likeness of that task's machine.
  if (target.function.empty()) target.program.environment.push_back(prepended("LD_PRELOAD", "libmxv_redirect.so"));
}

}  // namespace mxv::check
