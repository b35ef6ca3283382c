#pragma once

#include <functional>
#include <optional>
#include <string>

#include "diagnose/diagnosis.hpp"
#include "diagnose/stored.hpp"
#include "reference/moe.hpp"

namespace mxv::diagnose {

/// One of the two weight tensors. An expert is read only when it is needed.
using StoredExperts = std::function<StoredMatrix(std::size_t expert)>;

/// What a kernel for the MoE layer was given.
struct MoeInputs {
  reference::Matrix<float> x;
  reference::Matrix<std::int32_t> ids;
  reference::Matrix<float> weights;
  std::size_t experts = 0;
  StoredExperts w13;
  StoredExperts w2;
  reference::Matrix<float> b13;  ///< Empty, or one row for each expert.
  reference::Matrix<float> b2;
};

/// It refers to `inputs`.
reference::MoeLayer layer_of(const MoeInputs& inputs);

/// Runs the kernel again with other routing weights. Returns its output, or nothing if it gave none.
using RunMoe = std::function<std::optional<reference::Matrix<float>>(const reference::Matrix<float>& weights)>;

struct MoeDiagnosis : Diagnosis {
  reference::Matrix<reference::Bf16> expected;  ///< For display.
  std::string reading;                          ///< What the kernel rounds; empty unless `as_expected`.
  double exact_share = 0;                       ///< Of the outputs: those that had a single allowed value.
};

/// Finds what the kernel did to get `y`. Throws InputError if the sizes disagree, or no output can be judged.
MoeDiagnosis diagnose_moe(const MoeInputs& inputs, reference::MatrixView<float> y,
                          const reference::MoeRules& rules = {}, const RunMoe& rerun = {});

}  // namespace mxv::diagnose
