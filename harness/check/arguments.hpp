#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "check/check.hpp"

// Reads the values of `check`'s options. Each throws InputError, saying what it expected.

namespace mxv::check {

Suite parse_suite(std::string_view text);

/// Names of classes, `default` and `all`.
std::vector<ValueClass> parse_values(const std::vector<std::string>& names);

/// "2/8".
Shard parse_shard(std::string_view text);

/// "90", "90s", "10m" or "1.5h".
double parse_seconds(std::string_view text);

/// A count that may end in K, M or G, for powers of 1024.
std::uint64_t parse_bytes(std::string_view text);

/// Plain digits.
std::uint64_t parse_count(std::string_view text);

}  // namespace mxv::check
