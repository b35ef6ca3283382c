#pragma once

#include <cstdint>
#include <filesystem>

namespace mxv::toolchain {

inline constexpr const char* kBuildsFolder = "builds-1";

/// MXVERIFY_CACHE_DIR, or mxverify in the user's cache folder, or else a private one among the temporary files.
/// About once an hour, this trims it to 2 GiB of builds.
std::filesystem::path cache_dir();

/// Removes the builds that were used longest ago, until the rest fit in `most_bytes`. Python environments are no
/// builds.
void trim_cache(const std::filesystem::path& cache, std::uintmax_t most_bytes);

}  // namespace mxv::toolchain
