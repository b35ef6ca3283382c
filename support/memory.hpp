#pragma once

#include <string_view>

namespace mxv {

/// In bytes: the least of the machine's memory, the container's, and this process's limits.
double available_memory();

/// Throws InputError, saying that `what` needs about `bytes`, if there is not that much. A double cannot overflow.
void require_memory(double bytes, std::string_view what);

}  // namespace mxv
