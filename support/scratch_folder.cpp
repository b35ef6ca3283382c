#include "support/scratch_folder.hpp"

#include <cstdlib>

#include "support/descriptor.hpp"

namespace mxv {

ScratchFolder::ScratchFolder(const std::filesystem::path& parent) {
  std::string name = std::filesystem::absolute(parent / kPrefix).string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno("cannot make a folder in " + parent.string());
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace mxv
