#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "testing/testing.hpp"

namespace mxv::testing {

/// Runs clang on a HIP file with the compact headers, for gfx950.
ProgramResult compile_hip(const std::filesystem::path& source, const std::vector<std::string>& flags);

/// A HIP file, compiled into a library and loaded. Throws std::runtime_error with the compiler's or the loader's words.
class HipLibrary {
 public:
  explicit HipLibrary(const std::filesystem::path& source, std::vector<std::string> flags = {});

  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  TempDir folder_;
  void* handle_ = nullptr;
};

/// The emulator's findings since the last call, each as "SEVERITY KIND: MESSAGE".
std::vector<std::string> take_findings();

}  // namespace mxv::testing
