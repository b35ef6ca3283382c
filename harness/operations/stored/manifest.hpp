#pragma once

#include <string>
#include <vector>

#include "io/source.hpp"
#include "operations/stored/store.hpp"

namespace mxv::operations {

inline constexpr std::string_view kManifestName = "manifest.json";

/// Rises whenever the format changes, or the bytes that a recipe gives. A manifest is written in the least version that
/// can hold it, so that earlier releases read it too.
inline constexpr std::size_t kFixtureVersion = 2;

std::string encode_manifest(const std::vector<StoredCase>& cases);

/// The cases' files are bare names. Throws InputError for any fault.
std::vector<StoredCase> parse_manifest(const io::Source& text);

}  // namespace mxv::operations
