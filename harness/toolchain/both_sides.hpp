#pragma once

#include "support/process.hpp"

namespace mxv::toolchain {

/// Does what `clang` would do with `-o library`, in two thirds of the time. It must name one HIP source. The library
/// must lie in a scratch folder, since it is changed in place and other files are left beside it.
ProcessResult compile_both_sides_at_once(const ProcessOptions& clang, const std::filesystem::path& library,
                                         double timeout_seconds);

}  // namespace mxv::toolchain
