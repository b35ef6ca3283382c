#pragma once

#include <functional>

namespace mxv {

/// The cores that this thread may run on.
unsigned usable_cores();

/// Calls `work(0)` here, and `work(1)` to `work(count - 1)` beside it on threads of their own, or after it if no thread
/// can be had. When all have ended, it rethrows the first one's exception, if any threw.
void run_on_threads(unsigned count, const std::function<void(unsigned)>& work);

}  // namespace mxv
