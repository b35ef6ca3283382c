#pragma once

#include <algorithm>
#include <array>

#include "emulator/place.hpp"

namespace mxv::sanitizer {

using namespace emulator;

constexpr unsigned kMostWaves = 16;

/// Memory operations complete in the order of issue within the first two queues. Only lgkmcnt(0) proves anything of
/// the third: scalar loads, and flat accesses to LDS.
enum class Queue : uint32_t { vector_memory, lds, unordered };

/// One memory operation of a wave. The default one is always complete.
struct Ticket {
  Queue queue = Queue::vector_memory;
  uint32_t number = 0;
};

/// What a wave's s_waitcnt instructions have proved complete.
class Counters {
 public:
  void note(const Op& op) {
    if (op.unit >= Unit::scalar_memory) {
      issue(op.unit);
    } else if (op.has(waits)) {
      leave_at_most(Queue::vector_memory, op.immediate[0]);
      leave_at_most(Queue::lds, op.immediate[1]);
      if (op.immediate[1] == 0) leave_at_most(Queue::unordered, 0);
    }
  }

  Ticket latest(Queue queue) const { return {queue, issued_[index(queue)]}; }
  bool complete(Ticket ticket) const { return ticket.number <= done_[index(ticket.queue)]; }
  uint32_t done(Queue queue) const { return done_[index(queue)]; }
  bool idle(Queue queue) const { return complete(latest(queue)); }

  static Queue queue_of(Unit unit) {
    return unit == Unit::lds ? Queue::lds : (unit == Unit::scalar_memory ? Queue::unordered : Queue::vector_memory);
  }

  /// The weakest wait that would prove `ticket` complete now.
  std::string wait_for(Ticket ticket) const {
    const uint32_t newer = ticket.queue == Queue::unordered ? 0 : issued_[index(ticket.queue)] - ticket.number;
    return (ticket.queue == Queue::vector_memory ? "s_waitcnt vmcnt(" : "s_waitcnt lgkmcnt(") + std::to_string(newer) +
           ")";
  }

 private:
  static std::size_t index(Queue queue) { return static_cast<std::size_t>(queue); }

  // A full counter holds the wave back until the oldest operation is done.
  void issue(Unit unit) {
    const Queue queue = queue_of(unit);
    ++issued_[index(queue)];
    if (unit == Unit::flat_memory) ++issued_[index(Queue::unordered)];
    if (queue != Queue::unordered) leave_at_most(queue, queue == Queue::lds ? 15 : 63);
  }

  void leave_at_most(Queue queue, uint32_t count) {
    const uint32_t issued = issued_[index(queue)];
    done_[index(queue)] = std::max(done_[index(queue)], issued - std::min(issued, count));
  }

  std::array<uint32_t, 3> issued_{};
  std::array<uint32_t, 3> done_{};
};

}  // namespace mxv::sanitizer
