#pragma once

#include <string>
#include <vector>

#include "findings/activity.hpp"

namespace mxv::mutate {

/// Each instruction is taken to be one word long, so a branch distance counts the instructions that it skips.
inline KernelListing listing_of(const std::vector<std::string>& lines) {
  KernelListing listing = {"kernel", {}};
  for (const std::string& line : lines)
    listing.instructions.push_back({4 * listing.instructions.size(), line, "", true});
  return listing;
}

}  // namespace mxv::mutate
