#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <vector>

namespace mxv::diagnose {

/// Mixes `value` into `hash`.
constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  hash = (hash + value + 1) * 0x9E3779B97F4A7C15;
  hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93;
  return hash ^ hash >> 32;
}

template <class T>
std::uint64_t hash_of(const std::vector<T>& values) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

/// Visits each of 0 to size - 1 once, in an order of which any start is spread over the whole. A wrong hypothesis then
/// fails at once, even if it is right for the first rows.
class Scatter {
 public:
  explicit Scatter(std::size_t size) : size_(size), step_(static_cast<std::size_t>(0.6180339887 * size) | 1) {
    while (size_ > 0 && std::gcd(step_, size_) != 1) step_ += 2;
  }

  std::size_t next() { return index_ = (index_ + step_) % size_; }

 private:
  std::size_t size_;
  std::size_t step_;
  std::size_t index_ = 0;
};

}  // namespace mxv::diagnose
