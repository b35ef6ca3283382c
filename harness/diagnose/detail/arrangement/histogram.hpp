#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>

namespace mxv::diagnose {

using Histogram = std::array<std::size_t, 256>;

inline Histogram histogram(std::span<const std::uint8_t> bytes) {
  Histogram counts{};
  for (const std::uint8_t byte : bytes) ++counts[byte];
  return counts;
}

/// About log2 of the number of orders that the counted bytes could be in.
inline double entropy_bits(const Histogram& counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  double bits = 0;
  for (const double count : counts) bits += count > 0 ? count * std::log2(total / count) : 0;
  return bits;
}

}  // namespace mxv::diagnose
