#pragma once

#include <memory>
#include <optional>
#include <string>

#include "check/entry.hpp"
#include "fixtures/problem.hpp"

namespace mxv::check {

using fixtures::Shape;
using fixtures::ValueClass;

/// What a kernel is held to.
struct Contract {
  std::string convention{reference::kDefaultConvention};
  std::string scale_layout{reference::kDefaultScaleLayout};
  std::string weight_layout{reference::kDefaultWeightLayout};
  /// It may add up to this many partial sums in bf16.
  unsigned bf16_partials = 0;

  bool has_default_layouts() const;
  /// Throws InputError for an unknown name.
  void require_known_names() const;
};

/// One set of inputs for one entry point.
struct Case {
  Entry entry = Entry::gemm;
  /// N is 0 for the quantiser.
  Shape shape;
  ValueClass values = ValueClass::normal;
  std::uint64_t seed = 0;
  /// Inputs to use in place of generated ones.
  std::shared_ptr<const fixtures::Problem> stored;
  /// The shape that the kernel is called with, if larger. Where M or N differs, the two halves of the rows lie at the
  /// two ends of a sparse buffer. Only the corners of the output are judged, and only a sample of workgroups runs.
  std::optional<Shape> stretched_to;

  Shape called_shape() const { return stretched_to.value_or(shape); }
  bool operator==(const Case&) const = default;
};

/// What is asked of a kernel on one case. All but the first call it again.
enum class Property {
  agreement,        ///< It matches the model, writes every output, leaves its inputs alone, and trips no sanitizer.
  padding,          ///< Other bytes in the scale padding change nothing.
  poison,           ///< Nor do other bytes in the output buffer.
  stale_state,      ///< It sees new data, and new scales alone, at the same addresses.
  replaced_scales,  ///< It sees new scales in a new buffer, and a new A alone.
};

inline constexpr Property kAllProperties[] = {Property::agreement, Property::padding, Property::poison,
                                              Property::stale_state, Property::replaced_scales};

std::string_view name_of(Property property);

/// `shape` as `entry` sees it.
Shape shape_for(Entry entry, Shape shape);

/// "MxNxK", or "MxK" for the quantiser.
std::string describe(Shape shape);

/// Multiply-adds, or elements for the quantiser.
double work_of(Shape shape);

/// Throws InputError unless the shape is legal and within the limits.
void require_legal(Shape shape);

/// Whether the contract's layouts take the shape.
bool fits(const Contract& contract, Shape shape);

fixtures::Recipe recipe_of(const Case& test, const Contract& contract);

/// The case that stored inputs make.
Case case_of(Entry entry, std::shared_ptr<const fixtures::Problem> problem);

/// The stored inputs, or else newly generated ones.
std::shared_ptr<const fixtures::Problem> problem_of(const Case& test, const Contract& contract);

}  // namespace mxv::check
