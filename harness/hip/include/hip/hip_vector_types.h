// int2, float4 and their kin, with element-wise operators.
#pragma once

#include <hip/hip_common.h>
#include <stddef.h>

#include <type_traits>

template <class T, unsigned N>
struct HIP_vector_base;
template <class T>
struct HIP_vector_base<T, 1> {
  T x;
};
template <class T>
struct alignas(2 * sizeof(T)) HIP_vector_base<T, 2> {
  T x, y;
};
template <class T>
struct HIP_vector_base<T, 3> {
  T x, y, z;
};
template <class T>
struct alignas(4 * sizeof(T)) HIP_vector_base<T, 4> {
  T x, y, z, w;
};

#define __MXV_IF_SCALAR(U) std::enable_if_t<std::is_convertible<U, T>::value, int> = 0

template <class T, unsigned N>
struct HIP_vector_type : HIP_vector_base<T, N> {
  using value_type = T;

  HIP_vector_type() = default;
  /// As in HIP 7, this sets the first element and zeroes the rest.
  template <class U, __MXV_IF_SCALAR(U)>
  __MXV_BOTH explicit constexpr HIP_vector_type(U first) : HIP_vector_base<T, N>{static_cast<T>(first)} {}
  template <class... Us, std::enable_if_t<(N > 1 && sizeof...(Us) == N), int> = 0>
  __MXV_BOTH constexpr HIP_vector_type(Us... elements) : HIP_vector_base<T, N>{static_cast<T>(elements)...} {}

  __MXV_BOTH T& operator[](size_t i) { return reinterpret_cast<T*>(this)[i]; }
  __MXV_BOTH const T& operator[](size_t i) const { return reinterpret_cast<const T*>(this)[i]; }

#define __MXV_ASSIGNMENT(op)                                               \
  __MXV_BOTH HIP_vector_type& operator op(const HIP_vector_type& other) {  \
    for (unsigned i = 0; i < N; ++i) (*this)[i] op other[i];               \
    return *this;                                                          \
  }                                                                        \
  template <class U, __MXV_IF_SCALAR(U)>                                   \
  __MXV_BOTH HIP_vector_type& operator op(U scalar) {                      \
    for (unsigned i = 0; i < N; ++i) (*this)[i] op static_cast<T>(scalar); \
    return *this;                                                          \
  }
  __MXV_ASSIGNMENT(+=)
  __MXV_ASSIGNMENT(-=)
  __MXV_ASSIGNMENT(*=)
  __MXV_ASSIGNMENT(/=)
  __MXV_ASSIGNMENT(%=)
  __MXV_ASSIGNMENT(&=)
  __MXV_ASSIGNMENT(|=)
  __MXV_ASSIGNMENT(^=)
  __MXV_ASSIGNMENT(<<=)
  __MXV_ASSIGNMENT(>>=)

  __MXV_BOTH HIP_vector_type& operator++() { return *this += 1; }
  __MXV_BOTH HIP_vector_type& operator--() { return *this -= 1; }
  __MXV_BOTH HIP_vector_type operator++(int) { return exchange(*this + 1); }
  __MXV_BOTH HIP_vector_type operator--(int) { return exchange(*this - 1); }
  __MXV_BOTH HIP_vector_type operator~() const { return *this ^ ~T(0); }
  __MXV_BOTH HIP_vector_type operator-() const {
    HIP_vector_type result;
    for (unsigned i = 0; i < N; ++i) result[i] = -(*this)[i];
    return result;
  }

 private:
  __MXV_BOTH HIP_vector_type exchange(HIP_vector_type next) {
    const HIP_vector_type previous = *this;
    *this = next;
    return previous;
  }
};

template <class T, unsigned N>
__MXV_BOTH HIP_vector_type<T, N> make_vector_type(T scalar) {
  HIP_vector_type<T, N> result;
  for (unsigned i = 0; i < N; ++i) result[i] = scalar;
  return result;
}

#define __MXV_VECTOR_OPERATOR(op)                                                                         \
  template <class T, unsigned N>                                                                          \
  __MXV_BOTH HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a, const HIP_vector_type<T, N>& b) { \
    return a op## = b;                                                                                    \
  }                                                                                                       \
  template <class T, unsigned N, class U, __MXV_IF_SCALAR(U)>                                             \
  __MXV_BOTH HIP_vector_type<T, N> operator op(HIP_vector_type<T, N> a, U b) {                            \
    return a op## = b;                                                                                    \
  }                                                                                                       \
  template <class T, unsigned N, class U, __MXV_IF_SCALAR(U)>                                             \
  __MXV_BOTH HIP_vector_type<T, N> operator op(U a, const HIP_vector_type<T, N>& b) {                     \
    return make_vector_type<T, N>(a) op b;                                                                \
  }
__MXV_VECTOR_OPERATOR(+)
__MXV_VECTOR_OPERATOR(-)
__MXV_VECTOR_OPERATOR(*)
__MXV_VECTOR_OPERATOR(/)
__MXV_VECTOR_OPERATOR(%)
__MXV_VECTOR_OPERATOR(&)
__MXV_VECTOR_OPERATOR(|)
__MXV_VECTOR_OPERATOR(^)
__MXV_VECTOR_OPERATOR(<<)
__MXV_VECTOR_OPERATOR(>>)

template <class T, unsigned N>
__MXV_BOTH bool operator==(const HIP_vector_type<T, N>& a, const HIP_vector_type<T, N>& b) {
  bool equal = true;
  for (unsigned i = 0; i < N; ++i) equal &= a[i] == b[i];
  return equal;
}
template <class T, unsigned N>
__MXV_BOTH bool operator!=(const HIP_vector_type<T, N>& a, const HIP_vector_type<T, N>& b) {
  return !(a == b);
}

// The makers are templates in form only, so that a file pays for just the vector types that it uses.
#define __MXV_VECTOR(name, T, N, parameters, ...)         \
  using name##N = HIP_vector_type<T, N>;                  \
  template <class Vector = name##N>                       \
  __MXV_BOTH constexpr Vector make_##name##N parameters { \
    return Vector(__VA_ARGS__);                           \
  }
#define __MXV_VECTORS(name, T)                       \
  __MXV_VECTOR(name, T, 1, (T x), x)                 \
  __MXV_VECTOR(name, T, 2, (T x, T y), x, y)         \
  __MXV_VECTOR(name, T, 3, (T x, T y, T z), x, y, z) \
  __MXV_VECTOR(name, T, 4, (T x, T y, T z, T w), x, y, z, w)
__MXV_VECTORS(char, char)
__MXV_VECTORS(uchar, unsigned char)
__MXV_VECTORS(short, short)
__MXV_VECTORS(ushort, unsigned short)
__MXV_VECTORS(int, int)
__MXV_VECTORS(uint, unsigned)
__MXV_VECTORS(long, long)
__MXV_VECTORS(ulong, unsigned long)
__MXV_VECTORS(longlong, long long)
__MXV_VECTORS(ulonglong, unsigned long long)
__MXV_VECTORS(float, float)
__MXV_VECTORS(double, double)
