// The frame of a witness: functions that are compiled both for the host and for gfx950, and must agree.
#pragma once

#include <hip/hip_runtime.h>

#include "../protocol.hpp"

#define BOTH __host__ __device__ inline

using namespace mxv::witness;
using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using u16 = uint16_t;
using i32 = int32_t;
using u32 = uint32_t;
using i64 = long long;
using u64 = unsigned long long;
using f16 = _Float16;
using bf16 = __bf16;
using f32 = float;
using f64 = double;
template <class T, int N>
using Vector = T __attribute__((ext_vector_type(N)));

template <class T>
constexpr int kWidth = 8 * sizeof(T);
template <class T>
constexpr int kMantissaBits = __is_same(T, f64)   ? 52
                              : __is_same(T, f32) ? 23
                              : __is_same(T, f16) ? 10
                                                  : 7;
template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, u64, std::conditional_t<sizeof(T) == 4, u32, u16>>;

template <class To, class From>
BOTH To as(From x) {
  return __builtin_bit_cast(To, x);
}

/// One thread's view of the inputs, and where its results go.
struct Thread {
  const Input* inputs;
  int index;
  uint64_t* results;
  Slot* slots;
  int slot = 0;

  BOTH int lane() const { return index % 64; }
  BOTH int rank() const { return index % kWorkgroupSize; }
  BOTH Thread in_lane(int other) const { return {inputs, index - lane() + other}; }
  BOTH Thread of_rank(int other) const { return {inputs, index - rank() + other}; }

  template <class T>
  BOTH T get(int operand) const {
    const Input& input = inputs[index];
    if constexpr (__is_same(T, f64))
      return input.f64[operand];
    else if constexpr (__is_same(T, f32))
      return input.f32[operand];
    else if constexpr (__is_same(T, f16))
      return as<f16>(input.f16[operand]);
    else if constexpr (__is_same(T, bf16))
      return as<bf16>(input.bf16[operand]);
    else
      return T(input.integer[operand]);
  }

  template <class T>
  BOTH void put(T value, const char* text, int ulps) {
    Slot described = {text, 0, 0, uint64_t(ulps)};
    uint64_t& result = results[slot * kInputCount + index];
    if constexpr (__is_floating_point(T)) {
      described.mantissa_bits = kMantissaBits<T>;
      described.exponent_bits = kWidth<T> - 1 - kMantissaBits<T>;
      result = as<Bits<T>>(value);
    } else {
      result = value;  // NOLINT(bugprone-signed-char-misuse): both sides extend the sign alike.
    }
#ifndef __HIP_DEVICE_COMPILE__
    if (slot == kMostSlots) __builtin_trap();
    slots[slot] = described;
#endif
    ++slot;
  }
};

#ifdef __HIP_DEVICE_COMPILE__
#define ON_EACH_SIDE(device, host) device
#define TEXT(expression) nullptr
#else
#define ON_EACH_SIDE(device, host) host
#define TEXT(expression) #expression
#endif

/// The two sides must give the same bits, all NaNs being equal.
#define SEE(...) t.put((__VA_ARGS__), TEXT((__VA_ARGS__)), 0)
/// For what only the device has: the host computes it plainly.
#define SAME(device, host) t.put(ON_EACH_SIDE(device, host), TEXT(device), 0)
#define NEAR(ulps, device, host) t.put(ON_EACH_SIDE(device, host), TEXT(device), ulps)
#define OPERANDS(T) [[maybe_unused]] const T a = t.get<T>(0), b = t.get<T>(1), c = t.get<T>(2)

inline const Function* last_function = nullptr;
extern "C" const Function* witness_functions() { return last_function; }

/// A uniform kernel has one thread in each workgroup, so the compiler uses scalar instructions where it can.
template <class Body, bool kUniform>
__global__ __launch_bounds__(kWorkgroupSize) void kernel(const Input* __restrict__ inputs,
                                                         uint64_t* __restrict__ results) {
  Thread thread{inputs, int(kUniform ? blockIdx.x : blockIdx.x * blockDim.x + threadIdx.x), results};
  Body::run(thread);
}

template <class Body, bool kUniform>
struct Registration : Function {
  explicit Registration(const char* name) : Function{name, on_host, on_device, last_function} { last_function = this; }

  static int on_host(const Input* inputs, uint64_t* results, Slot* slots) {
    int count = 0;
    for (int index = 0; index < kInputCount; ++index) {
      Thread thread{inputs, index, results, slots};
      Body::run(thread);
      count = thread.slot;
    }
    return count;
  }

  static void on_device(const Input* inputs, uint64_t* results) {
    constexpr int kThreads = kUniform ? 1 : kWorkgroupSize;
    kernel<Body, kUniform><<<kInputCount / kThreads, kThreads>>>(inputs, results);
  }
};

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
/// Bodies are structures with a static `run(Thread& t)`.
#define WITNESS(...) static const Registration<__VA_ARGS__, false> JOIN(witness_, __COUNTER__)(#__VA_ARGS__)
#define UNIFORM_WITNESS(...) \
  static const Registration<__VA_ARGS__, true> JOIN(witness_, __COUNTER__)("uniform " #__VA_ARGS__)

// Operations that C++ leaves undefined or open for some operands, made total. Signed overflow wraps: see -fwrapv.

template <class T>
BOTH T divisor(T x) {
  return x == 0 || x == T(-1) ? 3 : x;
}

/// The sign and payload of a NaN are open.
template <class T>
BOTH T settled(T x) {
  return x == x ? x : T(1);
}

/// So is which of two zeros fmin and fmax give.
template <class T>
BOTH T plus_zero(T x) {
  return x == 0 ? T(0) : x;
}

template <class Integer, class Float>
BOTH Integer to_integer(Float x) {
  using Wide = std::conditional_t<sizeof(Float) == 8, f64, f32>;
  const bool fits = Wide(x) > (std::is_signed_v<Integer> ? Wide(std::numeric_limits<Integer>::min()) : Wide(-1)) &&
                    Wide(x) < Wide(std::numeric_limits<Integer>::max());
  return fits ? Integer(x) : 0;
}
