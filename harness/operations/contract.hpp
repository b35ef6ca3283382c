#pragma once

#include <map>
#include <string>

#include "reference/convention.hpp"
#include "reference/element_format.hpp"
#include "reference/layout.hpp"

namespace mxv::operations {

/// What a kernel is held to. Each member is a flag of `check`.
struct Contract {
  std::string convention{reference::kDefaultConvention};
  std::string scale_layout{reference::kDefaultScaleLayout};
  std::string weight_layout{reference::kDefaultWeightLayout};
  /// It may add up to this many partial sums in bf16.
  unsigned bf16_partials = 0;
  std::string a_format{reference::kMxfp4.name};
  std::string b_format{reference::kMxfp4.name};
  std::string output_type{reference::kBf16.name};
  /// The values of flags that only one operation has, by the flag's name without its dashes. See `Choice`.
  std::map<std::string, std::string> choices;

  // Each of these throws InputError for an unknown name.
  const reference::QuantRules& rules() const { return reference::find_convention(convention).rules; }
  const reference::Layout& scales() const { return find_layout(scale_layout, reference::LayoutRole::scale); }
  const reference::Layout& weights() const { return find_layout(weight_layout, reference::LayoutRole::weight); }
  const reference::ElementFormat& a() const { return find_format(a_format, reference::FormatRole::a); }
  const reference::ElementFormat& b() const { return find_format(b_format, reference::FormatRole::mx); }
  const reference::ElementFormat& output() const { return find_format(output_type, reference::FormatRole::output); }

  bool is_fp4_by_fp4() const { return a() == reference::kMxfp4 && b() == reference::kMxfp4; }
  bool has_default_formats() const { return is_fp4_by_fp4() && output() == reference::kBf16; }
  bool has_default_layouts() const {
    return scale_layout == reference::kDefaultScaleLayout && weight_layout == reference::kDefaultWeightLayout;
  }
  bool operator==(const Contract&) const = default;
};

}  // namespace mxv::operations
