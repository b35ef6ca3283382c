#pragma once

#include <memory>
#include <optional>

#include "tools/sanitizer/shadow_memory.hpp"

namespace mxv::sanitizer {

/// Which bits of one wave's registers are tainted, and why. A scalar register counts as lane 0 alone.
class ShadowRegisters {
 public:
  ShadowRegisters() : details_(std::make_unique_for_overwrite<Details>()) {}

  /// Makes every register either never written or certain.
  void reset(bool unwritten) {
    tainted_.assign_all(unwritten);
    detailed_.assign_all(false);
    compared_.assign_all(false);
  }

  const RegisterSet& tainted() const { return tainted_; }
  LaneMask lanes(Register number) const {
    if (!tainted_.contains(number)) return 0;
    return detailed_.contains(number) ? details_->lanes[number] : every_lane_of(number);
  }
  uint32_t bits(Register number, unsigned lane) const {
    if (!has_lane(lanes(number), lane)) return 0;
    return detailed_.contains(number) ? details_->bits[number][lane] : ~0U;
  }
  Row row(Register number) const;
  /// `user` is about to use the register.
  Origin origin(Register number, const Place& user) const;

  void clear(Register number, LaneMask cleared = kAllLanes) {
    if ((lanes(number) & ~cleared) == 0) return tainted_.erase(number);
    add_details(number);
    details_->lanes[number] &= ~cleared;
  }
  /// Clears all that `use` writes, where `active` are the lanes that it uses of vector registers. False, with nothing
  /// done, if it reads a taint.
  bool clear_unless_read(const RegisterUse& use, LaneMask active);
  void set(Register number, const Row& bits, LaneMask written, const Origin& origin);

  /// For a scalar register that a comparison of tainted values wrote: what it would hold if those bits were all ones.
  std::optional<uint32_t> outcome_at_ones(Register number) const {
    return compared_.contains(number) ? std::optional(outcomes_[number - reg::kFirstScalar]) : std::nullopt;
  }
  void set_outcome_at_ones(Register number, uint32_t value) {
    compared_.insert(number);
    outcomes_[number - reg::kFirstScalar] = value;
  }

 private:
  struct Details {
    /// Valid in `lanes` only.
    std::array<Row, reg::kCount> bits;
    std::array<LaneMask, reg::kCount> lanes;
    std::array<Origin, reg::kCount> origins;
  };

  static LaneMask every_lane_of(Register number) { return is_vector(number) ? kAllLanes : 1; }
  void add_details(Register number);

  RegisterSet tainted_;
  /// A tainted register that is not in here has never been written at all.
  RegisterSet detailed_;
  std::unique_ptr<Details> details_;
  RegisterSet compared_;
  std::array<uint32_t, reg::kCount - reg::kFirstScalar> outcomes_{};
};

}  // namespace mxv::sanitizer
