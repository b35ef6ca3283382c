#include <fmt/format.h>

#include "reference/moe.hpp"
#include "support/find_by_name.hpp"

namespace mxv::reference {
namespace {

template <class Enum>
Enum find_either(std::string_view name, const char* what) {
  constexpr std::array kValues{Enum{0}, Enum{1}};
  return find_by_name(kValues, name, what, [](Enum value) { return name_of(value); });
}

using Names = std::vector<std::string_view>;

Names rounded_values(HRounding rounding) {
  switch (rounding) {
    case HRounding::h:
      return {"h"};
    case HRounding::none:
      return {};
    case HRounding::gate_up_h:
      return {"gate", "up", "h"};
    case HRounding::gate_up:
      return {"gate", "up"};
    case HRounding::gate_up_activation_h:
      return {"gate", "up", "the activated gate", "h"};
    case HRounding::every_step:
      return {"gate", "up", "each step of the activation", "h"};
  }
  return {};
}

Names rounded_values(SumRounding rounding) {
  switch (rounding) {
    case SumRounding::none:
      return {};
    case SumRounding::weighted:
      return {"each weighted output"};
    case SumRounding::output:
      return {"each expert's output"};
    case SumRounding::output_weighted:
      return {"each expert's output", "each weighted output"};
    case SumRounding::weights_output_weighted:
      return {"the routing weights", "each expert's output", "each weighted output"};
  }
  return {};
}

}  // namespace

std::string_view name_of(MoeActivation activation) { return activation == MoeActivation::silu ? "silu" : "swiglu"; }
std::string_view name_of(GateUp gate_up) { return gate_up == GateUp::halves ? "halves" : "interleaved"; }
std::string_view name_of(Weighted weighted) { return weighted == Weighted::output ? "output" : "h"; }

MoeActivation find_moe_activation(std::string_view name) { return find_either<MoeActivation>(name, "activation"); }
GateUp find_gate_up(std::string_view name) { return find_either<GateUp>(name, "order of gate and up"); }
Weighted find_weighted(std::string_view name) { return find_either<Weighted>(name, "place for the routing weight"); }

std::span<const MoeReading> moe_readings() {
  static const std::vector<MoeReading> all = [] {
    std::vector<MoeReading> readings;
    for (int h = 0; h <= static_cast<int>(HRounding::every_step); ++h) {
      for (int sum = 0; sum <= static_cast<int>(SumRounding::weights_output_weighted); ++sum)
        readings.push_back({static_cast<HRounding>(h), static_cast<SumRounding>(sum)});
    }
    return readings;
  }();
  return all;
}

std::string describe(MoeReading reading) {
  Names names = rounded_values(reading.h);
  for (const std::string_view name : rounded_values(reading.sum)) names.push_back(name);
  if (names.empty()) return "rounds nothing to bf16 before the sum";
  return fmt::format("rounds {}{}{} to bf16", fmt::join(names.begin(), names.end() - 1, ", "),
                     names.size() > 1 ? " and " : "", names.back());
}

}  // namespace mxv::reference
