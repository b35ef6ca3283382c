#include "support/install_paths.hpp"

#include <dlfcn.h>
#include <link.h>

#include <stdexcept>

namespace mxv {
namespace {

namespace fs = std::filesystem;

fs::path this_binary() {
  Dl_info info{};
  void* module = nullptr;
  dladdr1(reinterpret_cast<const void*>(&this_binary), &info, &module, RTLD_DL_LINKMAP);
  const char* library = module != nullptr ? static_cast<link_map*>(module)->l_name : "";
  return fs::canonical(*library != '\0' ? library : "/proc/self/exe");
}

fs::path find_root() {
  const fs::path binary = this_binary();
  for (fs::path folder = binary.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::is_directory(folder / "share" / "mxverify")) return folder;
  }
  throw std::runtime_error("the installation is incomplete: no share/mxverify lies above " + binary.string());
}

}  // namespace

const fs::path& install_root() {
  static const fs::path root = find_root();
  return root;
}

}  // namespace mxv
