#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace mxv::reference::detail {

/// A signed multiple of 2^-352 below 2^384: room for any sum of products, and for its error bound.
class FixedPoint {
 public:
  /// Adds value * 2^exponent.
  void add(std::int32_t value, int exponent);
  /// Adds other * factor.
  void add(const FixedPoint& other, std::int32_t factor);

  double to_nearest_double() const { return to_double(63); }
  /// Rounding this to a narrower format gives what rounding the exact value once would.
  double to_odd_double() const { return to_double(53); }

 private:
  static constexpr int kLimbBits = 32;
  static constexpr int kLeastExponent = -352;

  void add_to_limb(std::size_t index, std::int64_t value);
  void carry();
  /// Cuts the value to `odd_bits` bits, sets the last of them if anything was cut, and rounds that to nearest.
  double to_double(int odd_bits) const;

  /// Each stands for 32 bits; its spare bits gather carries.
  std::array<std::int64_t, 24> limbs_{};
};

}  // namespace mxv::reference::detail
