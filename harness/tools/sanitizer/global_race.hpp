#pragma once

#include "tools/sanitizer/global_order.hpp"

namespace mxv::sanitizer {

/// Finds accesses to global memory by two waves whose outcome depends on which comes first, and hand-overs between
/// workgroups that the caches can spoil. A pass in which workgroups run apart stands only if they share nothing, so
/// only the pass in order is watched.
class GlobalRace : public Sanitizer {
 public:
  explicit GlobalRace(Context& context) : Sanitizer(context), order_(context) {}

  void workgroup_started(const Workgroup& workgroup) {
    if (watching()) order_.start(workgroup.waves().size());
  }
  bool skips(const Wave& /*wave*/, const Stretch& /*stretch*/) { return true; }
  void before(const Wave& wave, const Op& op) {
    if (!op.has(releases | invalidates) || !watching()) return;
    op.has(releases) ? order_.release(wave.index) : order_.invalidate(wave.index);
  }
  void access(const Wave& wave, const Op& op, const Access& access) {
    if (!watching()) return;
    for_each_bit(context_.flags_read, [&](unsigned other) { order_.follow(wave.index, other); });
    if (access.space == Space::global && !access.stray && !access.allocation->read_only)
      check_and_record(wave, op, access);
  }
  void barrier_released(const Workgroup& /*workgroup*/) {
    if (watching()) order_.pass_barrier();
  }

 private:
  using Record = GlobalHistory::Record;
  using Visit = GlobalHistory::Visit;

  /// Some bytes of one lane's access.
  struct Touch {
    const Wave& wave;
    const Op& op;
    const Access& access;
    Visit visit;
    unsigned first_byte;
    unsigned size;

    unsigned lane() const { return visit % kWaveSize; }
    uint64_t offset() const { return access.offsets[lane()] + first_byte; }
    /// The first byte that it may change; `size` if there is none.
    unsigned first_change() const;
  };

  bool watching() const { return context_.pass == Pass::in_order; }
  void check_and_record(const Wave& wave, const Op& op, const Access& access);
  void note_lines(const Access& access, Visit visit);
  void visit_grain(const Touch& touch, GlobalHistory::Grain grain);
  bool may_race(const Record& first, const Record& second);
  void check(const Touch& touch, Visit earlier, bool same_value_excuses);
  void report(const Touch& touch, uint64_t offset, Visit earlier, Handover handover);

  GlobalOrder order_;
};

}  // namespace mxv::sanitizer
