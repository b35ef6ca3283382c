#pragma once

#include "diagnose/gemm.hpp"

namespace mxv::diagnose {

inline constexpr std::array kActivations{Activation::silu, Activation::gelu, Activation::gelu_tanh,
                                         Activation::swiglu_oai};

/// Both ends are included.
struct ValueRange {
  double low = 0;
  double high = 0;
};

double activate(Activation activation, double gate, double up);

/// What a kernel may get, before it rounds the output, from sums in these ranges: one range for each place where
/// kernels round to `output` on the way (nowhere, the two sums, and the activated gate too).
std::array<ValueRange, 3> activated_ranges(Activation activation, ValueRange gate, ValueRange up,
                                           const reference::ElementFormat& output);

}  // namespace mxv::diagnose
