#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "check/check.hpp"

// Reads the values of `check`'s options. Each throws InputError, saying what it expected.

namespace mxv::cli {

using check::Names;
using check::Shard;
using check::Suite;

Suite parse_suite(std::string_view text);

/// "c, a, b_q", in either case.
Names parse_names(std::string_view text);

/// "2/8".
Shard parse_shard(std::string_view text);

/// "90", "90s", "10m" or "1.5h".
double parse_seconds(std::string_view text);

/// A count that may end in K, M or G, for powers of 1024.
std::uint64_t parse_bytes(std::string_view text);

/// Plain digits.
std::uint64_t parse_count(std::string_view text);

}  // namespace mxv::cli
