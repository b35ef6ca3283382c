// An instruction is defined by a lambda, whose parameter and result types say how its operands are read and written.
#pragma once

#include <array>
#include <type_traits>

#include "emulator/isa/floats.hpp"
#include "emulator/op.hpp"

namespace mxv::emulator::isa {

/// A source: this lane's bit of a mask or, in a scalar instruction, SCC.
struct Carry {
  u32 bit;
};

/// A result with a bit for the carry mask or, in a scalar instruction, SCC. A plain bool is that bit alone.
template <class T>
struct Flagged {
  T value;
  bool flag;
};

/// The two halves of a packed operand.
template <class T>
struct Pair {
  T low;
  T high;
};

/// Not an operand: what else a vector instruction may depend on. It comes last.
struct Context {
  u32 mode;
  u32 guess;
  u32 immediate;
  u32 lane;
};

template <class T>
struct Unflagged {
  using type = T;
};
template <class T>
struct Unflagged<Flagged<T>> {
  using type = T;
};
template <class T>
constexpr bool kIsFlagged = !std::is_same_v<T, typename Unflagged<T>::type>;

template <class T, class... Any>
constexpr bool kIsOneOf = (std::is_same_v<T, Any> || ...);

template <class Operand>
constexpr Type type_of() {
  using T = typename Unflagged<Operand>::type;
  if (kIsOneOf<T, bool, Carry>) return Type::mask;
  if (kIsOneOf<T, Half>) return Type::f16;
  if (kIsOneOf<T, BFloat>) return Type::bf16;
  if (kIsOneOf<T, float>) return Type::f32;
  if (kIsOneOf<T, double>) return Type::f64;
  if (kIsOneOf<T, i64>) return Type::i64;
  if (kIsOneOf<T, Pair<u16>, Pair<i16>>) return Type::pk_b16;
  if (kIsOneOf<T, Pair<Half>>) return Type::pk_f16;
  if (kIsOneOf<T, Pair<BFloat>>) return Type::pk_bf16;
  if (kIsOneOf<T, Pair<float>>) return Type::pk_f32;
  return sizeof(T) == 1 ? Type::b8 : (sizeof(T) == 2 ? Type::b16 : (sizeof(T) == 4 ? Type::b32 : Type::b64));
}

template <std::size_t Bytes>
using Unsigned =
    std::conditional_t<Bytes == 1, u8, std::conditional_t<Bytes == 2, u16, std::conditional_t<Bytes == 4, u32, u64>>>;

/// The value in the low bits of `bits`.
template <class T>
T unpack(u64 bits) {
  if constexpr (requires(T pair) { pair.low; }) {
    using Part = decltype(T::low);
    return {unpack<Part>(bits), unpack<Part>(bits >> 8 * sizeof(Part))};
  } else {
    return std::bit_cast<T>(static_cast<Unsigned<sizeof(T)>>(bits));
  }
}

/// The bits of `value`, zero-extended.
template <class T>
auto pack(T value) -> std::conditional_t<sizeof(T) == 8, u64, u32> {
  if constexpr (requires { value.low; }) {
    return pack(value.low) | Unsigned<sizeof(T)>{1} * pack(value.high) << 8 * sizeof(value.low);
  } else {
    return std::bit_cast<Unsigned<sizeof(T)>>(value);
  }
}

struct Signature {
  Type result;
  bool flagged;
  uint8_t count;
  std::array<Type, 4> sources;
};

template <class Result, class... Sources>
constexpr Signature signature_of() {
  Signature signature{type_of<Result>(), kIsFlagged<Result>, 0, {}};
  ((kIsOneOf<Sources, Context> ? void() : void(signature.sources[signature.count++] = type_of<Sources>())), ...);
  return signature;
}

template <class T>
T saturate(i64 value) {
  return static_cast<T>(std::clamp<i64>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

// Bit tricks that scalar and vector instructions share.

inline u32 low_bits(u32 count) { return (1U << (count & 31)) - 1; }

/// `width` bits from `offset` on, extended as T is.
template <class T>
T extract_field(T value, u32 offset, u32 width) {
  using Bits = std::make_unsigned_t<T>;
  constexpr u32 kAll = 8 * sizeof(T);
  const T shifted = value >> offset;
  if (width == 0) return 0;
  return width >= kAll ? shifted : static_cast<T>(static_cast<Bits>(shifted) << (kAll - width)) >> (kAll - width);
}

template <class T>
T reverse_bits(T value) {
  T result = 0;
  for (unsigned bit = 0; bit < 8 * sizeof(T); ++bit) result = result << 1 | (value >> bit & 1);
  return result;
}

template <class T>
i32 first_one_from_low(T value) {
  return value == 0 ? -1 : std::countr_zero(value);
}

/// For a signed value, the first bit that differs from the sign.
template <class T>
i32 first_one_from_high(T value) {
  const auto bits = static_cast<std::make_unsigned_t<T>>(std::is_signed_v<T> && value < T{} ? ~value : value);
  return bits == 0 ? -1 : std::countl_zero(bits);
}

}  // namespace mxv::emulator::isa
