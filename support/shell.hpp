#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mxv {

/// Splits `text` into words as a shell would, with quotes and backslashes but no expansion. Throws InputError.
std::vector<std::string> split_words(std::string_view text);

/// `word` in a form that a shell reads back as it is.
std::string shell_quote(std::string_view word);

/// The program that `name` means: itself if it holds a slash, and otherwise the first on PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// The value of an environment variable that is set and not empty.
std::optional<std::string> environment_value(const char* name);

/// NAME=VALUE for a variable that holds a list, with `entries` put before what it holds now.
std::string prepended(const char* name, const std::string& entries, char separator = ':');

}  // namespace mxv
