#include "check/survey.hpp"

#include <algorithm>

namespace mxv::check {
namespace {

constexpr std::size_t kMostRoutes = 24;

bool accepts_any(const ShapeSpace& space) {
  return std::ranges::any_of(space.probed(), [](const auto& known) { return known.second.accepted; });
}

const operations::Operation& operation_of(const ShapeSpace& space) { return space.entry().operation(); }

/// The operation's own sizes, as they are and rounded up to ever larger tiles, and those that a policy lists.
void probe_usual_shapes(ShapeSpace& space) {
  const operations::Operation& operation = operation_of(space);
  for (const std::size_t tile : {1, 16, 32, 64, 128, 256, 512}) {
    Sizes shape = fitted(operation, operation.essential_sizes.front());
    for (const Axis& axis : operation.axes) {
      if (axis.reaches_far)
        shape = shape.with(axis.name, std::max(shape[axis.name], axis.step >= 64 ? 4 * tile : tile));
    }
    space.at(fitted(operation, shape));
  }
  for (const Sizes& shape : space.entry()->terms.listed) space.at(shape);
}

/// For a kernel that takes none of the usual shapes: every mix of round sizes, until one works for some last axis.
void probe_widely(ShapeSpace& space, const Sizes& shape, std::span<const Axis> axes) {
  if (axes.empty()) return static_cast<void>(space.at(shape));
  const Axis& axis = axes.back();
  if (!axis.reaches_far) return probe_widely(space, shape, axes.first(axes.size() - 1));
  for (const std::size_t size : {1,   2,   4,   8,   16,   24,   32,   48,   64,   96,   128,  192, 256,
                                 320, 384, 512, 768, 1024, 1536, 2048, 2880, 3072, 4096, 7168, 8192}) {
    if (size % axis.step != 0 || (axis.step == 1 && size > 1024)) continue;
    probe_widely(space, shape.with(axis.name, size), axes.first(axes.size() - 1));
    if (axes.size() == operation_of(space).axes.size() && accepts_any(space)) return;
  }
}

Sizes smallest_like(Sizes shape, const std::string& kernels, ShapeSpace& space) {
  const std::vector<Axis>& axes = operation_of(space).axes;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    for (const std::size_t size : sizes_below(*axis, shape[axis->name])) {
      if (!space.reaches(shape.with(axis->name, size), kernels)) continue;
      shape = shape.with(axis->name, size);
      break;
    }
  }
  return shape;
}

/// The smallest shape probed so far that is on none of `routes`.
std::optional<Sizes> stray_shape(const std::vector<Route>& routes, const ShapeSpace& space) {
  std::optional<Sizes> smallest;
  for (const auto& [shape, probe] : space.probed()) {
    if (!probe.accepted || std::ranges::count(routes, probe.route, &Route::kernels) > 0) continue;
    if (!smallest || work_of(operation_of(space), shape) < work_of(operation_of(space), *smallest)) smallest = shape;
  }
  return smallest;
}

/// `shape` with one size moved to `wish`, or else to the first rounder size above it that stays on the route.
Sizes move_toward(const Sizes& shape, const Axis& axis, std::size_t wish, const Route& route, ShapeSpace& space) {
  const std::size_t furthest = std::max(2 * wish, 16 * axis.step);
  for (std::size_t multiple = axis.step; multiple <= furthest; multiple *= 2) {
    Sizes moved = shape.with(axis.name, (wish + multiple - 1) / multiple * multiple);
    if (space.reaches(moved, route.kernels)) return moved;
  }
  return shape;
}

}  // namespace

Sizes nearest_on(const Route& route, const Sizes& wish, ShapeSpace& space) {
  Sizes wanted = fitted(operation_of(space), wish);
  if (space.reaches(wanted, route.kernels)) return wanted;
  Sizes shape = route.smallest;
  for (const Axis& axis : operation_of(space).axes) {
    const std::size_t size = wanted[axis.name];
    const std::size_t least = route.smallest[axis.name];
    // A size that the route starts above is taken as a distance from its start, which keeps its ragged edge.
    shape = move_toward(shape, axis, size >= least ? size : least + size - axis.step, route, space);
  }
  return shape;
}

Sizes thinned(Sizes shape, const Axis& kept, const Route& route, ShapeSpace& space) {
  for (const Axis& axis : operation_of(space).axes) {
    if (!axis.reaches_far || axis.name == kept.name) continue;
    std::size_t size = axis.step;
    while (size < shape[axis.name] && !space.reaches(shape.with(axis.name, size), route.kernels)) size *= 2;
    shape = shape.with(axis.name, std::min(size, shape[axis.name]));
  }
  return shape;
}

std::vector<Route> survey(ShapeSpace& space, const std::vector<Sizes>& wishes) {
  probe_usual_shapes(space);
  if (!accepts_any(space))
    probe_widely(space, fitted(operation_of(space), operation_of(space).essential_sizes.front()),
                 operation_of(space).axes);
  std::vector<Route> routes;
  while (routes.size() < kMostRoutes) {
    const std::optional<Sizes> stray = stray_shape(routes, space);
    if (!stray) break;
    const std::string kernels = space.at(*stray).route;
    routes.push_back({kernels, smallest_like(*stray, kernels, space)});
    // The probes that this makes may come upon other routes.
    for (const Sizes& wish : wishes) nearest_on(routes.back(), wish, space);
  }
  return routes;
}

}  // namespace mxv::check
