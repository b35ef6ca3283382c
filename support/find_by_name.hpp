#pragma once

#include <string>
#include <string_view>

#include "support/error.hpp"

namespace mxv {

/// The row of `table` that `name_of` calls `name`. Throws InputError, listing every name, if there is none.
template <class Table, class NameOf>
const auto& find_by_name(const Table& table, std::string_view name, std::string_view kind, NameOf name_of) {
  for (const auto& row : table) {
    if (name_of(row) == name) return row;
  }
  std::string known;
  for (const auto& row : table) known.append(known.empty() ? "" : ", ").append(name_of(row));
  throw InputError("unknown " + std::string(kind) + " '" + std::string(name) + "'; choose one of: " + known);
}

}  // namespace mxv
