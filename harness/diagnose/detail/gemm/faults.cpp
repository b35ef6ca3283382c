#include "diagnose/detail/gemm/faults.hpp"

#include <fmt/core.h>

#include "diagnose/detail/arrangement/search.hpp"
#include "diagnose/detail/gemm/activation.hpp"
#include "diagnose/detail/gemm/operands.hpp"
#include "diagnose/detail/gemm/splits.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

constexpr unsigned kAllOfA =
    part::kAQuantizer | part::kAScaleOffset | part::kACodes | part::kAScales | part::kADecoding;
constexpr unsigned kAllOfB = part::kBCodes | part::kBScales | part::kBRows | part::kNibbles | part::kBDecoding;

void add_quantizer_faults(const GemmInputs& inputs, const Hypothesis& expected, std::span<const Quantizer> quantizers,
                          std::vector<GemmFault>& faults) {
  if (inputs.a.size() == 0) return;
  if (!expected.a_unquantized) {
    faults.push_back({{{fault_name::kUnquantizedA},
                       "A is not quantised",
                       "Quantise A too; or, if the kernel is meant to be weight-only, pass --a-format bf16."},
                      kAllOfA,
                      [](Hypothesis& kernel) { kernel.a_unquantized = true; },
                      kFaultCost});
  }
  if (inputs.a_quantized) return;
  for (const Quantizer& quantizer : quantizers) {
    GemmFault fault{quantizer.description, part::kAQuantizer,
                    [&quantizer](Hypothesis& kernel) {
                      kernel.a_unquantized = false;
                      kernel.a_quantizer = &quantizer;
                    },
                    quantizer.cost};
    if (expected.a_unquantized && quantizer.convention != nullptr) {
      const std::string name(quantizer.convention->name);
      fault.description = {{name},
                           fmt::format("A is quantised, as {} does it", name),
                           "If that is meant, pass --a-format " + std::string(quantizer.format->name) + "."};
      fault.cost = kFaultCost;
    }
    if (fault.cost > 0) faults.push_back(std::move(fault));
  }
  for (const int offset : {-2, 2, -1, 1, -3, 3}) {
    if (expected.a_unquantized) break;
    faults.push_back(
        {{{fault_name::kScaleOffset},
          fmt::format("A is quantised with every scale byte {} too {}", std::abs(offset), offset > 0 ? "high" : "low"),
          offset_description(offset, *quantizers.front().format).fix},
         part::kAScaleOffset,
         [offset](Hypothesis& kernel) { kernel.a_scale_offset = offset; },
         kFaultCost});
  }
}

/// One operand, for the faults that either may have.
struct Side {
  const char* name;
  Decoding Hypothesis::* decoding;
  unsigned part;
  const reference::ElementFormat* format;  ///< Null if it is not quantised.
};

constexpr struct {
  ScaleMeaning meaning;
  const char* name;
  const char* clause;
} kScaleMeanings[] = {
    {ScaleMeaning::byte, "scale-byte-as-factor", "each scale byte of {} is itself used as the factor"},
    {ScaleMeaning::exponent, "scale-byte-as-factor", "each scale byte of {}, less 127, is used as the factor"},
    {ScaleMeaning::reciprocal, "scales-inverted", "the codes of {} are divided by their scales"},
    {ScaleMeaning::ignored, "scales-ignored", "the scales of {} are not applied"},
};

/// The same mistake in every one of `sides`.
void add_decoding_faults(std::vector<Side> sides, std::vector<GemmFault>& faults) {
  if (std::ranges::any_of(sides, [](const Side& side) { return side.format == nullptr; })) return;
  const std::string_view subject = sides.size() == 1 ? sides[0].name : "A and B";
  const auto add = [&](const char* name, std::string clause, const char* fix, auto change) {
    faults.push_back({{{name}, std::move(clause), fix},
                      sides.front().part | sides.back().part,
                      [sides, change](Hypothesis& kernel) {
                        for (const Side& side : sides) change(kernel.*side.decoding);
                      },
                      kFaultCost});
  };
  for (const auto& row : kScaleMeanings) {
    add(row.name, fmt::format(fmt::runtime(row.clause), subject),
        "Multiply by 2^(byte - 127): as a float32, its bits are byte << 23.",
        [meaning = row.meaning](Decoding& decoding) { decoding.scales = meaning; });
  }
  add("subnormals-flushed", fmt::format("the subnormal codes of {} are taken for zero", subject),
      "A code whose exponent field is 0 is its mantissa times the least step.",
      [](Decoding& decoding) { decoding.codes = CodeMeaning::subnormals_flushed; });
  std::vector<std::string> confusions;
  for (const Side& side : sides) {
    const reference::ElementFormat* other = format_of_same_width(*side.format);
    if (other == nullptr) return;
    confusions.push_back(fmt::format("{} is decoded as {}", side.name, other->name));
  }
  add("other-format", listed(confusions), "Check the format codes of the MFMA: cbsz is A's, and blgp is B's.",
      [](Decoding& decoding) { decoding.codes = CodeMeaning::other_format; });
}

