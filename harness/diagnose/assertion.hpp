#pragma once

#include <functional>
#include <optional>
#include <string>

#include "diagnose/gemm.hpp"
#include "reference/gemm.hpp"

namespace mxv::diagnose {

/// What a test says when it fails: nothing if `expected` allows `c`, and otherwise the cause, the first wrong outputs
/// and a map of them. `inputs` is called only then. Throws InputError if the shapes differ.
std::optional<std::string> explain_wrong_product(const reference::ExactProduct& expected,
                                                 reference::MatrixView<reference::Bf16> c,
                                                 const reference::Convention& convention,
                                                 const std::function<GemmInputs()>& inputs);

/// The same for any formats and any type of output.
std::optional<std::string> explain_wrong_product(const reference::Product<float>& expected,
                                                 reference::MatrixView<float> c, const GemmExpectation& expectation,
                                                 const std::function<GemmInputs()>& inputs);

}  // namespace mxv::diagnose
