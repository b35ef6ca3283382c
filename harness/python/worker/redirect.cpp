// Preloaded into a submission's process and its children. Entries name files by their paths on the leaderboard's
// machine, from Python, C++ and the shell alike. This leads those paths, and new names in /tmp, to
// MXVERIFY_RUNNER_ROOT.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <string_view>

namespace {

constexpr std::array<std::string_view, 2> kRunnerFolders{"/home/runner/aiter", "/opt/rocm"};
constexpr std::string_view kTemporaryFolder = "/tmp/";

/// Goes straight to the kernel, since access() is one of the functions below.
bool exists(const char* path) {
  const int saved = errno;
  const bool found = syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
  errno = saved;
  return found;
}

/// Allocates nothing, since it also runs between vfork and exec.
class Redirected {
 public:
  explicit Redirected(const char* path) : path_(path) {
    const char* root = std::getenv("MXVERIFY_RUNNER_ROOT");
    if (path == nullptr || root == nullptr) return;
    if ((is_runners(path) || is_new_temporary(path)) && join(root, path)) path_ = buffer_.data();
  }
  const char* path() const { return path_; }

 private:
  static bool is_runners(std::string_view path) {
    return std::ranges::any_of(kRunnerFolders, [&](std::string_view folder) {
      return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
    });
  }

  /// Entries reuse a build that they find in /tmp, so one that outlived a check would be judged in place of an edit.
  /// What the real /tmp already holds stays in sight: the scratch folder is there, and the user's files may be.
  bool is_new_temporary(std::string_view path) {
    if (!path.starts_with(kTemporaryFolder)) return false;
    const std::string_view entry = path.substr(0, path.find('/', kTemporaryFolder.size()));
    return join("", entry) && !exists(buffer_.data());
  }

  bool join(std::string_view root, std::string_view path) {
    if (root.size() + path.size() >= buffer_.size()) return false;
    *std::ranges::copy(path, std::ranges::copy(root, buffer_.begin()).out).out = '\0';
    return true;
  }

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
#define MXV_TWO_PATHS_AT(name)                                                    \
  MXV_INTERPOSE(name, (Word a, const char* from, Word c, const char* to, Word e), \
                (a, Redirected(from).path(), c, Redirected(to).path(), e))

MXV_PATH_FIRST(access)
MXV_PATH_FIRST(chdir)
MXV_PATH_FIRST(chmod)
MXV_PATH_FIRST(creat)
MXV_PATH_FIRST(creat64)
MXV_PATH_FIRST(dlopen)
MXV_PATH_FIRST(eaccess)
MXV_PATH_FIRST(execv)
MXV_PATH_FIRST(execve)
MXV_PATH_FIRST(execvp)
MXV_PATH_FIRST(fopen)
MXV_PATH_FIRST(fopen64)
MXV_PATH_FIRST(lstat)
MXV_PATH_FIRST(lstat64)
MXV_PATH_FIRST(mkdir)
MXV_PATH_FIRST(open)
MXV_PATH_FIRST(open64)
MXV_PATH_FIRST(opendir)
MXV_PATH_FIRST(readlink)
MXV_PATH_FIRST(realpath)
MXV_PATH_FIRST(remove)
MXV_PATH_FIRST(rmdir)
MXV_PATH_FIRST(stat)
MXV_PATH_FIRST(stat64)
MXV_PATH_FIRST(unlink)
MXV_PATH_SECOND(__lxstat64)
MXV_PATH_SECOND(__xstat64)
MXV_PATH_SECOND(faccessat)
MXV_PATH_SECOND(fchmodat)
MXV_PATH_SECOND(fstatat)
MXV_PATH_SECOND(fstatat64)
MXV_PATH_SECOND(mkdirat)
MXV_PATH_SECOND(openat)
MXV_PATH_SECOND(openat64)
MXV_PATH_SECOND(posix_spawn)
MXV_PATH_SECOND(posix_spawnp)
MXV_PATH_SECOND(statx)
MXV_PATH_SECOND(symlink)
MXV_PATH_SECOND(unlinkat)
MXV_PATH_SECOND(utimensat)
MXV_INTERPOSE(rename, (const char* from, const char* to), (Redirected(from).path(), Redirected(to).path()))
MXV_TWO_PATHS_AT(renameat)
MXV_TWO_PATHS_AT(renameat2)
