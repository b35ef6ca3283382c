#include "cli/health.hpp"

#include <fmt/core.h>

#include <functional>

#include "check/check.hpp"
#include "check/python_target.hpp"
#include "diagnose/wording.hpp"
#include "support/cannot_check.hpp"
#include "support/install_paths.hpp"
#include "toolchain/cache_folder.hpp"
#include "toolchain/compiler.hpp"
#include "toolchain/cuda_compiler.hpp"

namespace mxv::cli {

using namespace check;
using namespace toolchain;

namespace {

Requirement attempt(std::string name, const std::function<std::string()>& find) {
  try {
    return {name, true, find()};
  } catch (const std::exception& error) {
    return {std::move(name), false, error.what()};
  }
}

std::string describe_hip_compiler() {
  const HipCompiler compiler = find_hip_compiler();
  const std::string version = run_process({{compiler.command[0], "--version"}}, 60).output;
  return fmt::format("{} ({}), with {}", compiler.command[0], version.substr(0, version.find('\n')),
                     compiler.rocm.empty() ? "mxverify's compact headers" : "the headers of " + compiler.rocm.string());
}

std::string check_starter_kernel(DeviceKind device) {
  const TargetReport report =
      check_target(share_dir() / "templates" / "kernel.hip", {.device = device}, {.shapes = {{17, 32, 192}}});
  if (report.verdict == Verdict::pass)
    return fmt::format("a small HIP kernel built, and passed on --device {}", name_of(device));
  throw CannotCheck(report.failures.empty() ? diagnose::joined(report.unchecked_reasons, "; ")
                                            : report.failures[0].finding.message);
}

std::string list_variants(DeviceKind device) {
  const std::vector<std::string> names = built_in_variants(device);
  if (names.empty()) throw CannotCheck("none was built, for want of a compiler at the time");
  return diagnose::joined(names, ", ");
}

std::string find_python() {
  Target target;
  target.file = "submission.py";
  prepare_python_worker(target);
  const std::string& python = target.program.command.at(0);
  const char* probe = "from importlib.util import find_spec; assert find_spec('torch') and find_spec('triton')";
  if (!run_process({{python, "-c", probe}}, 60).status.succeeded()) {
    throw CannotCheck(python + " lacks torch or Triton: ./run sets them up, or MXVERIFY_PYTHON names another");
  }
  return python + ", with torch and Triton";
}

}  // namespace

Health examine_installation() {
  const auto device = [](const char* name, DeviceKind kind) {
    return attempt(name, [kind] { return require_device(kind); });
  };
  const Requirement emulator = device("emulator", DeviceKind::emulator);
  const Requirement rocm = device("ROCm GPU", DeviceKind::hip);
  const Requirement cuda = device("CUDA GPU", DeviceKind::cuda);
  const Requirement nvcc = attempt("CUDA compiler", [] { return cuda_compiler().at(0); });
  const Requirement trial = attempt("trial run", [&] {
    return check_starter_kernel(rocm.found && !emulator.found ? DeviceKind::hip : DeviceKind::emulator);
  });
  return {
      {attempt("installation", [] { return install_root().string(); }),
       attempt("build cache", [] { return cache_dir().string(); }), emulator,
       attempt("HIP compiler", describe_hip_compiler), trial,
       attempt("gfx950 variants", [] { return list_variants(DeviceKind::emulator); }), attempt("Python", find_python),
       rocm, cuda, nvcc, attempt("CUDA variants", [] { return list_variants(DeviceKind::cuda); })},
      trial.found || (cuda.found && nvcc.found)};
}

}  // namespace mxv::cli
