#pragma once

#include <algorithm>
#include <vector>

namespace mxv {

/// Appends `value` unless `list` holds it. Reports keep things in the order in which they were first seen.
template <class T>
bool add_once(std::vector<T>& list, const T& value) {
  const bool is_new = std::ranges::find(list, value) == list.end();
  if (is_new) list.push_back(value);
  return is_new;
}

}  // namespace mxv
