#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "emulator/addresses.hpp"
#include "emulator/memory.hpp"
#include "emulator/stretch.hpp"
#include "emulator/wave.hpp"
#include "emulator/writes.hpp"

namespace mxv::emulator {

enum class Space : uint8_t { global, lds, scratch };

/// The bytes of one memory instruction on their way between memory and registers: each lane's in turn.
struct alignas(64) Staging : std::array<std::byte, kWaveSize * 16> {};

/// The distance between two lanes' bytes in a Staging.
constexpr unsigned lane_stride(const Op& op) { return op.size < 4 ? 4 : op.size; }

/// Part or all of a memory instruction: the lanes that go to one allocation, or to LDS, or to scratch.
struct Access {
  Space space = Space::global;
  Action action = Action::load;
  /// These lanes lie, at least in part, out of bounds. Their stores are dropped.
  bool stray = false;
  LaneMask lanes = 0;
  /// Bytes of each lane, and where they start among that lane's staged bytes.
  unsigned size = 0;
  unsigned skip = 0;
  /// Global memory only. For a stray access it is the nearest allocation, or null.
  const Allocation* allocation = nullptr;
  /// From the start of the allocation, of LDS or of `Wave::scratch`; a stray scratch offset is the lane's own.
  Addresses offsets;
  /// Unless the access is stray: the memory, still unchanged.
  const std::byte* memory = nullptr;
  /// Stores: what is about to be written.
  const Staging* staged = nullptr;

  bool writes_global_memory() const { return space == Space::global && action != Action::load; }
};

/// How much an observer is told. Each level includes those before it.
enum class Interest : uint8_t {
  stores,        ///< Stray accesses, global stores, atomics, and all events that are not about memory.
  accesses,      ///< Every access.
  instructions,  ///< `skips`, `before` and `after_memory` too.
};

/// Watches one workgroup at a time, and changes nothing. Events describe whole waves.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual Interest interest() const = 0;

  virtual void workgroup_started(const Workgroup& /*workgroup*/) {}
  /// True if it has taken note of the whole stretch, which is about to run. `before` may still be called for each part.
  virtual bool skips(const Wave& /*wave*/, const Stretch& /*stretch*/) { return false; }
  virtual void before(const Wave& /*wave*/, const Op& /*op*/) {}
  virtual void access(const Wave& /*wave*/, const Op& /*op*/, const Access& /*access*/) {}
  /// A load or an atomic has had all its accesses.
  virtual void after_memory(const Wave& /*wave*/, const Op& /*op*/) {}
  /// The wave has executed the consecutive instructions from `first` to `last`.
  virtual void ran(const Wave& /*wave*/, const Op& /*first*/, const Op& /*last*/) {}
  virtual void barrier_released(const Workgroup& /*workgroup*/) {}
  virtual void faulted(const Wave& /*wave*/, const Op& /*op*/, const Fault& /*fault*/) {}
};

/// A launch first runs its workgroups apart, on all cores. That pass stands only if they turn out to share no byte
/// that is written. Otherwise its stores are undone and they run in order, on one core. Either way the result is the
/// same at any thread count.
enum class Pass : uint8_t { apart, in_order };

/// Watches launches. The device takes a list of them.
class Tool {
 public:
  virtual ~Tool() = default;

  /// True leaves out the pass apart.
  virtual bool needs_order() const { return false; }
  virtual void pass_started(Pass pass) = 0;
  /// The observer of the workgroups that run in one slot. Each slot is used by one thread at a time.
  virtual Observer& observer_for(unsigned slot) = 0;
  /// Not called for a pass that is dropped. A pass in order lists no pages.
  virtual void pass_stood(std::span<const Writes::Page* const> written) = 0;
};

}  // namespace mxv::emulator
