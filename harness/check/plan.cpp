#include "check/plan.hpp"

#include <algorithm>

#include "check/generators.hpp"
#include "check/survey.hpp"
#include "support/add_once.hpp"

namespace mxv::check {
namespace {

using operations::Operation;

struct Effort {
  std::size_t random_shapes;
  /// An index of `Axis::largest_random`.
  std::size_t level;
  /// In wave instructions.
  double budget;
};

constexpr Effort effort_of(Suite suite) { return suite == Suite::deep ? Effort{200, 2, 1.5e9} : Effort{16, 1, 6e7}; }

/// Each edge of each axis, beside small random sizes on the others. The axes take turns.
std::vector<Sizes> edge_shapes(const Operation& operation, std::uint64_t seed) {
  const std::vector<Axis>& axes = operation.axes;
  const std::size_t most = std::ranges::max(axes, {}, [](const Axis& axis) { return axis.edges.size(); }).edges.size();
  const std::vector<Sizes> companions = random_shapes(axes.size() * most, axes, 0, ~seed);
  std::vector<Sizes> shapes;
  for (std::size_t i = 0; i < companions.size(); ++i) {
    const Axis& axis = axes[i % axes.size()];
    if (i / axes.size() < axis.edges.size())
      shapes.push_back(companions[i].with(axis.name, axis.edges[i / axes.size()]));
  }
  return shapes;
}

/// Gathers cases, most valuable first, while the budget lasts.
class Planner {
 public:
  Planner(ShapeSpace& space, std::vector<Route> routes, double budget, std::uint64_t seed)
      : space_(space), routes_(std::move(routes)), budget_(budget), seed_(seed) {}

  void require(const Sizes& wish, const std::string& values) { add(wish, values, true); }
  void offer(const Sizes& wish, const std::string& values) { add(wish, values, false); }

  /// Puts one axis of each route's least shape just past 2^16, or as near as the route goes. A limit such as a grid's
  /// or a 16-bit index's shows only there. These cases are outside the budget.
  void reach_far(const Axis& axis, const std::string& values) {
    constexpr double kMostCost = 4e8;
    for (const Route& route : routes_) {
      for (std::size_t size = 1 << 16; size >= 1 << 12; size /= 2) {
        const Sizes wish = route.smallest.with(axis.name, size + std::max<std::size_t>(axis.step, 17));
        const Sizes shape = nearest_on(route, wish, space_);
        if (shape[axis.name] < size) continue;
        const Case test{space_.entry(), thinned(shape, axis, route, space_), values, seed_};
        if (cost_of(test) > kMostCost) continue;
        add_once(cases_, test);
        break;
      }
    }
  }

  std::vector<Case> take() { return std::move(cases_); }

 private:
  /// About what a case takes, in wave instructions or their like.
  double cost_of(const Case& test) {
    const Probe& probe = space_.at(test.shape);
    const bool is_compiled = !probe.asked && std::ranges::count(cases_, test.shape, &Case::shape) != 0;
    // A probe that was cut short may have met the plainest kernel, which spends an instruction on each multiply-add.
    const double running = std::max(is_compiled ? 0 : probe.instructions, test.work() / (probe.returned ? 4000 : 1));
    // Making, moving and judging the data costs about an instruction for every four bytes.
    return 5e4 + test.bytes() / 4 + running;
  }

  void add(const Sizes& wish, const std::string& values, bool is_required) {
    for (const Route& route : routes_) {
      const Case test{space_.entry(), nearest_on(route, wish, space_), values, seed_};
      const double cost = cost_of(test);
      // The last of the budget is not spent on one large case.
      if (!is_required && 3 * cost > budget_) continue;
      if (add_once(cases_, test)) budget_ -= cost;
    }
  }

  ShapeSpace& space_;
  std::vector<Route> routes_;
  double budget_;
  std::uint64_t seed_;
  std::vector<Case> cases_;
};

}  // namespace

std::vector<Case> with_distinct_seeds(std::vector<Case> cases) {
  std::uint64_t index = 0;
  for (Case& test : cases) test.seed = test.seed * 1000 + index++;
  return cases;
}

std::vector<Case> plan_named(const Entry& entry, std::span<const Sizes> shapes, std::span<const std::string> values,
                             std::uint64_t seed) {
  std::vector<Case> cases;
  for (const std::string& value_class : values) {
    for (const Sizes& shape : shapes) add_once(cases, {entry, sizes_for(entry.operation(), shape), value_class, seed});
  }
  return cases;
}

std::vector<Case> plan_table(const Entry& entry, std::span<const Sizes> shapes, std::span<const std::string> values,
                             std::uint64_t seed) {
  constexpr std::size_t kFew = 3;
  std::vector<Sizes> smallest(shapes.begin(), shapes.end());
  std::ranges::stable_sort(smallest, {}, [&](const Sizes& shape) { return work_of(entry.operation(), shape); });
  smallest.resize(std::min(smallest.size(), kFew));
  std::vector<Case> cases = plan_named(entry, shapes, values.first(1), seed);
  std::ranges::copy(plan_named(entry, smallest, values.subspan(1), seed), std::back_inserter(cases));
  return cases;
}

std::vector<Case> plan_generated(ShapeSpace& space, Suite suite, const Names& values, std::uint64_t seed) {
  const Operation& operation = space.entry().operation();
  const Effort effort = effort_of(suite);
  const std::vector<Sizes> edges = edge_shapes(operation, seed);
  std::vector<Sizes> wishes = edges;
  wishes.insert(wishes.end(), operation.essential_sizes.begin(), operation.essential_sizes.end());
  wishes.insert(wishes.end(), operation.further_sizes.begin(), operation.further_sizes.end());
  Planner planner(space, survey(space, wishes), effort.budget, seed);

  const std::string& plain = values.front();
  for (const Sizes& shape : operation.essential_sizes) planner.require(shape, plain);
  for (const std::string& value_class : values) planner.require(operation.value_sizes.front(), value_class);
  for (const Sizes& shape : operation.further_sizes) planner.offer(shape, plain);
  for (const Sizes& shape : std::span(operation.value_sizes).subspan(1)) {
    for (const std::string& value_class : values) planner.offer(shape, value_class);
  }
  for (const Sizes& shape : edges) planner.offer(shape, plain);
  if (suite == Suite::deep) {
    for (const Sizes& shape : space.entry()->terms.listed) planner.offer(shape, plain);
  }
  const std::vector<Sizes> shapes = random_shapes(effort.random_shapes, operation.axes, effort.level, seed);
  const Names classes = random_values(shapes.size(), values, seed);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    // Only exact sums show a small fault, and beyond FP4 only the plainest class has them.
    if (!operation.contract.is_fp4_by_fp4()) planner.offer(shapes[i], plain);
    planner.offer(shapes[i], classes[i]);
  }
  for (const Axis& axis : operation.axes) {
    if (axis.reaches_far) planner.reach_far(axis, plain);
  }
  return with_distinct_seeds(planner.take());
}

}  // namespace mxv::check
