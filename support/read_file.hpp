#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace mxv {

/// The whole of a small file. Empty if it cannot be read.
inline std::string read_file(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(text).str();
}

}  // namespace mxv
