// torch's own headers include this one of rocThrust's, for conversions that extensions do not use.
#pragma once

namespace thrust {

template <class T>
struct complex {
  T real() const;
  T imag() const;
};

}  // namespace thrust
