#include "reference/detail/fixed_point.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace mxv::reference::detail {
namespace {

constexpr std::int64_t kLimbMask = 0xFFFFFFFF;

}  // namespace

void FixedPoint::add(std::int32_t value, int exponent) {
  const int position = exponent - kLeastExponent;
  add_to_limb(position / kLimbBits, std::int64_t{value} << position % kLimbBits);
}

void FixedPoint::add(const FixedPoint& other, std::int32_t factor) {
  FixedPoint carried = other;
  carried.carry();
  for (std::size_t i = 0; i + 1 < limbs_.size(); ++i) add_to_limb(i, carried.limbs_[i] * factor);
  limbs_.back() += carried.limbs_.back() * factor;
}

void FixedPoint::add_to_limb(std::size_t index, std::int64_t value) {
  limbs_[index] += value & kLimbMask;
  limbs_[index + 1] += value >> kLimbBits;
}

void FixedPoint::carry() {
  for (std::size_t i = 0; i + 1 < limbs_.size(); ++i) {
    limbs_[i + 1] += limbs_[i] >> kLimbBits;
    limbs_[i] &= kLimbMask;
  }
}

double FixedPoint::to_double(int odd_bits) const {
  FixedPoint magnitude = *this;
  magnitude.carry();
  const bool negative = magnitude.limbs_.back() < 0;
  if (negative) {
    for (std::int64_t& limb : magnitude.limbs_) limb = -limb;
    magnitude.carry();
  }
  std::uint64_t kept = 0;
  int exponent = kLeastExponent + kLimbBits * static_cast<int>(limbs_.size());
  for (auto limb = magnitude.limbs_.rbegin(); limb != magnitude.limbs_.rend(); ++limb) {
    const int taken = std::min(kLimbBits, odd_bits - static_cast<int>(std::bit_width(kept)));
    const int cut = kLimbBits - taken;
    kept = kept << taken | *limb >> cut | ((*limb & ((std::int64_t{1} << cut) - 1)) != 0 ? 1 : 0);
    exponent -= taken;
  }
  const double value = std::ldexp(static_cast<double>(kept), exponent);
  return negative ? -value : value;
}

}  // namespace mxv::reference::detail
