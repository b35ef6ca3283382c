#include "operations/operation.hpp"

#include "support/find_by_name.hpp"

namespace mxv::operations {
namespace {

std::vector<Definition::Fields>& registry() {
  static std::vector<Definition::Fields> all;
  return all;
}

}  // namespace

const Array& Inputs::operator[](std::string_view name) const {
  const auto found = arrays.find(name);
  if (found == arrays.end()) throw std::logic_error("the case has no tensor " + std::string(name));
  return found->second;
}

const Operand* Operation::operand(std::string_view wanted) const {
  const auto found = std::ranges::find(operands, wanted, &Operand::name);
  return found != operands.end() ? &*found : nullptr;
}

// Kept in order of name, since static objects are made in no fixed order.
Definition::Definition(Fields fields) {
  registry().insert(std::ranges::upper_bound(registry(), fields.name, {}, &Fields::name), std::move(fields));
}

const std::vector<Definition::Fields>& definitions() { return registry(); }

const Definition::Fields& find_definition(std::string_view name) {
  return find_by_name(definitions(), name, "operation", [](const Definition::Fields& each) { return each.name; });
}

void require_known_names(const Contract& contract) {
  contract.rules();
  contract.scales();
  contract.weights();
  contract.a();
  contract.b();
  contract.output();
  for (const Definition::Fields& definition : definitions()) {
    for (const Choice& choice : definition.choices) {
      if (const auto given = contract.choices.find(choice.flag); given != contract.choices.end())
        find_by_name(choice.values, given->second, choice.flag, std::identity());
    }
  }
}

std::shared_ptr<const Operation> make_operation(std::string_view name, Contract contract, Names forms) {
  const Definition::Fields& definition = find_definition(name);
  require_known_names(contract);
  std::map<std::string, std::string> own;
  for (const Choice& choice : definition.choices)
    own[choice.flag] = contract.choices.emplace(choice.flag, choice.values.front()).first->second;
  contract.choices = own;
  Operation operation = definition.make(contract, {forms.begin(), forms.end()});
  operation.name = name;
  operation.contract = std::move(contract);
  operation.forms = std::move(forms);
  return std::make_shared<const Operation>(std::move(operation));
}

}  // namespace mxv::operations
