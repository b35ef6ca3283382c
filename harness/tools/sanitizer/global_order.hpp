#pragma once

#include "tools/sanitizer/global_history.hpp"
#include "tools/sanitizer/sanitizer.hpp"

namespace mxv::sanitizer {

/// What is wrong with the way that an earlier access was handed over to a later one, the mildest first.
enum class Handover : uint8_t {
  sound,
  write_back_unawaited,  ///< The writer did not wait for its fence.
  not_invalidated,       ///< The reader did not invalidate, but no cache should hold the line yet.
  stale_line,            ///< The reader did not invalidate, and a cache may hold the line.
  write_unawaited,       ///< The writer did not wait for a device-scope write.
  unordered,
};

/// Tells which of a launch's accesses lie in the past of each wave of one workgroup.
///
/// Each wave has a clock, and knows how far the other waves of its workgroup had got at their last barrier. An
/// indivisible write leaves that knowledge at its address, as an announcement. A wave hears it by an indivisible read
/// of that address, once it has waited for the value. The caches of different chiplets are not coherent, so hearing is
/// not enough for data: the write must have reached memory before the announcement, and the read must not be served by
/// a line from before it. docs/sanitizers.md gives the rule.
class GlobalOrder {
 public:
  using Record = GlobalHistory::Record;
  using Visit = GlobalHistory::Visit;
  using News = GlobalHistory::News;

  explicit GlobalOrder(Context& context) : context_(context) {}

  void start(std::size_t waves) {
    waves_.assign(waves, {});
    toucher_news_ = 0;
    toucher_knowledge_ = {};
  }
  void release(unsigned wave);
  void invalidate(unsigned wave);
  void pass_barrier();
  /// `wave` has read a flag that `other` set in LDS.
  void follow(unsigned wave, unsigned other);

  /// Gives the visit of its lane 0.
  Visit record(const Wave& wave, const Op& op, const Access& access);
  /// Called after an indivisible access has been checked.
  void exchange_news(const Wave& wave, const Op& op, const Access& access, Visit visit);

  /// `address` is a byte that both touch.
  Handover judge(const Record& earlier, const Record& now, uint64_t address);

 private:
  struct WaveOrder {
    uint32_t time = 1;
    /// It has made an access at this time.
    bool busy = false;
    std::array<Progress, kMostWaves> progress{};
    /// Its latest write-back, and what that covers, until it is waited for.
    Ticket write_back;
    std::array<uint32_t, kMostWaves> being_flushed{};
    /// What reads that are still in flight will tell it.
    std::vector<std::pair<Ticket, News>> arriving;
    News heard = 0;
    /// What it had heard when its cache was last invalidated.
    News acquired = 0;
    GlobalHistory::Knowledge knowledge;
    GlobalHistory::Knowledge acquired_knowledge;
    /// By instruction, the records made at this time.
    std::unordered_map<uint32_t, Visit> visits;
  };

  void tick(unsigned wave);
  void note_waits(unsigned wave);
  void absorb(WaveOrder& order, const WaveOrder& other);
  Handover judge_read(const Record& write, const Record& read, uint64_t address);

  Context& context_;
  std::vector<WaveOrder> waves_;
  /// What the last wave that `judge_read` asked about had heard.
  News toucher_news_ = 0;
  GlobalHistory::Knowledge toucher_knowledge_;
};

}  // namespace mxv::sanitizer
