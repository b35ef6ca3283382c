#include "operations/cases.hpp"

#include <fmt/core.h>

#include <numeric>

#include "support/add_once.hpp"
#include "support/find_by_name.hpp"
#include "support/memory.hpp"

namespace mxv::operations {
namespace {

constexpr double kMostElements = 4.0 * (1 << 30);

double count_of(const io::Dims& shape) { return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()); }

Array laid_out(const Array& plain, const Operand& operand, const Recipe& recipe) {
  if (plain.held.empty()) return Array::of(map_of(operand, recipe.sizes)->forward(plain.bytes, recipe.pad_byte));
  const reference::LayoutMap one(*operand.layout, {plain.shape[1], plain.shape[2]});
  return Array::sparse(plain.dtype, stored_shape(operand, recipe.sizes), plain.held,
                       [&](std::size_t index, std::uint8_t* to) {
                         std::ranges::copy(one.forward(plain.at(index), recipe.pad_byte).flat(), to);
                       });
}

}  // namespace

Sizes sizes_for(const Operation& operation, const Sizes& sizes) {
  Sizes own;
  for (const Axis& axis : operation.axes)
    own = own.with(axis.name, sizes[axis.name] != 0 ? sizes[axis.name] : axis.step);
  return own;
}

Sizes named_sizes(const Operation& operation, const Sizes& sizes) {
  const Sizes own = sizes_for(operation, sizes);
  const bool lacks =
      std::ranges::any_of(own, [&](const auto& each) { return sizes[each.first] == 0 && each.first != "batch"; });
  const bool exceeds =
      std::ranges::any_of(sizes, [&](const auto& each) { return own[each.first] == 0 && each.first != "n"; });
  if (!lacks && !exceeds) return own;
  std::string names;
  for (const Axis& axis : operation.axes) names += (names.empty() ? "" : ", ") + axis.name;
  throw InputError(
      fmt::format("'{}' is no shape of this {}, whose sizes are {}", to_string(sizes), operation.name, names));
}

Sizes fitted(const Operation& operation, const Sizes& sizes) {
  Sizes own = sizes_for(operation, sizes);
  for (const Axis& axis : operation.axes)
    own =
        own.with(axis.name, std::min((own[axis.name] + axis.step - 1) / axis.step, axis.most / axis.step) * axis.step);
  return own;
}

std::string misfit_of(const Operation& operation, const Sizes& sizes) {
  if (std::string objection = operation.objection ? operation.objection(sizes) : ""; !objection.empty())
    return objection;
  for (const Operand& operand : operation.operands) {
    if (count_of(operand.shape(sizes)) > kMostElements) return operand.name + " would have over 2^32 elements";
    try {
      map_of(operand, sizes);
    } catch (const InputError& error) {
      return error.what();
    }
  }
  return {};
}

void require_fit(const Operation& operation, const Sizes& sizes) {
  if (const std::string misfit = misfit_of(operation, sizes); !misfit.empty())
    throw InputError(fmt::format("shape {}: {}", to_string(sizes), misfit));
}

double work_of(const Operation& operation, const Sizes& sizes) {
  if (operation.work) return operation.work(sizes);
  double work = 1;
  for (const auto& [name, size] : sizes) work *= static_cast<double>(size);
  return work;
}

double bytes_of(const Operation& operation, const Sizes& sizes) {
  double bytes = 0;
  for (const Operand& operand : operation.operands)
    bytes += count_of(operand.shape(sizes)) * static_cast<double>(size_of(operand.dtype));
  return bytes;
}

void require_memory_for(const Operation& operation, const Sizes& sizes, double bytes_per_output) {
  // The model's copy, the one in transit and the device's.
  double bytes = 3 * bytes_of(operation, sizes);
  for (const Operand& operand : operation.operands)
    bytes += operand.role == Role::output ? bytes_per_output * count_of(operand.shape(sizes)) : 0;
  require_memory(bytes, "shape " + to_string(sizes));
}

std::optional<reference::LayoutMap> map_of(const Operand& operand, const Sizes& sizes) {
  if (!operand.layout) return std::nullopt;
  const io::Dims shape = operand.shape(sizes);
  return reference::LayoutMap(*operand.layout,
                              {shape[shape.size() - 2], shape.back(), shape.size() > 2 ? shape[0] : 1});
}

io::Dims stored_shape(const Operand& operand, const Sizes& sizes) {
  io::Dims shape = operand.shape(sizes);
  if (const auto map = map_of(operand, sizes))
    std::tie(shape[shape.size() - 2], shape.back()) = std::pair(map->padded().rows, map->padded().cols);
  return shape;
}

void lay_out(const Operation& operation, Inputs& inputs) {
  const Recipe& recipe = inputs.recipe;
  for (const Operand& operand : operation.operands) {
    if (operand.role == Role::output) continue;
    if (!operand.laid_out_from.empty() && !inputs.arrays.contains(operand.name))
      inputs.arrays[operand.name] = laid_out(inputs[operand.laid_out_from], operand, recipe);
    inputs.arrays.at(operand.name).shape = stored_shape(operand, recipe.sizes);
  }
}

Inputs generate(const Operation& operation, const Recipe& recipe) {
  require_fit(operation, recipe.sizes);
  values_for(operation, {recipe.values});
  Inputs inputs{recipe, operation.generate(recipe)};
  lay_out(operation, inputs);
  return inputs;
}

Names values_for(const Operation& operation, const Names& asked) {
  Names all = operation.values;
  all.insert(all.end(), operation.rare_values.begin(), operation.rare_values.end());
  Names values;
  for (const std::string& name : asked.empty() ? Names{"default"} : asked) {
    const Names meant = name == "all"       ? all
                        : name == "default" ? operation.values
                                            : Names{find_by_name(all, name, "value class", std::identity())};
    for (const std::string& each : meant) add_once(values, each);
  }
  return values;
}

}  // namespace mxv::operations
