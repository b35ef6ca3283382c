#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "io/source.hpp"

// JSON from a file that we cannot trust. Every fault is an InputError.

namespace mxv::io {

/// Parses a JSON object, within limits on size and depth, and with no key twice.
nlohmann::json parse_json_object(const Source& text);

const nlohmann::json& member(const nlohmann::json& object, const std::string& key);
const std::string& string_member(const nlohmann::json& object, const std::string& key);
std::size_t size_member(const nlohmann::json& object, const std::string& key);
std::vector<std::size_t> sizes_member(const nlohmann::json& object, const std::string& key);

}  // namespace mxv::io
