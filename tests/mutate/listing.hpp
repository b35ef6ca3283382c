#pragma once

#include <string>
#include <vector>

#include "check/finding.hpp"

namespace mxv::mutate {

/// Each instruction is taken to be one word long, so a branch distance counts the instructions that it skips.
inline check::KernelListing listing_of(const std::vector<std::string>& lines) {
  check::KernelListing listing = {"kernel", {}};
  for (const std::string& line : lines)
    listing.instructions.push_back({4 * listing.instructions.size(), line, "", true});
  return listing;
}

}  // namespace mxv::mutate
