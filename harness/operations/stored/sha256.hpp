#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

namespace mxv::operations {

/// In lower-case hexadecimal.
std::string sha256(std::span<const std::byte> bytes);

/// Throws InputError if the file cannot be read.
std::string sha256_of(const std::filesystem::path& file);

}  // namespace mxv::operations
