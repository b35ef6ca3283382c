#pragma once

#include <cstddef>
#include <functional>

namespace mxv {

/// `asked`, unless that is 0. Then it is what `set_default_threads` was given, or else one for each usable core.
unsigned thread_count(unsigned asked = 0);

/// It holds for the whole process, so only a command should call it.
void set_default_threads(unsigned count);

/// Calls `work(0)` here, and `work(1)` to `work(count - 1)` beside it on other threads, or after it if those are busy.
/// When all have ended, it rethrows the first one's exception, if any threw.
void run_on_threads(unsigned count, const std::function<void(unsigned)>& work);

/// Calls `work(first, count)` for parts of `items` items of `item_bytes` each, on up to `thread_count(threads)`
/// threads. It is for light work such as copying, and so leaves anything small to the calling thread.
void for_each_part(std::size_t items, std::size_t item_bytes,
                   const std::function<void(std::size_t first, std::size_t count)>& work, unsigned threads = 0);

}  // namespace mxv
