#pragma once

#include "tools/sanitizer/counters.hpp"
#include "tools/sanitizer/course.hpp"
#include "tools/sanitizer/global_shadows.hpp"
#include "tools/sanitizer/lds_reads.hpp"
#include "tools/sanitizer/log.hpp"
#include "tools/sanitizer/value_flow.hpp"

namespace mxv::sanitizer {

class GlobalHistory;

/// What the sanitizers of one slot share.
struct Context {
  GlobalShadows& shadows;
  GlobalHistory& history;
  Pass pass = Pass::apart;
  Log log;
  /// In a pass apart, the shadows take these only once it stands.
  std::vector<GlobalShadows::Stored> stored;
  /// Already updated for the instruction at hand.
  std::array<Counters, kMostWaves> counters;
  std::array<LdsReads, kMostWaves> lds_reads;
  /// One bit for each wave that has ended.
  uint32_t ended_waves = 0;
  /// Why no source settles the outcome of the instruction at hand; null if one does.
  const char* guess = nullptr;
  Course course;
  /// That of the LDS access at hand.
  Footprint footprint;
  /// One bit for each wave whose flag the LDS access at hand has read.
  uint32_t flags_read = 0;
  /// Of the running program.
  ValueFlow* flow = nullptr;
};

/// A sanitizer hides the events of `Observer` that it cares about, and is listed in watcher.hpp. The calls are not
/// virtual: there are several for each instruction.
///
/// In a pass apart it hears nothing of a workgroup that keeps to the `Course` of an earlier one. It is told late if the
/// workgroup leaves that, and then only what a step holds. So it must drop the course before it looks at a value, or
/// at an address other than through the footprint. There, loads of untainted global memory do not reach it either.
class Sanitizer {
 public:
  explicit Sanitizer(Context& context) : context_(context) {}

  void workgroup_started(const Workgroup& /*workgroup*/) {}
  /// One that hides `before` must hide this too.
  bool skips(const Wave& /*wave*/, const Stretch& /*stretch*/) { return true; }
  void before(const Wave& /*wave*/, const Op& /*op*/) {}
  void access(const Wave& /*wave*/, const Op& /*op*/, const Access& /*access*/) {}
  void after_memory(const Wave& /*wave*/, const Op& /*op*/) {}
  void ran(const Wave& /*wave*/, const Op& /*first*/, const Op& /*last*/) {}
  void barrier_released(const Workgroup& /*workgroup*/) {}

 protected:
  Context& context_;
};

inline const char* verb_for(Action action) {
  return action == Action::load ? "reads" : (action == Action::store ? "writes" : "atomically updates");
}

/// The byte that a store is about to write.
inline std::byte staged_byte(const Op& op, const Access& access, unsigned lane, unsigned byte) {
  return (*access.staged)[lane * lane_stride(op) + access.skip + byte];
}

}  // namespace mxv::sanitizer
