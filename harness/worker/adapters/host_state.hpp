#pragma once

#include <optional>
#include <span>
#include <vector>

namespace mxv::worker {

/// All the places on the host in which a loaded library can keep something from one call to the next.
class HostState {
 public:
  /// Of the library that holds `function`. Absent if that has places that cannot be watched, such as the heap, files or
  /// threads.
  static std::optional<HostState> of(const void* function);

  /// Whether they hold what they did at first.
  bool is_unchanged() const;

 private:
  struct Segment {
    std::span<const char> now;
    std::vector<char> at_first;
  };

  std::vector<Segment> segments_;
};

}  // namespace mxv::worker
