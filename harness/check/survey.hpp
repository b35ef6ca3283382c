#pragma once

#include <string>
#include <vector>

#include "check/shape_space.hpp"

// Finds where a kernel's shapes lie. Many take only a few, and pick among several kernels by shape.

namespace mxv::check {

/// The shapes that launch one list of kernels.
struct Route {
  std::string kernels;
  /// No single size of it can be made smaller.
  Sizes smallest;
};

/// Searches for shapes that are accepted, and then outward from them along `wishes`. Empty if none is.
std::vector<Route> survey(ShapeSpace& space, const std::vector<Sizes>& wishes);

/// A shape on `route` that is as like `wish` as the kernel allows.
Sizes nearest_on(const Route& route, const Sizes& wish, ShapeSpace& space);

/// `shape` with its other sizes made smaller, where one that is large on the axis `kept` stays on `route` without them.
Sizes thinned(Sizes shape, const Axis& kept, const Route& route, ShapeSpace& space);

}  // namespace mxv::check
