// torch's element types.
#pragma once

#include <torch_stand_in/errors.h>

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <type_traits>

#ifdef __HIP__
#include <hip/hip_fp16.h>
#endif

namespace c10 {

/// What BFloat16 and Half share.
template <class Self>
struct alignas(2) SixteenBitFloat {
  struct from_bits_t {};
  C10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }

  SixteenBitFloat() = default;
  C10_HOST_DEVICE constexpr SixteenBitFloat(uint16_t bits, from_bits_t) : x(bits) {}
  C10_HOST_DEVICE SixteenBitFloat(float value) : x(Self::round(value)) {}
  C10_HOST_DEVICE operator float() const { return Self::widen(x); }
  C10_HOST_DEVICE Self& operator+=(float other) { return assign(*this + other); }
  C10_HOST_DEVICE Self& operator-=(float other) { return assign(*this - other); }
  C10_HOST_DEVICE Self& operator*=(float other) { return assign(*this * other); }
  C10_HOST_DEVICE Self& operator/=(float other) { return assign(*this / other); }

  uint16_t x;

 private:
  C10_HOST_DEVICE Self& assign(float value) { return static_cast<Self&>(*this) = Self(value); }
};

struct BFloat16 : SixteenBitFloat<BFloat16> {
  using SixteenBitFloat::SixteenBitFloat;
  C10_HOST_DEVICE static float widen(uint16_t bits) { return __builtin_bit_cast(float, uint32_t{bits} << 16); }
  C10_HOST_DEVICE static uint16_t round(float value) {
    const auto bits = __builtin_bit_cast(uint32_t, value);
    return value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  }
};

struct Half : SixteenBitFloat<Half> {
  using SixteenBitFloat::SixteenBitFloat;
  C10_HOST_DEVICE static float widen(uint16_t bits) { return __builtin_bit_cast(_Float16, bits); }
  C10_HOST_DEVICE static uint16_t round(float value) { return __builtin_bit_cast(uint16_t, _Float16(value)); }
};

// Arithmetic between two of a kind rounds to that kind, as in torch. Any other goes through float.
#define MXV_ROUNDED_OPERATOR(op)                                                                                       \
  template <class Self>                                                                                                \
  C10_HOST_DEVICE std::enable_if_t<std::is_base_of_v<SixteenBitFloat<Self>, Self>, Self> operator op(Self a, Self b) { \
    return float(a) op float(b);                                                                                       \
  }
MXV_ROUNDED_OPERATOR(+)
MXV_ROUNDED_OPERATOR(-)
MXV_ROUNDED_OPERATOR(*)
MXV_ROUNDED_OPERATOR(/)
#undef MXV_ROUNDED_OPERATOR

// These serve as pointer types only.
struct Float8_e5m2 {
  uint8_t x;
};
struct Float8_e4m3fn {
  uint8_t x;
};
struct Float8_e4m3fnuz {
  uint8_t x;
};
struct Float8_e8m0fnu {
  uint8_t x;
};
struct Float4_e2m1fn_x2 {
  uint8_t val_;
};

// The C++ type, the enumerator, and the name in Python.
#define MXV_SCALAR_TYPES(_)                            \
  _(uint8_t, Byte, uint8)                              \
  _(int8_t, Char, int8)                                \
  _(int16_t, Short, int16)                             \
  _(int32_t, Int, int32)                               \
  _(int64_t, Long, int64)                              \
  _(uint16_t, UInt16, uint16)                          \
  _(uint32_t, UInt32, uint32)                          \
  _(uint64_t, UInt64, uint64)                          \
  _(bool, Bool, bool)                                  \
  _(float, Float, float32)                             \
  _(double, Double, float64)                           \
  _(Half, Half, float16)                               \
  _(BFloat16, BFloat16, bfloat16)                      \
  _(Float8_e5m2, Float8_e5m2, float8_e5m2)             \
  _(Float8_e4m3fn, Float8_e4m3fn, float8_e4m3fn)       \
  _(Float8_e4m3fnuz, Float8_e4m3fnuz, float8_e4m3fnuz) \
  _(Float8_e8m0fnu, Float8_e8m0fnu, float8_e8m0fnu)    \
  _(Float4_e2m1fn_x2, Float4_e2m1fn_x2, float4_e2m1fn_x2)

#define MXV_ENUMERATOR(type, name, python) name,
enum class ScalarType : int8_t { MXV_SCALAR_TYPES(MXV_ENUMERATOR) Undefined };
#undef MXV_ENUMERATOR

template <class T>
struct CppTypeToScalarType;
template <ScalarType>
struct ScalarTypeToCppType;

#define MXV_TRAITS(T, name, python)                                                        \
  constexpr ScalarType k##name = ScalarType::name;                                         \
  template <>                                                                              \
  struct CppTypeToScalarType<T> : std::integral_constant<ScalarType, ScalarType::name> {}; \
  template <>                                                                              \
  struct ScalarTypeToCppType<ScalarType::name> {                                           \
    using type = T;                                                                        \
  };
MXV_SCALAR_TYPES(MXV_TRAITS)
#undef MXV_TRAITS

struct ScalarTypeInfo {
  const char* name;
  const char* python_name;
  size_t size;
};

#define MXV_INFO(type, name, python) {#name, #python, sizeof(type)},
inline constexpr ScalarTypeInfo kScalarTypes[] = {MXV_SCALAR_TYPES(MXV_INFO){"Undefined", "", 0}};
#undef MXV_INFO

inline const char* toString(ScalarType type) { return kScalarTypes[int(type)].name; }
inline size_t elementSize(ScalarType type) { return kScalarTypes[int(type)].size; }
inline std::ostream& operator<<(std::ostream& out, ScalarType type) { return out << toString(type); }

}  // namespace c10

#define AT_DISPATCH_SWITCH(type, name, ...)                               \
  [&] {                                                                   \
    switch (const ::c10::ScalarType dispatched = type) {                  \
      __VA_ARGS__                                                         \
      default:                                                            \
        AT_ERROR('"', name, "\" not implemented for '", dispatched, "'"); \
    }                                                                     \
  }()
#define AT_DISPATCH_CASE(enumerator, ...)                                                    \
  case enumerator: {                                                                         \
    using scalar_t [[maybe_unused]] = typename ::c10::ScalarTypeToCppType<enumerator>::type; \
    return __VA_ARGS__();                                                                    \
  }
#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(::c10::kDouble, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kFloat, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND(first, type, name, ...) \
  AT_DISPATCH_SWITCH(type, name, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(first, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) AT_DISPATCH_FLOATING_TYPES_AND(::c10::kHalf, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(first, second, type, name, ...)                                \
  AT_DISPATCH_SWITCH(type, name,                                                                       \
                     AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(first, __VA_ARGS__) \
                         AT_DISPATCH_CASE(second, __VA_ARGS__))
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(type, name, ...) \
  AT_DISPATCH_SWITCH(type, name,                            \
                     AT_DISPATCH_CASE(::c10::kHalf, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kBFloat16, __VA_ARGS__))