void add_nibble_faults(const Side& a, const Side& b, std::vector<GemmFault>& faults) {
  const auto is_fp4 = [](const Side& side) { return side.format != nullptr && *side.format == reference::kMxfp4; };
  // Where both are MXFP4, a wrong order in A has the effect of the inverse order in B.
  const Side& side = is_fp4(b) ? b : a;
  if (!is_fp4(side)) return;
  for (const NibbleFault& nibbles : nibble_faults()) {
    Description description = nibbles.description;
    const bool either = is_fp4(a) && is_fp4(b) && nibbles.order == NibbleOrder::high_first;
    description.clause.insert(0, either ? "in A or in B, but not in both, " : fmt::format("in {}, ", side.name));
    faults.push_back(
        {std::move(description), part::kNibbles,
         [member = side.decoding, order = nibbles.order](Hypothesis& kernel) { (kernel.*member).nibbles = order; },
         kFaultCost});
  }
}

/// Of the numbers, and not of the packed bytes: B after it is dequantised, and A before it is quantised.
void add_transpositions(const Side& side, unsigned parts, reference::Extent extent, std::vector<GemmFault>& faults) {
  if (extent.rows == 1) return;
  const auto add = [&](Transposition transposition, const char* clause) {
    faults.push_back(
        {{{fault_name::kTransposed},
          fmt::format(fmt::runtime(clause), side.name),
          fmt::format(
              "The product is A * B^T, with K along the rows of both. Check the strides and any transpose of {}.",
              side.name)},
         parts,
         [member = side.decoding, transposition](Hypothesis& kernel) {
           (kernel.*member).transposition = transposition;
         },
         kFaultCost});
  };
  if (extent.rows == extent.cols) return add(Transposition::read_by_columns, "{} is used transposed");
  add(Transposition::read_by_columns,
      "{} is used transposed: its values lie row by row, and are read column by column");
  add(Transposition::stored_by_columns,
      "{} is used transposed: its values lie column by column, and are read row by row");
}

void add_operand_faults(const GemmInputs& inputs, const Hypothesis& expected, std::vector<GemmFault>& faults) {
  const Side a{"A", &Hypothesis::a, part::kADecoding,
               inputs.a_quantized       ? inputs.a_quantized->format
               : expected.a_unquantized ? nullptr
                                        : expected.a_quantizer->format};
  const Side b{"B", &Hypothesis::b, part::kBDecoding, inputs.b.format};
  add_nibble_faults(a, b, faults);
  for (const std::vector<Side>& sides : {std::vector{b}, {a}, {a, b}}) add_decoding_faults(sides, faults);
  add_transpositions(b, kAllOfB | part::kBTransposed, {inputs.b.rows, inputs.b.k}, faults);
  if (!inputs.a_quantized) add_transpositions(a, part::kADecoding, {inputs.a.rows(), inputs.a.cols()}, faults);
}

void add_weight_faults(const GemmInputs& inputs, std::vector<GemmFault>& faults) {
  for (const auto when : {&Hypothesis::b_rows_after, &Hypothesis::b_rows_before}) {
    for (const ArrangementFault& gate_up : gate_up_faults()) {
      if (!gate_up.apply({inputs.b.rows, 1}).possible()) continue;
      Description description = gate_up.description;
      description.clause.insert(0, "in B, ");
      faults.push_back({std::move(description), part::kBRows,
                        [when, &gate_up](Hypothesis& kernel) { kernel.*when = &gate_up; }, kFaultCost});
    }
  }
  if (inputs.b_original.size() == 0) return;
  faults.push_back(
      {{{fault_name::kUnquantizedB}, "B is not quantised", "Compare with the product of the quantised operands."},
       kAllOfB,
       [](Hypothesis& kernel) { kernel.b_unquantized = true; },
       kFaultCost});
}

