#pragma once

#include <string>

#include "check/options.hpp"

namespace mxv::cli {

/// What the emulator models, group by group, and on what evidence. Throws CannotCheck if there is no emulator.
std::string describe_modelled_instructions();

struct FileListing {
  std::string text;
  bool all_modelled = false;
};

/// Decodes a code object, a bundle, a library or HIP source without running it. Throws InputError and CannotCheck.
FileListing describe_instructions_of(const std::string& file, const check::TargetOptions& options);

}  // namespace mxv::cli
