#include "diagnose/gemm/faults.hpp"

#include <fmt/core.h>

#include "diagnose/arrangement/matcher.hpp"
#include "diagnose/gemm/operands.hpp"
#include "diagnose/gemm/splits.hpp"

namespace mxv::diagnose {
namespace {

constexpr unsigned kAllOfA = part::kAQuantizer | part::kAScaleOffset | part::kACodes | part::kAScales;
constexpr unsigned kAllOfB = part::kBCodes | part::kBScales | part::kBRows | part::kNibbles;

void add_quantizer_faults(const GemmInputs& inputs, const Hypothesis& expected, std::span<const Quantizer> quantizers,
                          std::vector<Fault>& faults) {
  if (inputs.a.size() == 0) return;
  if (!expected.a_unquantized) {
    faults.push_back({{{slip::kUnquantizedA},
                       "A is not quantised (W4A16)",
                       "Quantise A too; or, if the kernel is meant to be weight-only, pass --weight-only."},
                      kAllOfA,
                      [](Hypothesis& kernel) { kernel.a_unquantized = true; },
                      kFaultCost});
  }
  if (inputs.a_quantized) return;
  for (const Quantizer& quantizer : quantizers) {
    Fault fault{quantizer.account, part::kAQuantizer,
                [&quantizer](Hypothesis& kernel) {
                  kernel.a_unquantized = false;
                  kernel.a_quantizer = &quantizer;
                },
                quantizer.cost};
    if (expected.a_unquantized && quantizer.convention != nullptr) {
      const std::string name(quantizer.convention->name);
      fault.account = {{name}, fmt::format("A is quantised, as {} does it", name), "This is W4A4: drop --weight-only."};
      fault.cost = kFaultCost;
    }
    if (fault.cost > 0) faults.push_back(std::move(fault));
  }
  for (const int offset : {-2, 2, -1, 1, -3, 3}) {
    if (expected.a_unquantized) break;
    faults.push_back(
        {{{slip::kScaleOffset},
          fmt::format("A is quantised with every scale byte {} too {}", std::abs(offset), offset > 0 ? "high" : "low"),
          offset_account(offset).fix},
         part::kAScaleOffset,
         [offset](Hypothesis& kernel) { kernel.a_scale_offset = offset; },
         kFaultCost});
  }
}

void add_weight_faults(const GemmInputs& inputs, std::vector<Fault>& faults) {
  for (const NibbleSlip& nibbles : nibble_slips()) {
    Account account = nibbles.account;
    account.deed.insert(0, nibbles.order == NibbleOrder::high_first ? "in A or in B, but not in both, " : "in B, ");
    faults.push_back({std::move(account), part::kNibbles,
                      [order = nibbles.order](Hypothesis& kernel) { kernel.b_nibbles = order; }, kFaultCost});
  }
  for (const auto when : {&Hypothesis::b_rows_after, &Hypothesis::b_rows_before}) {
    for (const Slip& gate_up : gate_up_slips()) {
      if (!gate_up.apply({inputs.b.rows, 1}).possible()) continue;
      Account account = gate_up.account;
      account.deed.insert(0, "in B, ");
      faults.push_back({std::move(account), part::kBRows,
                        [when, &gate_up](Hypothesis& kernel) { kernel.*when = &gate_up; }, kFaultCost});
    }
  }
  if (inputs.b_original.size() == 0) return;
  faults.push_back(
      {{{slip::kUnquantizedB}, "B is not quantised", "Compare with the product of the quantised operands."},
       kAllOfB,
       [](Hypothesis& kernel) { kernel.b_unquantized = true; },
       kFaultCost});
}

void add_output_faults(const GemmInputs& inputs, std::vector<Fault>& faults) {
  constexpr const char* kRoundingFix =
      "Round to nearest even: use __float2bfloat16 or a cast to __bf16, or add 0x7FFF plus bit 16 before the shift.";
  faults.push_back({{{slip::kOutputTruncated}, "the output is truncated to bf16, not rounded", kRoundingFix},
                    part::kRounding,
                    [](Hypothesis& kernel) { kernel.rounding = Rounding::truncated; },
                    kFaultCost});
  faults.push_back({{{"output-ties-away"}, "the output is rounded to bf16 with ties away from zero", kRoundingFix},
                    part::kRounding,
                    [](Hypothesis& kernel) { kernel.rounding = Rounding::ties_away; },
                    kFaultCost});
  if (rows_of_a(inputs) == 1 || inputs.b.rows == 1) return;
  faults.push_back({{{slip::kTransposed}, "C is stored transposed", "Store element (m, n) at m * N + n."},
                    part::kOutputOrder,
                    [](Hypothesis& kernel) { kernel.c_transposed = true; },
                    kFaultCost});
}

}  // namespace

std::vector<Fault> known_faults(const GemmInputs& inputs, const Hypothesis& expected,
                                std::span<const Quantizer> quantizers) {
  std::vector<Fault> faults;
  add_quantizer_faults(inputs, expected, quantizers, faults);
  add_weight_faults(inputs, faults);
  add_output_faults(inputs, faults);
  for (Fault& fault : misreadings(inputs, expected, 1)) faults.push_back(std::move(fault));
  for (Fault& fault : split_faults(inputs.b.k / reference::kBlockSize)) faults.push_back(std::move(fault));
  return faults;
}

}  // namespace mxv::diagnose
