#pragma once

#include <array>
#include <vector>

#include "emulator/wave.hpp"

namespace mxv::emulator::isa {

/// One element of A or of B, in the registers of `Op::src[0]` or `[1]`.
struct MatrixFactor {
  uint8_t lane;
  uint8_t scale_lane;
  uint8_t width;
  uint16_t first_bit;
  float value;  ///< With its scale.
};

using MatrixTerm = std::array<MatrixFactor, 2>;

/// The products that a matrix instruction adds into one lane of register `part` of its result. Empty if it is sparse.
std::vector<MatrixTerm> matrix_terms(const Wave& wave, const Op& op, unsigned part, unsigned lane);

/// The same for an instruction on several blocks, to which `matrix_terms` passes those on.
std::vector<MatrixTerm> block_terms(const Wave& wave, const Op& op, unsigned part, unsigned lane);

}  // namespace mxv::emulator::isa
