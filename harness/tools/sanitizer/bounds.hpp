#pragma once

#include "tools/sanitizer/sanitizer.hpp"

namespace mxv::sanitizer {

/// Reports accesses outside their allocation, and stores into read-only ones. It runs even with the sanitizers off.
void check_bounds(Log& log, const Wave& wave, const Op& op, const Access& access);

}  // namespace mxv::sanitizer
