#pragma once

#include "operations/operation.hpp"
#include "reference/moe.hpp"

// A case of the operation `moe`, as the model takes it.

namespace mxv::operations {

reference::MoeRules moe_rules(const Contract& contract);
reference::MoeLayer moe_layer(const Inputs& inputs);

}  // namespace mxv::operations
