#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "emulator/host_call.hpp"
#include "hip/runtime/clock.hpp"
#include "tools/usage/usage.hpp"

namespace mxv::hip {

/// Whatever uses memory: a launch, a copy, an operator that runs on the CPU in a kernel's place, or the host.
struct Actor {
  /// Such as "a copy".
  std::string what;
  /// Where the program asked for it. `line` comes first, if it has a file.
  emulator::HostCall call;
  SourceLocation line;

  void add_lines(std::string_view role, std::vector<SourceLocation>& to) const;
};

/// Remembers how each allocation has been used since the host last waited, and finds two uses that nothing orders.
class StreamRaces {
 public:
  struct Past {
    std::size_t stream = 0;
    uint64_t number = 0;
    std::shared_ptr<const Actor> actor;
    usage::Use use;
    /// It used a tensor that has been freed, and whose memory this allocation may be.
    bool inherited = false;
  };

  /// Work must be added after all that comes before it.
  std::vector<Finding> add(const Stamp& stamp, const Actor& actor, std::vector<usage::Use> uses);
  /// The uses of an allocation that do not lie in the past of `clock`.
  std::vector<Past> unordered(uint64_t allocation, const Clock& clock) const;
  static Finding describe(const Past& now, const Past& earlier, uint64_t offset);

  /// For when no work is pending.
  void forget_before(const Clock& clock);
  void forget(uint64_t allocation) { pasts_.erase(allocation); }

  // A caching allocator gives freed memory to the next tensor on the same stream, whatever other streams still do.
  void give_to_pool(const emulator::Allocation& allocation, std::size_t stream);
  void take_from_pool(const emulator::Allocation& allocation, std::size_t stream);

 private:
  std::unordered_map<uint64_t, std::deque<Past>> pasts_;
  /// By stream and size.
  std::multimap<std::pair<std::size_t, uint64_t>, std::deque<Past>> pool_;
};

}  // namespace mxv::hip
