#pragma once

#include "tools/sanitizer/shadow_registers.hpp"

namespace mxv::sanitizer {

/// Carries taint through an instruction that computes, with no rule for any one instruction: it is executed on a
/// copy of the wave with other values in the tainted bits, and with other guesses where the hardware is unspecified.
/// The bits of the result that then change are tainted. So masking, selecting and multiplying by zero end a taint
/// exactly where they end the dependence.
class Reexecution {
 public:
  void propagate(const Wave& wave, const Op& op, ShadowRegisters& shadow, const Origin& origin, bool vary_guess);

 private:
  struct Input {
    Register number;
    Row bits;
    /// Replaces a scalar register in the trial at hand.
    std::optional<uint32_t> outcome;
  };
  struct Output {
    Register number;
    Row actual;
    Row changed;
    Row latest;
  };

  void run(const Wave& wave, const Op& op, unsigned trial, bool vary_guess);
  bool has_only_nan_to_fear(const Op& op) const;
  void keep_below_nan(const Wave& wave, const Op& op, const ShadowRegisters& shadow);
  void taint_comparison(const Wave& wave, const Op& op, const ShadowRegisters& shadow);

  std::unique_ptr<Wave> copy_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
};

}  // namespace mxv::sanitizer
