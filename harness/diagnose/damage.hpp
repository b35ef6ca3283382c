#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reference/gemm.hpp"
#include "reference/matrix.hpp"
#include "support/terminal.hpp"

namespace mxv::diagnose {

/// How one element compares. Every state but `right` is wrong; the last three say in which way.
enum class Cell : std::uint8_t { right, wrong, zero, nonfinite, unwritten };

using ErrorMap = reference::Matrix<Cell>;

/// The state of an output that is known to be wrong.
Cell wrong_cell(reference::Bf16 actual);
Cell wrong_cell(float actual);

/// Marks nothing `unwritten`: only whoever ran the kernel knows that.
ErrorMap error_map(const reference::ExactProduct& expected, reference::MatrixView<reference::Bf16> actual);
ErrorMap error_map(const reference::Product<float>& expected, reference::MatrixView<float> actual);

std::size_t count_wrong(const ErrorMap& map);

/// Where the wrong elements lie, as a phrase to follow a count: "from row 32 on", "in every second column, from
/// column 1", "spread over the whole matrix". Empty if there are none.
std::string describe_damage(const ErrorMap& map);

/// A picture of at most 16 by 64 characters, with axes and a legend. Each line is indented and ends in a newline.
std::string draw_damage(const ErrorMap& map, const Palette& palette);

}  // namespace mxv::diagnose
