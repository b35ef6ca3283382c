#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "check/case.hpp"
#include "findings/json.hpp"

// For the few source files that write JSON. No other header includes this one.

namespace mxv::check {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// [m, n, k], with 0 for one that the operation lacks.
inline Json shape_of(const Sizes& sizes) { return {sizes["m"], sizes["n"], sizes["k"]}; }

inline Json sizes_of(const Sizes& sizes) {
  Json named = Json::object();
  for (const auto& [name, size] : sizes) named[name] = size;
  return named;
}

}  // namespace mxv::check
