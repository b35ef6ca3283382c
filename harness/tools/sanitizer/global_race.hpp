#pragma once

#include "tools/sanitizer/global_history.hpp"
#include "tools/sanitizer/sanitizer.hpp"

namespace mxv::sanitizer {

/// Finds accesses to global memory by two waves that nothing orders. A barrier orders the waves of a workgroup.
/// Workgroups are ordered by a fence and an atomic in one, and an atomic read of that address in the other.
/// A pass in which workgroups run apart stands only if they share nothing, so only the pass in order is watched.
class GlobalRace : public Sanitizer {
 public:
  using Sanitizer::Sanitizer;

  void workgroup_started(const Workgroup& workgroup);
  void before(const Wave& wave, const Op& op) {
    if (op.has(releases) && context_.pass == Pass::in_order) release(wave);
  }
  void access(const Wave& wave, const Op& op, const Access& access) {
    if (context_.pass == Pass::in_order && access.space == Space::global && !access.stray &&
        !access.allocation->read_only) {
      check_and_record(wave, op, access);
    }
  }
  void barrier_released(const Workgroup& workgroup);

 private:
  using Cell = GlobalHistory::Cell;
  using Visit = GlobalHistory::Visit;

  struct WaveOrder {
    uint32_t time = 1;
    /// It has made an ordinary access at this time.
    bool busy = false;
    Progress progress;
    GlobalHistory::News heard = 0;
    GlobalHistory::Knowledge knowledge;
    /// Its last announcement, while that is still up to date.
    GlobalHistory::News announced = 0;
    /// By instruction, the records made at this time.
    std::unordered_map<uint32_t, Visit> visits;
  };

  void tick(unsigned wave);
  void release(const Wave& wave);
  void check_and_record(const Wave& wave, const Op& op, const Access& access);
  void visit_grain(const Op& op, const Access& access, Visit visit, unsigned first_byte, GlobalHistory::Grain grain);
  void exchange_news(const Wave& wave, const Op& op, const Access& access);
  bool comes_before(Visit earlier, Visit now);
  void report(const Access& access, uint64_t offset, Visit now, Visit earlier, bool same_value);

  std::vector<WaveOrder> waves_;
};

}  // namespace mxv::sanitizer
