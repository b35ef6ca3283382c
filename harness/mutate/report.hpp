#pragma once

#include <string>
#include <vector>

#include "mutate/campaign.hpp"

namespace mxv::mutate {

/// A table of the counts, then every mutant that was not killed.
std::string to_text(const Campaign& campaign);

/// Every mutant, under {"version": 1, "verdict", "targets": [...]}.
std::string to_json(const std::vector<Campaign>& campaigns);

Verdict verdict_of(const std::vector<Campaign>& campaigns);

}  // namespace mxv::mutate
