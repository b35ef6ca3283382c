#include "hip/hip_program.hpp"

#include <dlfcn.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "hip/extension.h"
#include "support/install_paths.hpp"

namespace mxv::testing {

ProgramResult compile_hip(const std::filesystem::path& source, const std::vector<std::string>& flags) {
  std::vector<std::string> command = {MXV_CLANG, "--config=" + (share_dir() / "hip.cfg").string(),
                                      "--offload-arch=gfx950", "-O3"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.insert(command.end(), {"-x", "hip", source});
  return run_program(command);
}

HipLibrary::HipLibrary(const std::filesystem::path& source, std::vector<std::string> flags) {
  const auto library = folder_ / "library.so";
  flags.insert(flags.end(), {"-fPIC", "-shared", "-fuse-ld=lld", "-o", library});
  const ProgramResult result = compile_hip(source, flags);
  if (result.status != 0) throw std::runtime_error(result.err);
  handle_ = dlopen(library.c_str(), RTLD_NOW);
  if (handle_ == nullptr) throw std::runtime_error(dlerror());
}

void* HipLibrary::address_of(const char* name) const {
  if (void* address = dlsym(handle_, name)) return address;
  throw std::runtime_error(dlerror());
}

std::vector<std::string> take_findings() {
  std::vector<std::string> lines;
  const auto report = nlohmann::json::parse(mxv_emu_take_report());
  for (const auto& finding : report.at("findings")) {
    const auto text = [&](const char* key) { return finding.at(key).get<std::string>(); };
    lines.push_back(text("severity") + " " + text("kind") + ": " + text("message"));
  }
  return lines;
}

}  // namespace mxv::testing
