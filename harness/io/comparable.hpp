#pragma once

#include "io/operands.hpp"

namespace mxv::io {

/// Gives two tensors elements of one size, so that they can be compared bit by bit. An integer view of the other's
/// bytes becomes such elements again, and real numbers of two types are both widened to F64. Returns whether they
/// were widened. Throws InputError if a type holds no numbers to widen.
bool make_comparable(Operand& first, Operand& second);

}  // namespace mxv::io
