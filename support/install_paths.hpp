#pragma once

#include <filesystem>

namespace mxv {

/// The folder that holds bin/, lib/mxverify/ and share/mxverify/: a build tree or an installation. It is found by
/// walking up from the binary that this code was linked into, so both may be moved.
const std::filesystem::path& install_root();

/// The emulator's HIP runtime and the built-in variants.
inline std::filesystem::path private_lib_dir() { return install_root() / "lib" / "mxverify"; }

/// Headers, templates and Python sources.
inline std::filesystem::path share_dir() { return install_root() / "share" / "mxverify"; }

}  // namespace mxv
