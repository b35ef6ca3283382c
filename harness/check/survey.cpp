#include "check/survey.hpp"

#include <algorithm>

namespace mxv::check {
namespace {

constexpr std::size_t kMostRoutes = 24;

bool accepts_any(const ShapeSpace& space) {
  return std::ranges::any_of(space.probed(), [](const auto& known) { return known.second.accepted; });
}

void probe_usual_shapes(ShapeSpace& space) {
  constexpr Shape kTiles[] = {{1, 16, 64},     {16, 16, 128},    {32, 32, 256},  {64, 64, 256},
                              {128, 128, 512}, {256, 256, 1024}, {512, 512, 512}};
  for (const Shape shape : kTiles) space.at(shape);
  for (const Shape shape : fixtures::kLeaderboardShapes) space.at(shape);
}

/// For a kernel that takes none of the usual shapes.
void probe_widely(ShapeSpace& space) {
  for (const std::size_t k : {64, 128, 192, 256, 320, 384, 512, 768, 1024, 1536, 2048, 2880, 3072, 4096, 7168, 8192}) {
    for (const std::size_t n :
         {16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 1536, 2048, 2880, 3072, 4096, 7168, 8192}) {
      for (const std::size_t m : {1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512, 1024}) space.at({m, n, k});
    }
    if (accepts_any(space)) return;
  }
}

Shape smallest_like(Shape shape, const std::string& kernels, ShapeSpace& space) {
  for (const Axis& axis : {kAxisK, kAxisN, kAxisM}) {
    for (const std::size_t size : sizes_below(axis, shape.*axis.size)) {
      if (!space.reaches(with(shape, axis, size), kernels)) continue;
      shape.*axis.size = size;
      break;
    }
  }
  return shape;
}

/// The smallest shape probed so far that is on none of `routes`.
std::optional<Shape> stray_shape(const std::vector<Route>& routes, const ShapeSpace& space) {
  std::optional<Shape> smallest;
  for (const auto& [shape, probe] : space.probed()) {
    if (!probe.accepted || std::ranges::count(routes, probe.route, &Route::kernels) > 0) continue;
    if (!smallest || work_of(shape) < work_of(*smallest)) smallest = shape;
  }
  return smallest;
}

/// `shape` with one size moved to `wish`, or else to the first rounder size above it that stays on the route.
Shape move_toward(Shape shape, Axis axis, std::size_t wish, const Route& route, ShapeSpace& space) {
  const std::size_t furthest = std::max(2 * wish, 16 * axis.step);
  for (std::size_t multiple = axis.step; multiple <= furthest; multiple *= 2) {
    const Shape moved = with(shape, axis, (wish + multiple - 1) / multiple * multiple);
    if (space.reaches(moved, route.kernels)) return moved;
  }
  return shape;
}

}  // namespace

Shape nearest_on(const Route& route, Shape wish, ShapeSpace& space) {
  wish = shape_for(space.entry(), wish);
  if (space.reaches(wish, route.kernels)) return wish;
  Shape shape = route.smallest;
  for (const Axis& axis : kAllAxes) {
    const std::size_t size = wish.*axis.size;
    const std::size_t least = route.smallest.*axis.size;
    if (size == 0) continue;
    // A size that the route starts above is taken as a distance from its start, which keeps its ragged edge.
    shape = move_toward(shape, axis, size >= least ? size : least + size - axis.step, route, space);
  }
  return shape;
}

std::vector<Route> survey(ShapeSpace& space, const std::vector<Shape>& wishes) {
  probe_usual_shapes(space);
  if (!accepts_any(space)) probe_widely(space);
  std::vector<Route> routes;
  while (routes.size() < kMostRoutes) {
    const std::optional<Shape> stray = stray_shape(routes, space);
    if (!stray) break;
    const std::string kernels = space.at(*stray).route;
    routes.push_back({kernels, smallest_like(*stray, kernels, space)});
    // The probes that this makes may come upon other routes.
    for (const Shape wish : wishes) nearest_on(routes.back(), wish, space);
  }
  return routes;
}

}  // namespace mxv::check
