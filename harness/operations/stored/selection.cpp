#include "operations/stored/selection.hpp"

#include <algorithm>

namespace mxv::operations {
namespace {

using reference::LayoutRole;

Names chosen(const Names& asked, const Names& usual, const Names& all) {
  if (asked.empty()) return usual;
  return std::ranges::find(asked, "all") == asked.end() ? asked : all;
}

Names layout_names(LayoutRole role) {
  Names names;
  for (const reference::Layout& layout : reference::layouts()) {
    if (layout.role == role || layout.role == LayoutRole::any) names.push_back(layout.name);
  }
  return names;
}

/// The fewest steps up the axes that make the sizes fit.
Sizes grown_to_fit(const Operation& operation, const Sizes& sizes) {
  constexpr std::size_t kMostTried = 1 << 16;
  std::vector<Sizes> open{sizes_for(operation, sizes)};
  std::set<Sizes> seen;
  for (std::size_t next = 0; next < kMostTried; ++next) {
    const Sizes each = open[next];
    if (misfit_of(operation, each).empty()) return each;
    for (const Axis& axis : operation.axes) {
      const Sizes larger = each.with(axis.name, each[axis.name] + axis.step);
      if (axis.step > 1 && seen.insert(larger).second) open.push_back(larger);
    }
  }
  return open.front();
}

void add_cases(const Selection& selection, const Contract& contract, std::vector<StoredCase>& cases) {
  const auto operation =
      make_operation(selection.operation, contract, find_definition(selection.operation).fixture_forms);
  std::vector<Sizes> shapes;
  shapes.reserve(selection.shapes.size());
  for (const std::string& text : selection.shapes) shapes.push_back(named_sizes(*operation, parse_sizes(text)));
  if (shapes.empty())
    std::ranges::transform(operation->fixture_sizes, std::back_inserter(shapes),
                           std::bind_front(grown_to_fit, *operation));
  for (const Sizes& sizes : shapes) {
    for (const std::string& values : values_for(*operation, selection.values))
      cases.push_back({operation, {sizes, values, selection.seed, selection.pad_byte}});
  }
}

}  // namespace

std::vector<StoredCase> cases_for(const Selection& selection) {
  const Contract usual;
  Names conventions;
  for (const auto& convention : reference::conventions()) conventions.emplace_back(convention.name);
  std::vector<StoredCase> cases;
  Contract contract = selection.contract;
  for (const std::string& convention : chosen(selection.conventions, {usual.convention}, conventions)) {
    contract.convention = reference::find_convention(convention).name;
    for (const std::string& scale :
         chosen(selection.scale_layouts, {usual.scale_layout}, layout_names(LayoutRole::scale))) {
      for (const std::string& weight :
           chosen(selection.weight_layouts, {usual.weight_layout}, layout_names(LayoutRole::weight))) {
        std::tie(contract.scale_layout, contract.weight_layout) = std::tie(scale, weight);
        add_cases(selection, contract, cases);
      }
    }
  }
  return cases;
}

}  // namespace mxv::operations
