#pragma once

#include <filesystem>

#include "support/descriptor.hpp"

namespace mxv {

/// A new, private folder that goes away with this object, unless it has been renamed. One that a killed process
/// left goes away when the next is made beside it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace mxv
