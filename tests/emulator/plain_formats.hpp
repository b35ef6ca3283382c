// The small formats from their definitions, with no bit tricks: the twin that the emulator is compared with.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "support/cpu_path.hpp"

namespace mxv::testing {

struct PlainFormat {
  const char* name;
  int exponent_bits;
  int mantissa_bits;
  /// The largest code without a sign that is a finite number.
  uint32_t largest;

  int width() const { return 1 + exponent_bits + mantissa_bits; }
  uint32_t sign() const { return 1U << (width() - 1); }

  double value(uint32_t code) const {
    const int exponent = static_cast<int>(code % sign() >> mantissa_bits);
    const double fraction = std::ldexp(code % (1U << mantissa_bits), -mantissa_bits);
    const int bias = (1 << (exponent_bits - 1)) - 1;
    const double size = exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
    return code >= sign() ? -size : size;
  }

  /// Ties go to the even code, and what is too large to the largest.
  uint32_t nearest(double x) const {
    uint32_t code = 0;
    for (; code < largest; ++code) {
      const double middle = (value(code) + value(code + 1)) / 2;
      if (std::abs(x) < middle || (std::abs(x) == middle && code % 2 == 0)) break;
    }
    return code | (std::signbit(x) ? sign() : 0);
  }
};

inline constexpr PlainFormat kFp8{"fp8", 4, 3, 0x7E};
inline constexpr PlainFormat kBf8{"bf8", 5, 2, 0x7B};
inline constexpr PlainFormat kFp6{"fp6", 2, 3, 31};
inline constexpr PlainFormat kBf6{"bf6", 3, 2, 31};
inline constexpr PlainFormat kFp4{"fp4", 2, 1, 7};
inline constexpr PlainFormat kF16{"f16", 5, 10, 0x7BFF};
inline constexpr PlainFormat kBf16{"bf16", 8, 7, 0x7F7F};

inline uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }
inline float as_float(uint32_t bits) { return std::bit_cast<float>(bits); }

/// Runs `test` with each path that this processor has forced in turn.
template <class Test>
void on_each_cpu_path(Test test) {
  for (const CpuPath path : {CpuPath::portable, CpuPath::avx2, CpuPath::avx512}) {
    if (path > widest_cpu_path()) continue;
    force_cpu_path(path);
    test(name_of(path));
  }
}

}  // namespace mxv::testing
