#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace mxv::operations::trace {

/// "K = 3", or "K = 64..95, 128..159 and 70 more".
std::string name_ks(const std::set<std::int64_t>& ks);

/// The rule by which the index that was used follows from the one that was needed, as a sentence; empty if there is
/// none. `unit` is "element" or "block". The map holds the right indices too.
std::string name_index_pattern(const std::map<std::int64_t, std::int64_t>& used_for_needed, std::string_view unit);

/// A sentence if the wrong values come through other lanes than the right ones, and otherwise empty.
std::string name_lane_pattern(std::uint64_t wrong_lanes, std::uint64_t right_lanes);

}  // namespace mxv::operations::trace