void add_bias_faults(std::vector<GemmFault>& faults) {
  const auto add = [&](BiasUse use, std::string clause, const char* fix) {
    faults.push_back({{{"bias"}, std::move(clause), fix},
                      part::kBias,
                      [use](Hypothesis& kernel) { kernel.bias = use; },
                      kFaultCost});
  };
  add({.times = 0}, "the bias is not added", "Add bias[n] to each output of column n.");
  for (const double times : {2, 3, 4, 5, 6, 7, 8, 16, 32})
    add({.times = times}, fmt::format("the bias is added {} times", times),
        "Where K is split, add the bias in one part only.");
  add({.by_row = true}, "the bias is indexed by the row", "Add bias[n] to each output of column n.");
  add({.after_rounding = true}, "the bias is added after the sum is rounded", "Add it in float32, and round once.");
}

void add_activation_faults(const Hypothesis& expected, std::vector<GemmFault>& faults) {
  for (const Activation activation : kActivations) {
    if (activation == expected.activation) continue;
    faults.push_back({{{"activation"},
                       fmt::format("the activation is {}, not {}", name_of(activation), name_of(expected.activation)),
                       fmt::format("If that is meant, pass --activation {}.", name_of(activation))},
                      part::kActivation,
                      [activation](Hypothesis& kernel) { kernel.activation = activation; },
                      kFaultCost});
  }
}

void add_output_faults(const GemmInputs& inputs, const Hypothesis& expected, std::vector<GemmFault>& faults) {
  const std::string_view type = expected.output->name;
  const auto add_rounding = [&](Rounding rounding, const char* name, std::string clause, const char* fix) {
    faults.push_back({{{name}, std::move(clause), fix},
                      part::kRounding,
                      [rounding](Hypothesis& kernel) { kernel.rounding = rounding; },
                      kFaultCost});
  };
  const bool is_bf16 = *expected.output == reference::kBf16;
  const char* fix = is_bf16 ? "Round to nearest even: use __float2bfloat16 or a cast to __bf16, or add 0x7FFF plus bit "
                              "16 before the shift."
                            : "Round to nearest even: use __float2half, and not v_cvt_pkrtz_f16_f32.";
  if (expected.output->bits() == 16) {
    add_rounding(Rounding::truncated, fault_name::kOutputTruncated,
                 fmt::format("the output is truncated to {}, not rounded", type), fix);
    add_rounding(Rounding::ties_away, "output-ties-away",
                 fmt::format("the output is rounded to {} with ties away from zero", type), fix);
  }
  if (!is_bf16) {
    add_rounding(Rounding::through_bf16, "output-via-bf16",
                 fmt::format("the output is rounded to bf16 before it becomes {}", type),
                 "Convert the float32 sum directly; or, if bf16 is meant, say that the output's type is bf16.");
  }
  if (rows_of_a(inputs) == 1 || inputs.b.rows == 1) return;
  faults.push_back({{{fault_name::kTransposed}, "C is stored transposed", "Store element (m, n) at m * N + n."},
                    part::kOutputOrder,
                    [](Hypothesis& kernel) { kernel.c_transposed = true; },
                    kFaultCost});
}

}  // namespace

std::vector<GemmFault> known_faults(const GemmInputs& inputs, const Hypothesis& expected,
                                    std::span<const Quantizer> quantizers) {
  std::vector<GemmFault> faults;
  add_quantizer_faults(inputs, expected, quantizers, faults);
  add_operand_faults(inputs, expected, faults);
  add_weight_faults(inputs, faults);
  if (!inputs.bias.empty()) add_bias_faults(faults);
  if (expected.activation != Activation::none) add_activation_faults(expected, faults);
  add_output_faults(inputs, expected, faults);
  for (GemmFault& fault : misreadings(inputs, expected, 1)) faults.push_back(std::move(fault));
  for (GemmFault& fault : split_faults(inputs.b.k / reference::kBlockSize)) faults.push_back(std::move(fault));
  return faults;
}

}  // namespace mxv::diagnose
