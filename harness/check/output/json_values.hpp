#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "check/case.hpp"

// For the few source files that write JSON. No other header includes this one.

namespace mxv::check {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json sizes_of(Shape shape) { return {shape.m, shape.n, shape.k}; }

/// Names and messages need not be UTF-8, but JSON must.
inline std::string text_of(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace mxv::check
