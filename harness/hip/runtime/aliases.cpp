// A library that was linked against ROCm names libamdhip64 or libhiprtc as a dependency. Empty libraries of those names
// are loaded with this one, so that the dynamic linker looks no further and binds the calls here.

#include <dlfcn.h>

#include <filesystem>

namespace {

__attribute__((constructor)) void load_aliases() {
  Dl_info self;
  if (dladdr(reinterpret_cast<void*>(&load_aliases), &self) == 0) return;
  std::error_code error;
  const auto folder = std::filesystem::path(self.dli_fname).parent_path() / "hip_aliases";
  for (const auto& alias : std::filesystem::directory_iterator(folder, error)) {
    dlopen(alias.path().c_str(), RTLD_LAZY | RTLD_LOCAL);
  }
}

}  // namespace
