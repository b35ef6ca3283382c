#include "check/entry.hpp"

#include <fmt/core.h>

#include <numeric>

#include "check/policy.hpp"
#include "diagnose/wording.hpp"
#include "operations/cases.hpp"
#include "support/error.hpp"

namespace mxv::check {
namespace {

using Definition = operations::Definition::Fields;
using diagnose::joined;

constexpr std::string_view kStride = "_stride";

bool has(const Names& names, std::string_view name) { return std::ranges::count(names, name) != 0; }

bool is_integer(std::string_view name) {
  name.remove_prefix(name.starts_with('-') ? 1 : 0);
  return !name.empty() && name.size() <= 18 && name.find_first_not_of("0123456789") == std::string_view::npos;
}

bool knows(const Definition& definition, std::string_view name) {
  return has(definition.tensors, name.ends_with(kStride) ? name.substr(0, name.size() - kStride.size()) : name) ||
         has(definition.sizes, name) || name == "stream" || name == "null" || is_integer(name);
}

[[noreturn]] void refuse(const Names& parameters, const std::string& why) {
  std::string text = fmt::format(
      "the parameters {}: {}. --args says what each is, in order, from these names:", joined(parameters, ","), why);
  for (const Definition& each : operations::definitions())
    text += fmt::format("\n  {}: {}; {}", each.name, joined(each.tensors, " "), joined(each.sizes, " "));
  throw InputError(text + "\n  any: stream, null, an integer, or a tensor's row stride as NAME_stride");
}

void require_suitable_types(const Entry::Fields& entry, std::string_view types) {
  if (types.empty()) return;
  types.remove_suffix(1);
  if (types.size() != entry.parameters.size())
    refuse(entry.parameters,
           fmt::format("they are {}, and {} has {}", entry.parameters.size(), entry.symbol, types.size()));
  for (std::size_t index = 0; index < types.size(); ++index) {
    const std::string& name = entry.parameters[index];
    const operations::Operand* tensor = entry.operation->operand(name);
    const std::string_view suitable = tensor != nullptr  ? (tensor->role == operations::Role::output ? "p" : "pc")
                                      : name == "stream" ? "sp"
                                      : name == "null"   ? "spc"
                                                         : (is_integer(name) ? "ifd" : "i");
    if (suitable.find(types[index]) != std::string_view::npos) continue;
    const std::map<char, const char*> kinds{{'p', "a pointer"},
                                            {'c', "a pointer to const"},
                                            {'s', "a stream"},
                                            {'i', "an integer"},
                                            {'f', "a float"},
                                            {'d', "a double"},
                                            {'?', "neither a pointer nor a number"}};
    refuse(entry.parameters, fmt::format("parameter {} of {} is {}, so it cannot be {}", index + 1, entry.symbol,
                                         kinds.at(types[index]), name));
  }
}

/// The suites then try only the sizes that were declared.
std::shared_ptr<const operations::Operation> constrained(operations::Operation operation,
                                                         const TargetOptions& options) {
  for (const Sizes* declared : {&options.multiple_of, &options.at_most}) {
    for (const auto& [name, size] : *declared) {
      const auto axis = std::ranges::find(operation.axes, name, &operations::Axis::name);
      if (axis == operation.axes.end() && name == "n") continue;
      if (axis == operation.axes.end())
        throw InputError(fmt::format("this {} has no size called {}", operation.name, name));
      declared == & options.at_most ? axis->most = size : axis->step = std::lcm(axis->step, size);
      if (axis->step > axis->most)
        throw InputError(fmt::format("no {} is a multiple of {} and at most {}", name, axis->step, axis->most));
    }
  }
  return std::make_shared<const operations::Operation>(std::move(operation));
}

const operations::Signature* find_signature(std::string_view symbol) {
  for (const Definition& definition : operations::definitions()) {
    const auto found = std::ranges::find(definition.signatures, symbol, &operations::Signature::symbol);
    if (found != definition.signatures.end()) return &*found;
  }
  return nullptr;
}

}  // namespace

bool Entry::is_meant_for(const Sizes& sizes) const {
  return std::ranges::all_of(sizes, [&](const Sizes::Named& each) {
    const std::size_t most = fields_->at_most[each.first];
    return each.second % std::max<std::size_t>(fields_->multiple_of[each.first], 1) == 0 &&
           (most == 0 || each.second <= most);
  });
}

std::string Entry::misfit_of(const Sizes& sizes) const {
  for (const operations::Axis& axis : operation().axes) {
    if (fields_->is_fixed && is_meant_for(sizes) && sizes[axis.name] % axis.step != 0)
      return fmt::format("it is not a legal shape: {} must be a multiple of {}", diagnose::capitalized(axis.name),
                         axis.step);
  }
  return operations::misfit_of(operation(), sizes);
}

Names fixed_symbols() {
  Names symbols;
  for (const Definition& definition : operations::definitions()) {
    for (const operations::Signature& signature : definition.signatures) symbols.push_back(signature.symbol);
  }
  return symbols;
}

const Definition& definition_for(const Names& parameters, bool returns_outputs) {
  const auto known_to = [&](const Definition& each) {
    return std::ranges::count_if(parameters, [&](const std::string& name) { return knows(each, name); });
  };
  // Of two that know every name, the one with fewer names is the one meant.
  const Definition& best = *std::ranges::max_element(operations::definitions(), {}, [&](const Definition& each) {
    return std::pair(known_to(each), -std::ssize(each.tensors));
  });
  for (const std::string& name : parameters) {
    if (!knows(best, name)) refuse(parameters, fmt::format("'{}' is no name of a {}", name, best.name));
    if (has(best.tensors, name) && std::ranges::count(parameters, name) > 1) refuse(parameters, name + " comes twice");
    if (name.ends_with(kStride) && !has(parameters, name.substr(0, name.size() - kStride.size())))
      refuse(parameters, fmt::format("{} comes without its tensor", name));
  }
  for (const Names& choices : best.needs) {
    if (std::ranges::find_first_of(parameters, choices) == parameters.end())
      refuse(parameters, fmt::format("a {} needs {}", best.name, joined(choices, " or ")));
  }
  const auto operation = returns_outputs ? nullptr : operations::make_operation(best.name, {}, parameters);
  for (const operations::Operand& operand : operation ? operation->operands : std::vector<operations::Operand>()) {
    if (operand.role == operations::Role::output && !has(parameters, operand.name))
      refuse(parameters, fmt::format("a {} in C needs its output {}", best.name, operand.name));
  }
  return best;
}

Entry make_entry(const worker::protocol::Export& exported, const TargetOptions& options) {
  const operations::Signature* signature = options.arguments.empty() ? find_signature(exported.symbol) : nullptr;
  Entry::Fields entry{.symbol = exported.symbol,
                      .parameters = !options.arguments.empty()                            ? options.arguments
                                    : signature != nullptr && exported.parameters.empty() ? signature->parameters
                                                                                          : exported.parameters,
                      .is_fixed = options.arguments.empty() && exported.symbol.starts_with("mxv_"),
                      .row_multiple = exported.row_multiple,
                      .multiple_of = options.multiple_of,
                      .at_most = options.at_most};
  const Definition& definition = definition_for(entry.parameters, exported.returns_outputs);
  const std::size_t count = entry.parameters.size();
  if (exported.most_parameters != 0 && (count < exported.parameters.size() || count > exported.most_parameters))
    refuse(entry.parameters,
           fmt::format("they are {}, and {} takes {}", count, entry.symbol, joined(exported.parameters, ",")));
  Contract contract = options.contract;
  contract.bf16_partials = std::max(contract.bf16_partials, exported.bf16_partials);
  if (!exported.convention.empty() && contract.convention == reference::kDefaultConvention)
    contract.convention = exported.convention;
  contract.choices.insert(exported.choices.begin(), exported.choices.end());
  entry.operation = constrained(*operations::make_operation(definition.name, contract, entry.parameters), options);
  require_suitable_types(entry, exported.types);
  if (options.policy) entry.terms = options.policy->terms_for(*entry.operation, exported.task);
  return Entry(std::move(entry));
}

}  // namespace mxv::check
