#pragma once

#include "findings/slice.hpp"
#include "tools/trace/recording.hpp"

namespace mxv::trace {

enum class Arithmetic : uint8_t { none, add, multiply, multiply_add, dot, extreme };

/// What an instruction does with its sources, as its name tells. An addition of integers is `none`, since those mostly
/// round or pack.
Arithmetic arithmetic_of(const Op& op);

/// The bits of each element that a dot-product instruction multiplies.
unsigned dot_width(const Op& op);

Slice::Step step_of(const Event& event);

}  // namespace mxv::trace
