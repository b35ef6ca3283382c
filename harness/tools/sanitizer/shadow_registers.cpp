#include "tools/sanitizer/shadow_registers.hpp"

namespace mxv::sanitizer {
namespace {

Origin never_written(Register number) {
  return {.what = "a register that was never written", .home = Origin::Home::a_register, .offset = number};
}

}  // namespace

Row ShadowRegisters::row(Register number) const {
  Row result{};
  Row whole;
  whole.fill(~0U);
  const LaneMask tainted = lanes(number);
  if (tainted != 0) merge(result, detailed_.contains(number) ? details_->bits[number] : whole, tainted);
  return result;
}

Origin ShadowRegisters::origin(Register number, const Place& user) const {
  Origin origin = detailed_.contains(number) ? details_->origins[number] : never_written(number);
  if (!origin.place) origin.place = user;
  return origin;
}

void ShadowRegisters::add_details(Register number) {
  if (detailed_.contains(number)) return;
  details_->lanes[number] = lanes(number);
  details_->bits[number].fill(~0U);
  details_->origins[number] = never_written(number);
  detailed_.insert(number);
}

void ShadowRegisters::set(Register number, const Row& bits, LaneMask written, const Origin& origin) {
  written &= every_lane_of(number);
  compared_.erase(number);
  LaneMask tainted = 0;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) tainted |= LaneMask{bits[lane] != 0} << lane;
  tainted &= written;
  if (tainted == 0) return clear(number, written);
  add_details(number);
  details_->lanes[number] = (lanes(number) & ~written) | tainted;
  merge(details_->bits[number], bits, written);
  details_->origins[number] = origin;
  tainted_.insert(number);
}

}  // namespace mxv::sanitizer
