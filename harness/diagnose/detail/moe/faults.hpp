#pragma once

#include "diagnose/detail/description.hpp"
#include "diagnose/moe.hpp"

namespace mxv::diagnose {

/// A fault of a MoE kernel, as the right kernel on other inputs or under other rules.
struct MoeFault {
  Description description;
  std::function<void(MoeInputs&, reference::MoeRules&)> apply;
};

/// Those that treat every token alike. The likeliest come first.
std::vector<MoeFault> moe_faults(const MoeInputs& inputs, const reference::MoeRules& rules);

/// Fits each of `wrong_tokens` as a weighted sum of experts' outputs, and gives the routing that this amounts to.
/// None if some token is no such sum.
std::optional<MoeFault> fit_routing(const MoeInputs& inputs, const reference::MoeRules& rules,
                                    reference::MatrixView<float> y, const std::vector<std::size_t>& wrong_tokens);

/// The same inputs for one token.
MoeInputs only_token(const MoeInputs& inputs, std::size_t token);

}  // namespace mxv::diagnose
