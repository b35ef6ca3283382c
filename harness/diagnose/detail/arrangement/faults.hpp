#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "diagnose/detail/arrangement/rearrangement.hpp"
#include "diagnose/detail/description.hpp"

// Mistakes in arranging bytes that show alike in a tensor, in a quantiser's output and in a GEMM's operands.

namespace mxv::diagnose {

struct ArrangementFault {
  Description description;
  std::function<Rearrangement(const Rearrangement&)> apply;
};

/// The gate and up rows of a fused matrix in another order. The first is the one that aiter's layouts build in.
const std::vector<ArrangementFault>& gate_up_faults();

/// A lane takes the scale of another lane, or another byte of its scale register.
const std::vector<ArrangementFault>& scale_swap_faults();

enum class NibbleOrder {
  low_first,
  high_first,
  ggml,       ///< Byte j of a block holds elements j and j + 16.
  from_ggml,  ///< What becomes of ordinary bytes that are unpacked as if they were ggml's.
};

std::string_view name_of(NibbleOrder order);

struct NibbleFault {
  NibbleOrder order;
  Description description;
};

/// Every order but `low_first`.
const std::vector<NibbleFault>& nibble_faults();

/// Byte `index` of `packed`, had it been packed in `order`. The ggml orders need whole blocks of 16 bytes.
std::uint8_t repacked(const std::uint8_t* packed, std::size_t index, NibbleOrder order);

}  // namespace mxv::diagnose
