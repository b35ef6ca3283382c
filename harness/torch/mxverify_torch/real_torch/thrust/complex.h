// torch's own headers include this one of rocThrust's, for their complex numbers. Nothing here is defined, so code that
// really uses those does not build.
#pragma once

namespace thrust {

template <class T>
struct complex {
  T real() const;
  T imag() const;
};

#define MXV_DECLARE(name)       \
  template <class... Arguments> \
  void name(Arguments...);
// clang-format off
MXV_DECLARE(abs) MXV_DECLARE(polar) MXV_DECLARE(exp) MXV_DECLARE(log) MXV_DECLARE(log10) MXV_DECLARE(sqrt)
MXV_DECLARE(pow) MXV_DECLARE(sin) MXV_DECLARE(cos) MXV_DECLARE(tan) MXV_DECLARE(asin) MXV_DECLARE(acos)
MXV_DECLARE(atan) MXV_DECLARE(sinh) MXV_DECLARE(cosh) MXV_DECLARE(tanh) MXV_DECLARE(asinh) MXV_DECLARE(acosh)
MXV_DECLARE(atanh)
// clang-format on
#undef MXV_DECLARE

}  // namespace thrust
