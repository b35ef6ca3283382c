// Preloaded into a submission's process and its children. Entries name files by their paths on the leaderboard's
// machine, from Python, C++ and the shell alike. This leads those paths to MXVERIFY_RUNNER_ROOT, and requests for
// ROCm's libraries to the emulator.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr std::array<std::string_view, 2> kRunnerFolders{"/home/runner/aiter", "/opt/rocm"};
constexpr std::array<std::string_view, 2> kRocmLibraries{"libamdhip64.so", "libhiprtc.so"};

/// Allocates nothing, since it also runs between vfork and exec.
class Redirected {
 public:
  explicit Redirected(const char* path) : path_(path) {
    const std::string_view name = path != nullptr ? path : "";
    const auto holds_it = [&](std::string_view folder) {
      return name.starts_with(folder) && (name.size() == folder.size() || name[folder.size()] == '/');
    };
    const char* root = std::ranges::any_of(kRunnerFolders, holds_it) ? std::getenv("MXVERIFY_RUNNER_ROOT") : nullptr;
    if (root != nullptr && std::snprintf(buffer_.data(), buffer_.size(), "%s%s", root, path) < PATH_MAX) {
      path_ = buffer_.data();
    }
  }
  const char* path() const { return path_; }

 private:
  std::array<char, PATH_MAX> buffer_;
  const char* path_;
};

/// On Linux, each argument of these functions travels in an integer register, and unused ones do no harm.
using Word = void*;

}  // namespace

#define MXV_INTERPOSE(name, parameters, arguments)                                                    \
  extern "C" [[gnu::visibility("default")]] Word redirected_##name parameters asm(#name);             \
  Word redirected_##name parameters {                                                                 \
    static const auto next = reinterpret_cast<decltype(&redirected_##name)>(dlsym(RTLD_NEXT, #name)); \
    return next arguments; /* NOLINT(bugprone-macro-parentheses) */                                   \
  }
#define MXV_PATH_FIRST(name) MXV_INTERPOSE(name, (const char* path, Word b, Word c), (Redirected(path).path(), b, c))
#define MXV_PATH_SECOND(name)                                                     \
  MXV_INTERPOSE(name, (Word a, const char* path, Word c, Word d, Word e, Word f), \
                (a, Redirected(path).path(), c, d, e, f))

MXV_PATH_FIRST(access)
MXV_PATH_FIRST(chmod)
MXV_PATH_FIRST(execv)
MXV_PATH_FIRST(execve)
MXV_PATH_FIRST(fopen)
MXV_PATH_FIRST(fopen64)
MXV_PATH_FIRST(lstat)
MXV_PATH_FIRST(lstat64)
MXV_PATH_FIRST(mkdir)
MXV_PATH_FIRST(open)
MXV_PATH_FIRST(open64)
MXV_PATH_FIRST(opendir)
MXV_PATH_FIRST(rmdir)
MXV_PATH_FIRST(stat)
MXV_PATH_FIRST(stat64)
MXV_PATH_FIRST(unlink)
MXV_PATH_SECOND(__lxstat64)
MXV_PATH_SECOND(__xstat64)
MXV_PATH_SECOND(faccessat)
MXV_PATH_SECOND(fstatat)
MXV_PATH_SECOND(fstatat64)
MXV_PATH_SECOND(openat)
MXV_PATH_SECOND(openat64)
MXV_PATH_SECOND(posix_spawn)
MXV_PATH_SECOND(statx)
MXV_PATH_SECOND(unlinkat)
MXV_INTERPOSE(rename, (const char* from, const char* to), (Redirected(from).path(), Redirected(to).path()))

static const char* library_for(const char* path) {
  const std::string_view name = path != nullptr ? path : "";
  const std::string_view file = name.substr(name.rfind('/') + 1);
  const bool is_rocm = std::ranges::any_of(kRocmLibraries, [&](auto library) { return file.starts_with(library); });
  return is_rocm ? "libmxv_hip.so" : path;
}

MXV_INTERPOSE(dlopen, (const char* path, Word flags), (library_for(path), flags))
