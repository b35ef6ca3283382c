#include "tools/trace/arithmetic.hpp"

#include <algorithm>

namespace mxv::trace {

using namespace emulator;

namespace {

bool mentions(const Op& op, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return op.mnemonic.find(part) != std::string::npos; });
}

}  // namespace

Arithmetic arithmetic_of(const Op& op) {
  if (op.unit == Unit::matrix || op.mnemonic.starts_with("v_dot")) return Arithmetic::dot;
  if (mentions(op, {"_min", "_max", "_med3"})) return Arithmetic::extreme;
  if (op.mnemonic.starts_with("v_div_") || op.unit == Unit::scalar_alu) return Arithmetic::none;
  if (mentions(op, {"_fma", "_mad", "_mac_"})) return Arithmetic::multiply_add;
  if (mentions(op, {"_mul_"})) return Arithmetic::multiply;
  const bool adds_floats =
      mentions(op, {"_add_", "_sub_", "_subrev_"}) && mentions(op, {"_f16", "_bf16", "_f32", "_f64"});
  return adds_floats ? Arithmetic::add : Arithmetic::none;
}

unsigned dot_width(const Op& op) { return 32 / (op.mnemonic[std::string_view("v_dot").size()] - '0'); }

Slice::Step step_of(const Event& event) {
  using enum Slice::Step;
  const Op& op = *event.op;
  const Arithmetic arithmetic = arithmetic_of(op);
  if (arithmetic == Arithmetic::dot) return dot;
  const bool adds_narrowly = arithmetic == Arithmetic::add && mentions(op, {"f16"});
  if (adds_narrowly || mentions(op, {"v_cvt_pk_bf16_f32", "v_cvt_f16_f32", "v_cvt_pk_f16_f32", "v_cvt_pkrtz_f16_f32"}))
    return narrow_sum;
  if (op.action == Action::load) return event.in_lds ? lds_load : load;
  if (op.action != Action::none) return event.in_lds ? lds_store : store;
  if (op.has(emulator::transcendental)) return Slice::Step::transcendental;
  return op.has(cross_lane) ? lane_move : compute;
}

}  // namespace mxv::trace
