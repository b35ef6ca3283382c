// `mxverify run` names this in LD_AUDIT, so the dynamic linker asks it about each place where it looks for a library.
// For ROCm's runtime it turns down full paths and RPATHs. That leaves LD_LIBRARY_PATH, which leads to the emulator.

#include <link.h>

#include <cstring>

#pragma GCC visibility push(default)
extern "C" {

unsigned la_version(unsigned version) { return version; }

char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
  const char* slash = std::strrchr(name, '/');
  const char* file = slash != nullptr ? slash + 1 : name;
  const bool is_rocm = std::strstr(file, "libamdhip64.so") == file || std::strstr(file, "libhiprtc.so") == file;
  // A torch for ROCm brings a runtime of its own, and cannot be loaded without all of it. It never launches with it.
  const bool is_kept = std::strstr(name, "/hip_aliases/") != nullptr || std::strstr(name, "/torch/lib/") != nullptr;
  if (!is_rocm || is_kept) return const_cast<char*>(name);
  return flag == LA_SER_ORIG ? const_cast<char*>(file) : nullptr;
}
}
#pragma GCC visibility pop
