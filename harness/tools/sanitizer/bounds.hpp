#pragma once

#include "tools/sanitizer/sanitizer.hpp"

namespace mxv::sanitizer {

/// Reports accesses outside their allocation, and stores into read-only ones. It runs even with the sanitizers off.
void check_bounds(Log& log, const Wave& wave, const Op& op, const Access& access);

/// A module's variables lie side by side in one allocation. This reports an access that leaves the one it started from.
void check_variable(Context& context, const Wave& wave, const Op& op, const Access& access);

/// For atomics and transposing reads. The hardware lets other accesses lie anywhere.
void check_alignment(Log& log, const Wave& wave, const Op& op, const Access& access);

}  // namespace mxv::sanitizer
