#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace mxv {

/// The lines of a small text file, however an editor or a spreadsheet saved it: with a byte-order mark, as UTF-16, or
/// with any line ends. Throws InputError.
std::vector<std::string> read_lines(const std::filesystem::path& file);

std::string trimmed(std::string_view text);

}  // namespace mxv
