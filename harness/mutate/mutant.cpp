#include "mutate/mutant.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mutate/assembly.hpp"
#include "support/find_by_name.hpp"

namespace mxv::mutate {
namespace {

using Texts = std::vector<std::string>;

std::string with_modifier(Assembly instruction, std::size_t index, std::string modifier) {
  instruction.modifiers[index] = std::move(modifier);
  return instruction.text();
}

/// Lets one more operation stay in flight. It is the weakest change, so what kills it kills a deleted wait too.
Texts weaken_wait(const Assembly& instruction) {
  Texts texts;
  if (instruction.mnemonic != "s_waitcnt") return texts;
  for (const auto& [counter, no_wait] : {std::pair{"vmcnt", 63}, std::pair{"lgkmcnt", 15}}) {
    const auto count = instruction.wait_count(counter);
    if (!count || *count >= no_wait) continue;
    Assembly weakened = instruction;
    std::ranges::replace(weakened.modifiers, fmt::format("{}({})", counter, *count),
                         fmt::format("{}({})", counter, *count + 1));
    texts.push_back(weakened.text());
  }
  return texts;
}

/// The s_nop keeps the barrier's wait state, so that only the lost ordering can kill this mutant.
Texts drop_barrier(const Assembly& instruction) {
  return instruction.mnemonic == "s_barrier" ? Texts{"s_nop 0"} : Texts{};
}

Texts drop_nop(const Assembly& instruction) { return instruction.mnemonic == "s_nop" ? Texts{""} : Texts{}; }

/// A neighbour that fits the same encoding: inline constants end at 64.
std::string neighbour(std::string_view operand, int64_t value, int step) {
  const int64_t changed = value == 64 ? value - step : value ^ step;
  return operand.starts_with("0x") ? fmt::format("{:#x}", changed) : std::to_string(changed);
}

Texts change_constant(const Assembly& instruction) {
  Texts texts;
  const std::string& mnemonic = instruction.mnemonic;
  // A lone operand is a branch distance, a count of wait states or a hint, and never data.
  if (instruction.operands.size() < 2) return texts;
  const bool scalar_load = mnemonic.starts_with("s_load") || mnemonic.starts_with("s_buffer_load");
  for (std::size_t index = 0; index < instruction.operands.size(); ++index) {
    const std::string& operand = instruction.operands[index];
    if (const auto value = integer_of(operand)) {
      Assembly changed = instruction;
      changed.operands[index] = neighbour(operand, *value, scalar_load ? 4 : 1);  // Scalar loads drop two bits.
      texts.push_back(changed.text());
    }
  }
  for (std::size_t index = 0; index < instruction.modifiers.size(); ++index) {
    const std::string_view modifier = instruction.modifiers[index];
    const std::size_t start = modifier.find(':') + 1;
    const auto value = integer_of(modifier.substr(start));
    if (!modifier.starts_with("offset") || !value) continue;
    texts.push_back(with_modifier(instruction, index, fmt::format("{}{}", modifier.substr(0, start), *value ^ 16)));
  }
  return texts;
}

/// Moves a bound by one, or inverts a test for equality.
Texts change_comparison(const Assembly& instruction) {
  const std::string& mnemonic = instruction.mnemonic;
  if (!mnemonic.starts_with("v_cmp") && !mnemonic.starts_with("s_cmp")) return {};
  const std::size_t start = mnemonic.find('_', 2) + 1;
  const std::string relation = mnemonic.substr(start, mnemonic.find('_', start) - start);
  const char* unequal = mnemonic.starts_with("s_") ? "lg" : contains(mnemonic, "_f") ? "neq" : "ne";
  const std::pair<std::string_view, std::string_view> partners[] = {
      {"lt", "le"}, {"gt", "ge"}, {"nlt", "nle"}, {"ngt", "nge"}, {"eq", unequal}};
  for (const auto& [one, other] : partners) {
    if (relation != one && relation != other) continue;
    Assembly changed = instruction;
    changed.mnemonic.replace(start, relation.size(), relation == one ? other : one);
    return {changed.text()};
  }
  return {};
}

/// Flips one entry of op_sel, which the disassembler leaves out while all of it is 0.
std::string flip_op_sel(Assembly instruction, std::string_view all_zero, std::size_t entry) {
  constexpr std::string_view kPrefix = "op_sel:[";
  auto& modifiers = instruction.modifiers;
  auto op_sel = std::ranges::find_if(modifiers, [&](const std::string& text) { return text.starts_with(kPrefix); });
  if (op_sel == modifiers.end()) op_sel = modifiers.emplace(modifiers.begin(), all_zero);
  op_sel->at(kPrefix.size() + 2 * entry) ^= 1;
  return instruction.text();
}

Texts change_byte_select(const Assembly& instruction) {
  const std::string& mnemonic = instruction.mnemonic;
  if (mnemonic.starts_with("v_mfma_scale")) {
    return {flip_op_sel(instruction, "op_sel:[0,0,0]", 0), flip_op_sel(instruction, "op_sel:[0,0,0]", 1)};
  }
  if (mnemonic.starts_with("v_cvt_scalef32_pk_fp4_")) return {flip_op_sel(instruction, "op_sel:[0,0,0,0]", 2)};
  if (mnemonic.starts_with("v_cvt_scalef32_pk_") && contains(mnemonic, "_fp4")) {
    return {flip_op_sel(instruction, "op_sel:[0,0,0]", 0)};
  }
  Texts texts;
  for (std::size_t index = 0; index < instruction.modifiers.size(); ++index) {
    std::string modifier = instruction.modifiers[index];
    if (!contains(modifier, "_sel:BYTE_") && !contains(modifier, "_sel:WORD_")) continue;
    modifier.back() ^= 1;
    texts.push_back(with_modifier(instruction, index, modifier));
  }
  return texts;
}

struct Operator {
  Kind kind;
  std::string_view name;
  Texts (*apply)(const Assembly&);
};

constexpr Operator kOperators[] = {
    {Kind::wait, "wait", weaken_wait},
    {Kind::barrier, "barrier", drop_barrier},
    {Kind::nop, "nop", drop_nop},
    {Kind::constant, "constant", change_constant},
    {Kind::comparison, "comparison", change_comparison},
    {Kind::byte_select, "byte-select", change_byte_select},
};

}  // namespace

std::string_view name_of(Kind kind) { return std::ranges::find(kOperators, kind, &Operator::kind)->name; }

Kind find_kind(std::string_view name) {
  return find_by_name(kOperators, name, "mutant kind", [](const Operator& row) { return row.name; }).kind;
}

std::vector<Mutant> mutants_of(const KernelListing& listing) {
  std::vector<Mutant> mutants;
  for (const ListedInstruction& original : listing.instructions) {
    const Assembly instruction(original.text);
    for (const Operator& change : kOperators) {
      for (std::string& text : change.apply(instruction)) {
        mutants.push_back({change.kind, listing.kernel, original, std::move(text)});
      }
    }
  }
  return mutants;
}

}  // namespace mxv::mutate
