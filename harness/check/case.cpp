#include "check/case.hpp"

namespace mxv::check {

std::string_view name_of(Property property) {
  constexpr std::string_view kNames[] = {"agreement", "padding",     "poison",         "order",
                                         "recycled",  "stale-state", "replaced-scales"};
  return kNames[static_cast<int>(property)];
}

Case case_of(Entry entry, InputsPtr inputs) {
  const operations::Recipe recipe = inputs->recipe;
  return {std::move(entry), recipe.sizes, recipe.values, recipe.seed, std::move(inputs)};
}

InputsPtr inputs_of(const Case& test) {
  if (test.stored) return test.stored;
  return std::make_shared<const Inputs>(generate(test.entry.operation(), {test.shape, test.values, test.seed}));
}

}  // namespace mxv::check
