#pragma once

#include <filesystem>

namespace mxv {

/// A new, private folder that goes away with this object, unless it has been renamed.
class ScratchFolder {
 public:
  static constexpr const char* kPrefix = "mxverify-scratch-";

  explicit ScratchFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace mxv
