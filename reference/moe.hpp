#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference/judge.hpp"

// The mixture-of-experts layer, and the outputs that a right kernel may give (docs/moe.md). For token t and slot s,
// with e = ids(t, s) and Q the quantiser:
//
//   gate, up = Q(x[t]) * w13[e]^T + b13[e]
//   h        = activation(gate, up)
//   y[t]     = sum over s of weights(t, s) * (Q(h) * w2[e]^T + b2[e])

namespace mxv::reference {

enum class MoeActivation {
  silu,    ///< gate * sigmoid(gate) * up
  swiglu,  ///< gpt-oss's: gate * sigmoid(1.702 gate) * (up + 1), with gate at most 7, and up within 7 of zero.
};

/// Which rows of w13 are the gate's.
enum class GateUp {
  halves,       ///< The first half.
  interleaved,  ///< The even ones.
};

/// What the routing weight multiplies.
enum class Weighted {
  output,  ///< Each expert's output.
  h,       ///< h, before it is quantised.
};

std::string_view name_of(MoeActivation activation);
std::string_view name_of(GateUp gate_up);
std::string_view name_of(Weighted weighted);
/// Each throws InputError, listing the names, if there is none.
MoeActivation find_moe_activation(std::string_view name);
GateUp find_gate_up(std::string_view name);
Weighted find_weighted(std::string_view name);

/// The Q of x or of h. In bf16 it changes nothing.
struct ActivationQuantizer {
  const ElementFormat* format = &kMxfp4;
  QuantRules rules = find_convention(kDefaultConvention).rules;
};

/// Which layer a kernel is meant to compute.
struct MoeRules {
  ActivationQuantizer x;
  ActivationQuantizer h;
  MoeActivation activation = MoeActivation::silu;
  GateUp gate_up = GateUp::halves;
  Weighted weighted = Weighted::output;
  const ElementFormat* output = &kBf16;
  /// A looser contract: up to this many parts of an output are added in bf16. Up to top_k, they are whole slots.
  unsigned bf16_partials = 0;
};

struct MoeExpert {
  Quantized w13;           ///< 2 inter x hidden.
  Quantized w2;            ///< hidden x inter.
  std::vector<float> b13;  ///< Empty, or one for each row of w13.
  std::vector<float> b2;
};

struct MoeLayer {
  Matrix<float> x;           ///< m x hidden.
  Matrix<std::int32_t> ids;  ///< m x top_k. A negative one marks an unused slot.
  Matrix<float> weights;     ///< m x top_k.
  std::size_t inter = 0;
  std::size_t experts = 0;
  /// Asked only for experts that a token is routed to, so the others need never be read.
  std::function<MoeExpert(std::size_t)> expert;

  std::size_t hidden() const { return x.cols(); }
  std::size_t top_k() const { return ids.cols(); }
};

/// What a kernel rounds to bf16 on the way from gate and up to h.
enum class HRounding : std::uint8_t {
  h,
  none,
  gate_up_h,
  gate_up,
  gate_up_activation_h,  ///< The activated gate too, as F.silu on a bf16 tensor does.
  every_step,            ///< The sigmoid and its argument too.
};

/// What it rounds to bf16 on the way from the experts' outputs to their sum.
enum class SumRounding : std::uint8_t { none, weighted, output, output_weighted, weights_output_weighted };

/// One right way to compute the layer. Q is a step function, so no single tolerance covers two of them and stays tight.
struct MoeReading {
  HRounding h = HRounding::h;
  SumRounding sum = SumRounding::none;
  bool operator==(const MoeReading&) const = default;
};

/// The likeliest comes first, and those that share an `HRounding` are neighbours.
std::span<const MoeReading> moe_readings();

/// "rounds nothing to bf16 before the sum", or "rounds h and each weighted output to bf16".
std::string describe(MoeReading reading);

/// All the values that a kernel may hold for one number.
struct Span {
  double low = 0;
  double high = 0;

  double middle() const { return (low + high) / 2; }
  double magnitude() const { return std::max(std::abs(low), std::abs(high)); }
};

/// A float32 sum, with what bounds the error of adding it to others.
struct SumSpan {
  Span value;
  double magnitude = 0;        ///< Of its terms, added.
  double block_magnitude = 0;  ///< Of the sums of its blocks of 32 terms, added.
  double quantum = 0;          ///< A power of two that divides every term; 0 if the sum is not exact.
};

/// Computes each stage when it is first needed. Matrices have one row for each slot of each token.
class MoeModel {
 public:
  /// Keeps a reference to `layer`. Throws InputError if its sizes disagree or it routes to an expert that it lacks.
  MoeModel(const MoeLayer& layer, const MoeRules& rules);

  /// Rows whose token meets NaN, Inf or an overflow are `Demand::unspecified`.
  Product<float> bounds(MoeReading reading);

  /// Before it is quantised.
  Matrix<Span> h(HRounding rounding) const;
  /// Before they are weighted. Valid until another rounding is asked for.
  const Matrix<SumSpan>& expert_outputs(HRounding rounding);

 private:
  const MoeLayer& layer_;
  MoeRules rules_;
  std::vector<std::vector<std::size_t>> slots_of_expert_;
  Matrix<Span> gate_up_;
  std::optional<HRounding> rounding_of_outputs_;
  Matrix<SumSpan> outputs_;
};

struct MoeJudgement : ProductJudgement<float> {
  MoeReading reading;  ///< The first that explains every output, or else the one that explains most.
  Product<float> expected;
};

/// Throws InputError if `y` is not m x hidden.
MoeJudgement judge_moe(MoeModel& model, MatrixView<float> y);

}  // namespace mxv::reference
