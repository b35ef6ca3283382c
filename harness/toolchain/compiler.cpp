#include "toolchain/compiler.hpp"

#include <cstdlib>

#include "support/cannot_check.hpp"
#include "support/install_paths.hpp"
#include "support/process.hpp"
#include "support/read_file.hpp"
#include "support/shell.hpp"

namespace mxv::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestClang = 20;
constexpr int kNewestClang = 30;
constexpr int kOldestRocm = 7;

/// The number that follows `label` in `text`; 0 if there is none.
long number_after(const std::string& text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::strtol(text.c_str() + at + label.size(), nullptr, 10);
}

std::optional<HipCompiler> rocm_compiler() {
  const fs::path root = environment_value("ROCM_PATH").value_or("/opt/rocm");
  const std::string header = read_file(root / "include/hip/hip_version.h");
  if (number_after(header, "#define HIP_VERSION_MAJOR") < kOldestRocm) return std::nullopt;
  for (const char* name : {"bin/amdclang++", "llvm/bin/clang++", "lib/llvm/bin/clang++"}) {
    if (const auto program = find_program(root / name)) {
      return HipCompiler{{*program, "--rocm-path=" + root.string(), "-isystem", root / "include", "-no-hip-rt"}, root};
    }
  }
  return std::nullopt;
}

std::optional<fs::path> installed_clang() {
  // The one that the emulator was built beside comes first, since its disassembler knows all that it emits.
  if (auto program = find_program(MXV_BUILD_CLANG)) return program;
  for (int version = kNewestClang; version >= kOldestClang; --version) {
    if (auto program = find_program("clang++-" + std::to_string(version))) return program;
  }
  auto program = find_program("clang++");
  if (program && number_after(run_process({{*program, "--version"}}, 60).output, "clang version") >= kOldestClang) {
    return program;
  }
  return std::nullopt;
}

fs::path find_clang() {
  if (const auto chosen = environment_value("MXVERIFY_CLANG")) {
    if (const auto program = find_program(*chosen)) return *program;
    throw CannotCheck("MXVERIFY_CLANG names no program: " + *chosen);
  }
  if (const auto clang = installed_clang()) return *clang;
  throw CannotCheck(std::string("no HIP compiler was found. ") + kHowToGetClang);
}

HipCompiler choose_compiler() {
  if (auto rocm = environment_value("MXVERIFY_CLANG") ? std::nullopt : rocm_compiler()) return *rocm;
  // Flags such as -lamdhip64 find empty libraries of those names.
  return {{find_clang(), "--config=" + (share_dir() / "hip.cfg").string(), "-fuse-ld=lld",
           "-L" + (private_lib_dir() / "hip_aliases").string()}};
}

}  // namespace

HipCompiler find_hip_compiler() {
  HipCompiler compiler = choose_compiler();
  // Without the -mllvm option, a load that is moved out of its loop takes the line of its new neighbour.
  for (const char* flag : {"--offload-arch=gfx950", "-std=gnu++20", "-O3", "-gline-tables-only",
                           "-mllvm=-use-unknown-locations=Enable", "-fPIC", "-shared"}) {
    compiler.command.emplace_back(flag);
  }
  return compiler;
}

std::optional<std::string> lack_in_compact_headers(const std::string& errors) {
  constexpr std::pair<std::string_view, std::string_view> kSigns[] = {
      {"undeclared identifier '", "hip"}, {"unknown type name '", "hip"}, {"error: '", "hip/"}, {"symbol: ", "__oc"}};
  for (const auto& [lead, prefix] : kSigns) {
    const std::size_t at = errors.find(std::string(lead) + std::string(prefix));
    if (at == std::string::npos) continue;
    const std::size_t start = at + lead.size();
    return "mxverify's compact HIP headers have no " +
           errors.substr(start, errors.find_first_of("'\n", start) - start) +
           ". If HIP has, install ROCm 7 and set ROCM_PATH, or build a .so and check that";
  }
  return std::nullopt;
}

}  // namespace mxv::toolchain
