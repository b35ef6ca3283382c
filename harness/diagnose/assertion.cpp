#include "diagnose/assertion.hpp"

#include <fmt/core.h>

#include "reference/judge.hpp"

namespace mxv::diagnose {
namespace {

using reference::to_float;

template <class Value>
std::optional<std::string> explain_if_wrong(const reference::Product<Value>& expected, reference::MatrixView<Value> c,
                                            const GemmExpectation& expectation,
                                            const std::function<GemmInputs()>& inputs) {
  constexpr std::size_t kMostListed = 4;
  const auto judgement = reference::judge(expected, c, kMostListed);
  if (judgement.passed()) return std::nullopt;

  const ErrorMap errors = error_map(expected, c);
  std::string text =
      fmt::format("{} of {} outputs are wrong, {}.\n", judgement.wrong, judgement.outputs, describe_damage(errors));
  text += explain(diagnose_gemm(inputs(), c, expectation));
  for (const auto& [row, col, actual, allowed] : judgement.first_wrong) {
    text += fmt::format("C[{}, {}] is {}, not {}", row, col, to_float(actual), to_float(allowed.nearest));
    if (allowed.lowest != allowed.highest) {
      text += fmt::format(" ({} to {} is allowed)", to_float(allowed.lowest), to_float(allowed.highest));
    }
    text += '\n';
  }
  if (judgement.is_close()) text += "The usual rtol = atol = 0.01 would have accepted this.\n";
  return text + draw_damage(errors, {});
}

}  // namespace

std::optional<std::string> explain_wrong_product(const reference::ExactProduct& expected,
                                                 reference::MatrixView<reference::Bf16> c,
                                                 const reference::Convention& convention,
                                                 const std::function<GemmInputs()>& inputs) {
  return explain_if_wrong(expected, c, {&convention}, inputs);
}

std::optional<std::string> explain_wrong_product(const reference::Product<float>& expected,
                                                 reference::MatrixView<float> c, const GemmExpectation& expectation,
                                                 const std::function<GemmInputs()>& inputs) {
  return explain_if_wrong(expected, c, expectation, inputs);
}

}  // namespace mxv::diagnose
