#pragma once

#include "reference/moe.hpp"

namespace mxv::testing {

/// The layer as one kernel would compute it: in float32, element by element, rounding where `reading` says. It has no
/// intervals, and shares only the quantiser of one block with the model. With `bf16_sum`, slots are added in bf16.
reference::Matrix<float> slow_moe(const reference::MoeLayer& layer, const reference::MoeRules& rules,
                                  reference::MoeReading reading, bool bf16_sum = false);

}  // namespace mxv::testing
