#include "support/scratch_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

namespace mxv {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "mxverify-scratch-";
constexpr std::string_view kRandomPart = "XXXXXX";

Descriptor open_folder(const fs::path& folder) {
  return Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

/// A process holds the lock of each folder that it uses, and loses it however it dies.
void remove_abandoned(const fs::path& parent) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent, ignored)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kPrefix) || name.size() != kPrefix.size() + kRandomPart.size()) continue;
    const Descriptor folder = open_folder(entry.path());
    struct stat status{};
    if (fstat(folder.number(), &status) == 0 && status.st_uid == geteuid() &&
        flock(folder.number(), LOCK_EX | LOCK_NB) == 0)
      fs::remove_all(entry.path(), ignored);
  }
}

}  // namespace

ScratchFolder::ScratchFolder(const fs::path& parent) {
  remove_abandoned(parent);
  // Until it is locked, another process may take the new folder for an abandoned one.
  do {
    std::string name = fs::absolute(parent / kPrefix).string().append(kRandomPart);
    if (mkdtemp(name.data()) == nullptr) throw_errno("cannot make a folder in " + parent.string());
    path_ = name;
    lock_ = open_folder(path_);
    flock(lock_.number(), LOCK_EX);
  } while (!fs::exists(path_));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace mxv
