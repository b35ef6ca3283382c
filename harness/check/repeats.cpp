#include "check/repeats.hpp"

#include <fmt/core.h>

namespace mxv::check {
namespace {

using operations::Operand;
using operations::Operation;
using operations::Role;
using enum protocol::Reuse;

/// A finite value, unlike the default poison in every nibble.
constexpr std::uint16_t kOtherPoison = 0x4B5A;

// Activations, their scales, weights, their scales, and outputs.
constexpr Reuses kOnlyScalesRewritten{keep, rewrite, keep, rewrite, rewrite};
constexpr Reuses kAllRewritten{rewrite, rewrite, rewrite, rewrite, rewrite};
constexpr Reuses kAllRecycled{recycle, recycle, recycle, recycle, recycle};

InputsPtr with_other_data(const Operation& operation, const Inputs& inputs) {
  operations::Recipe recipe = inputs.recipe;
  // The lowest bits decide the strides, which must stay.
  recipe.seed ^= ~std::uint64_t{3};
  return std::make_shared<const Inputs>(generate(operation, recipe));
}

InputsPtr with_other_activations(const Operation& operation, Inputs inputs) {
  const InputsPtr other = with_other_data(operation, inputs);
  for (const Operand& operand : operation.operands) {
    if (operand.role <= Role::activation_scale) inputs.arrays[operand.name] = (*other)[operand.name];
  }
  return std::make_shared<const Inputs>(std::move(inputs));
}

/// Halves the weights, block by block, or doubles them. A block near either end of the range stays as it is.
InputsPtr with_other_scales(const Operation& operation, Inputs inputs) {
  for (const Operand& operand : operation.operands) {
    if (operand.role != Role::weight_scale) continue;
    reference::Matrix<std::uint8_t> scales(inputs[operand.name].matrix());
    inputs.arrays.erase(operand.name);
    for (std::size_t index = 0; std::uint8_t& scale : scales.flat()) {
      const bool grows = index++ % 3 == 0;
      if (scale > 8 && scale < 240) scale += grows ? 1 : -1;
    }
    if (operand.laid_out_from.empty()) inputs.arrays[operand.name] = operations::Array::of(std::move(scales));
  }
  lay_out(operation, inputs);
  return std::make_shared<const Inputs>(std::move(inputs));
}

bool has_weights(const Operation& operation) {
  return std::ranges::count(operation.operands, Role::weight_scale, &Operand::role) != 0;
}

std::vector<Repeat> padding_repeats(const Entry& entry, const InputsPtr& first) {
  std::vector<Repeat> repeats;
  const bool has_strides =
      std::ranges::any_of(entry->parameters, [](const std::string& name) { return name.ends_with("_stride"); });
  for (const std::uint8_t byte : {0x00, 0x7F, 0xFF}) {
    if (byte == first->recipe.pad_byte || !has_padding({entry, first.get()})) continue;
    repeats.push_back({.change = fmt::format("with {:#04x} in the {}", byte, has_strides ? "padding" : "scale padding"),
                       .inputs = first,
                       .pad_byte = byte,
                       .reuses = kOnlyScalesRewritten,
                       .kind = FindingKind::uninitialized});
  }
  return repeats;
}

std::vector<Repeat> stale_state_repeats(const Entry& entry, const InputsPtr& first) {
  const InputsPtr other = with_other_data(entry.operation(), *first);
  const bool is_excused = entry->terms.gets_only_new_tensors;
  std::vector<Repeat> repeats{{.change = "with new data at the same addresses",
                               .inputs = other,
                               .reuses = kAllRewritten,
                               .reuses_addresses = !is_excused}};
  if (has_weights(entry.operation())) {
    repeats.push_back({.change = "with only the weights' scales changed, in place",
                       .inputs = with_other_scales(entry.operation(), *other),
                       .reuses = kOnlyScalesRewritten});
  }
  for (Repeat& repeat : repeats)
    repeat.excuse = is_excused ? "This breaks only if inputs are updated in place, which its task never does." : "";
  return repeats;
}

std::vector<Repeat> replaced_scales_repeats(const Entry& entry, const InputsPtr& first) {
  if (!has_weights(entry.operation()) || entry->terms.gets_only_new_tensors) return {};
  const InputsPtr other = with_other_activations(entry.operation(), *first);
  return {{.change = "with new activations in a new buffer, and the same weights",
           .inputs = other,
           .reuses = {fresh, fresh, keep, rewrite, rewrite}},
          {.change = "with only the weights' scales changed, in a new buffer",
           .inputs = with_other_scales(entry.operation(), *other),
           .reuses = {keep, keep, keep, fresh, rewrite}}};
}

}  // namespace

std::vector<Repeat> repeats_of(Property property, const Entry& entry, const InputsPtr& first) {
  switch (property) {
    case Property::padding:
      return padding_repeats(entry, first);
    case Property::poison:
      return {{.change = "with other bytes in the output buffer",
               .inputs = first,
               .poison = kOtherPoison,
               .reuses = kOnlyScalesRewritten,
               .kind = FindingKind::uninitialized}};
    case Property::order:
      return {{.change = "with its workgroups started in the opposite order",
               .inputs = first,
               .reuses = kOnlyScalesRewritten,
               .descending = true,
               .kind = FindingKind::global_race}};
    case Property::recycled:
      if (!entry->terms.gets_only_new_tensors) return {};
      return {{.change = "with new tensors at the addresses of old ones that it no longer holds",
               .inputs = with_other_data(entry.operation(), *first),
               .reuses = kAllRecycled,
               .reuses_addresses = true}};
    case Property::stale_state:
      return stale_state_repeats(entry, first);
    case Property::replaced_scales:
      return replaced_scales_repeats(entry, first);
    case Property::agreement:
      break;
  }
  return {};
}

bool replaces_every_input(Property property, const Entry& entry) {
  return property == Property::stale_state || (property == Property::recycled && entry->terms.gets_only_new_tensors);
}

Repeat plain_repeat(const InputsPtr& first) {
  return {.change = "when called again with the same inputs", .inputs = first, .reuses = kOnlyScalesRewritten};
}

}  // namespace mxv::check
