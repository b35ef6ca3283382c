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

bool ShadowRegisters::clear_unless_read(const RegisterUse& use, LaneMask active) {
  const auto lanes_in = [&](const RegisterUse::Word& word) { return is_vector(word.index * 64) ? active : kAllLanes; };
  LaneMask read = 0;
  for (const RegisterUse::Word& word : use.words()) {
    for_each_bit(tainted_.word(word.index) & word.reads,
                 [&](unsigned bit) { read |= lanes(word.index * 64 + bit) & lanes_in(word); });
  }
  if (read != 0) return false;
  for (const RegisterUse::Word& word : use.words()) {
    if (lanes_in(word) == kAllLanes) tainted_.erase_in_word(word.index, word.writes);
    for_each_bit(tainted_.word(word.index) & word.writes, [&](unsigned bit) { clear(word.index * 64 + bit, active); });
  }
  return true;
}

void ShadowRegisters::set(Register number, const Row& bits, LaneMask written, const Origin& origin) {
  written &= every_lane_of(number);
  compared_.erase(number);
  Row any_bit;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) any_bit[lane] = bits[lane] != 0 ? ~0U : 0;
  const LaneMask tainted = to_mask(any_bit) & written;
  if (tainted == 0) return clear(number, written);
  add_details(number);
  details_->lanes[number] = (lanes(number) & ~written) | tainted;
  merge(details_->bits[number], bits, written);
  details_->origins[number] = origin;
  tainted_.insert(number);
}

}  // namespace mxv::sanitizer
