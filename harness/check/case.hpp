#pragma once

#include "check/entry.hpp"
#include "operations/cases.hpp"

namespace mxv::check {

using operations::Inputs;
using InputsPtr = std::shared_ptr<const Inputs>;

/// One set of inputs for one entry point.
struct Case {
  Entry entry;
  Sizes shape;
  std::string values;
  std::uint64_t seed = 0;
  /// Inputs to use in place of generated ones.
  InputsPtr stored;
  /// The shape that the kernel is called with, if larger. Along an axis that differs, the two halves lie at the two
  /// ends of a sparse buffer. Only the corners of the output are judged, and only a sample of workgroups runs.
  std::optional<Sizes> stretched_to;

  const Sizes& called_shape() const { return stretched_to ? *stretched_to : shape; }
  /// Whether its values are the plainest of its operation.
  bool is_plain() const { return values == entry.operation().values.front(); }
  Case plain() const { return {entry, shape, entry.operation().values.front(), seed}; }
  double work() const { return work_of(entry.operation(), shape); }
  double bytes() const { return bytes_of(entry.operation(), shape); }
  bool operator==(const Case&) const = default;
};

/// What is asked of a kernel on one case. All but the first call it again.
enum class Property {
  agreement,        ///< It matches the model, writes every output, leaves its inputs alone, and trips no sanitizer.
  padding,          ///< Other bytes in the padding change nothing.
  poison,           ///< Nor do other bytes in the output buffer.
  order,            ///< Nor does the order in which its workgroups start.
  recycled,         ///< It sees new tensors at the addresses of old ones that it has let go.
  stale_state,      ///< It sees new data, and new scales alone, at the same addresses.
  replaced_scales,  ///< It sees new scales in a new buffer, and new activations alone.
};

inline constexpr Property kAllProperties[] = {Property::agreement,      Property::padding,  Property::poison,
                                              Property::order,          Property::recycled, Property::stale_state,
                                              Property::replaced_scales};

std::string_view name_of(Property property);

/// The case that stored inputs make.
Case case_of(Entry entry, InputsPtr inputs);

/// The stored inputs, or else newly generated ones.
InputsPtr inputs_of(const Case& test);

}  // namespace mxv::check
