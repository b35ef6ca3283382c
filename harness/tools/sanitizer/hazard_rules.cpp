#include "tools/sanitizer/hazard_rules.hpp"

#include <algorithm>

namespace mxv::sanitizer {
namespace {

using namespace emulator;

bool is_valu(const Op& op) { return op.unit == Unit::vector_alu; }
bool is_vector_memory(const Op& op) { return op.unit == Unit::vector_memory || op.unit == Unit::flat_memory; }
bool is_memory(const Op& op) { return is_vector_memory(op) || op.unit == Unit::lds; }

bool reads(const Op& op, const Operand& value) {
  return std::ranges::any_of(op.src, [&](const Operand& source) { return source.overlaps(value); }) ||
         (op.has(keeps_rest) && op.dst.overlaps(value));
}

bool writes(const Op& op, const Operand& value) { return op.dst.overlaps(value) || op.second_dst.overlaps(value); }

Spacing after_matrix(const Op& first, const Op& second) {
  const int passes = first.size;
  // The instructions on f32 operands use another, shorter pipeline.
  const bool single = first.mnemonic.ends_with("_f32");
  const int until_result = passes + (single ? 2 : (passes == 2 ? 3 : 4));
  const Operand& result = first.dst;
  const Operand& addend = first.src[2];
  if (second.unit == Unit::matrix) {
    for (const unsigned source : {0, 1, 3, 4}) {
      if (second.src[source].overlaps(result)) return {until_result, "an MFMA reads another's result as a factor"};
    }
    const Operand& next = second.src[2];
    if (!next.overlaps(result) || (next.first == result.first && next.count == result.count)) return {};
    return {passes + (single ? 0 : 2), "an MFMA accumulates into part of another's result"};
  }
  if (!is_valu(second) && !is_memory(second)) return {};
  if (reads(second, result)) return {until_result, "an MFMA's result is read"};
  const Severity severity = is_valu(second) ? Severity::error : Severity::warning;
  if (writes(second, result)) return {until_result, "an MFMA's result is overwritten", severity};
  if (!single && writes(second, addend)) return {passes - 1, "an MFMA's accumulator input is overwritten", severity};
  return {};
}

Spacing after_scalar_result(const Operand& result, const Op& second) {
  if (is_vector_memory(second) && reads(second, result))
    return {5, "a memory instruction reads an SGPR that the VALU wrote"};
  if (!is_valu(second)) return {};
  if (second.has(selects_lane) && second.src[1].overlaps(result)) return {4, "the VALU wrote the lane select"};
  if (second.has(reads_vcc) && result.first == reg::kVcc) return {4, "v_div_fmas reads a VCC that the VALU wrote"};
  // A carry or a select mask is forwarded.
  const auto as_data = [&](const Operand& source) { return source.type != Type::mask && source.overlaps(result); };
  if (std::ranges::any_of(second.src, as_data)) return {2, "the VALU reads an SGPR that it wrote"};
  return {};
}

/// Whether the result is moved within its register on the way out.
bool places_field(const Op& op) {
  if (op.dst.field.whole() || op.mnemonic.starts_with("v_fma_mix")) return false;
  return op.dst.field.shift != 0 || op.text.find("_sdwa") != std::string::npos ||
         op.mnemonic.starts_with("v_cvt_scalef32_sr_pk_fp4");
}

Spacing after_vector_result(const Op& first, const Operand& result, const Op& second) {
  const bool read = reads(second, result);
  if (first.has(dot_product) && (read || (is_valu(second) && writes(second, result)))) {
    const bool accumulating =
        second.mnemonic == first.mnemonic && !second.src[0].overlaps(result) && !second.src[1].overlaps(result);
    if (!accumulating) return {3, "a dot product's result is used"};
  }
  if (!read) return {};
  if (second.unit == Unit::matrix) return {2, "an MFMA reads a register that the VALU wrote"};
  if (!is_valu(second)) return {};
  if (second.has(uses_dpp) && second.src[0].overlaps(result)) return {2, "DPP reads a register that the VALU wrote"};
  if (second.has(swaps_lanes)) return {2, "a lane swap reads a register that the VALU wrote"};
  if (second.has(reads_one_lane)) return {1, "one lane is read of a register that the VALU wrote"};
  if (first.has(transcendental) && !second.has(transcendental)) return {1, "a transcendental's result is read"};
  if (places_field(first)) return {1, "a register is used of which only a byte or a half was written"};
  return {};
}

Spacing after_valu(const Op& first, const Op& second) {
  if (first.use.writes(reg::kExec)) {
    if (second.has(uses_dpp)) return {5, "DPP follows a write of EXEC by the VALU"};
    if (second.unit == Unit::matrix || second.has(swaps_lanes | reads_one_lane | selects_lane)) {
      return {4, "a cross-lane instruction follows a write of EXEC by the VALU"};
    }
  }
  Spacing most;
  for (const Operand* result : {&first.dst, &first.second_dst}) {
    const Spacing spacing = result->kind == Operand::Kind::scalar ? after_scalar_result(*result, second)
                                                                  : after_vector_result(first, *result, second);
    if (spacing.states > most.states) most = spacing;
  }
  return most;
}

Spacing after_wide_store(const Op& first, const Op& second) {
  if (!is_valu(second) || !writes(second, first.src[data])) return {};
  const char* why = "the data of a store of over 8 bytes is overwritten";
  // The guide exempts a buffer store with an SGPR offset, but hardware was seen to store wrong data.
  if (first.src[scalar_offset].kind == Operand::Kind::scalar) return {1, why, Severity::warning};
  return {2, why};
}

}  // namespace

Spacing required_spacing(const Op& first, const Op& second) {
  if (first.unit == Unit::matrix) return after_matrix(first, second);
  if (is_valu(first)) return after_valu(first, second);
  if (is_vector_memory(first) && first.action == Action::store && first.size > 8)
    return after_wide_store(first, second);
  if (first.unit == Unit::scalar_alu && first.use.writes(reg::kM0) && second.has(to_lds) &&
      !second.has(through_descriptor)) {
    return {1, "a global load into LDS follows a write of M0"};
  }
  if (first.has(sets_hardware_register) && second.has(sets_hardware_register | gets_hardware_register)) {
    return {2, "a hardware register is used after s_setreg"};
  }
  return {};
}

}  // namespace mxv::sanitizer
