#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace mxv::hip {

/// For each stream, the latest of its work that is known to lie in the past. All work is numbered from one counter.
class Clock {
 public:
  uint64_t operator[](std::size_t stream) const { return stream < latest_.size() ? latest_[stream] : 0; }

  void reach(std::size_t stream, uint64_t number) {
    latest_.resize(std::max(latest_.size(), stream + 1));
    latest_[stream] = std::max(latest_[stream], number);
  }
  void join(const Clock& other) {
    for (std::size_t stream = other.latest_.size(); stream-- > 0;) reach(stream, other[stream]);
  }

 private:
  std::vector<uint64_t> latest_;
};

/// The host's own accesses count as a stream's.
constexpr std::size_t kHostStream = 0;

/// A piece of work's stream, and all that comes before it, itself included.
struct Stamp {
  std::size_t stream = kHostStream;
  Clock clock;
};

}  // namespace mxv::hip
