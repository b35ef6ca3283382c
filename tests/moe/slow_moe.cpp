#include "slow_moe.hpp"

#include <cmath>

namespace mxv::testing {
namespace {

using namespace reference;
using Values = std::vector<float>;

float bf16_if(bool condition, float x) { return condition ? to_float(to_bf16(x)) : x; }

Values through(const ActivationQuantizer& quantizer, Values values) {
  if (*quantizer.format == kBf16) return values;
  const Matrix<float> result =
      dequantize(quantize(MatrixView<float>(values.data(), 1, values.size()), quantizer.rules, *quantizer.format));
  return {result.data(), result.data() + result.size()};
}

Values times_transposed(const Values& row, const Quantized& weights, const Values& bias) {
  const Matrix<float> matrix = dequantize(weights);
  Values product(matrix.rows());
  for (std::size_t col = 0; col < product.size(); ++col) {
    for (std::size_t k = 0; k < row.size(); ++k) product[col] += row[k] * matrix(col, k);
    if (!bias.empty()) product[col] += bias[col];
  }
  return product;
}

float activated(float gate, float up, MoeActivation activation, HRounding rounding) {
  const bool each_step = rounding == HRounding::every_step;
  const bool rounds_inputs = rounding != HRounding::none && rounding != HRounding::h;
  gate = bf16_if(rounds_inputs, gate);
  up = bf16_if(rounds_inputs, up);
  float argument = gate;
  if (activation == MoeActivation::swiglu) {
    gate = std::fmin(gate, 7.0F);
    argument = bf16_if(each_step, 1.702F * gate);
    up = bf16_if(each_step, std::fmax(std::fmin(up, 7.0F), -7.0F) + 1);
  }
  const float sigmoid = bf16_if(each_step, 1 / (1 + std::exp(-argument)));
  return bf16_if(each_step || rounding == HRounding::gate_up_activation_h, gate * sigmoid) * up;
}

Values expert_output(const Values& x, const MoeExpert& expert, float weight, const MoeRules& rules,
                     HRounding rounding) {
  const Values both = times_transposed(through(rules.x, x), expert.w13, expert.b13);
  Values h(both.size() / 2);
  for (std::size_t i = 0; i < h.size(); ++i) {
    const float value = rules.gate_up == GateUp::halves
                            ? activated(both[i], both[h.size() + i], rules.activation, rounding)
                            : activated(both[2 * i], both[2 * i + 1], rules.activation, rounding);
    h[i] = bf16_if(rounding != HRounding::none && rounding != HRounding::gate_up, value * weight);
  }
  return times_transposed(through(rules.h, h), expert.w2, expert.b2);
}

}  // namespace

Matrix<float> slow_moe(const MoeLayer& layer, const MoeRules& rules, MoeReading reading, bool bf16_sum) {
  using enum SumRounding;
  const bool early = rules.weighted == Weighted::h;
  Matrix<float> y(layer.x.rows(), layer.hidden());
  for (std::size_t token = 0; token < y.rows(); ++token) {
    const Values x(layer.x.row(token).begin(), layer.x.row(token).end());
    for (std::size_t slot = 0; slot < layer.top_k(); ++slot) {
      if (layer.ids(token, slot) < 0) continue;
      const float weight = layer.weights(token, slot);
      const Values outputs =
          expert_output(x, layer.expert(layer.ids(token, slot)), early ? weight : 1, rules, reading.h);
      for (std::size_t col = 0; col < y.cols(); ++col) {
        const float term = bf16_if(reading.sum != none && reading.sum != weighted, outputs[col]) *
                           bf16_if(reading.sum == weights_output_weighted, early ? 1 : weight);
        y(token, col) = bf16_if(bf16_sum, y(token, col) + bf16_if(reading.sum != none && reading.sum != output, term));
      }
    }
  }
  for (float& value : y.flat()) value = round_to(*rules.output, value);
  return y;
}

}  // namespace mxv::testing
