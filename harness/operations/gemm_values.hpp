// What the GEMM and the quantiser share: their axes, and the values of A and B.
#pragma once

#include "diagnose/stored.hpp"
#include "operations/operation.hpp"

namespace mxv::operations {

/// Gives the operation those of M, N and K that `axes` names, with the suites' sizes and classes of values.
void set_gemm_plan(Operation& operation, const Contract& contract, std::string_view axes);

struct GemmValues {
  /// Empty if the kernel neither quantises A nor takes it in bf16.
  reference::Matrix<reference::Bf16> a;
  /// Empty unless asked for.
  reference::Matrix<reference::Bf16> b;
  reference::Quantized a_q;
  reference::Quantized b_q;
  std::vector<float> bias;
};

GemmValues gemm_values(const Contract& contract, const Recipe& recipe, bool quantizes_a, bool keep_b);

/// The scale layout, with rows padded even where it would refuse their number.
reference::Layout activation_scale_layout(const Contract& contract);

/// For diagnosis. Null layouts are row-major.
diagnose::StoredMatrix as_stored(const reference::ElementFormat& format, std::size_t rows, std::size_t k,
                                 std::span<const std::uint8_t> data, const reference::Layout* data_layout,
                                 std::span<const std::uint8_t> scale, const reference::Layout* scale_layout);

}  // namespace mxv::operations
