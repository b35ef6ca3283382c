#include "check/plan.hpp"

#include <algorithm>

#include "check/generators.hpp"
#include "check/limits.hpp"
#include "check/survey.hpp"
#include "support/add_once.hpp"

namespace mxv::check {
namespace {

/// These run whatever they cost.
constexpr Shape kEssentialShapes[] = {
    {1, 16, 64},     // The smallest.
    {33, 48, 320},   // Past a group of 32 rows in A and in B, with scales that need padding.
    {32, 64, 512},   // Whole tiles.
    {17, 272, 576},  // Past 256 rows of B, with a K tail after several steps.
    {20, 192, 192},  // A square B.
    {257, 32, 384},  // Past 256 rows of A.
};

/// Each class of values runs on the first of these, and on the second if the budget allows.
constexpr Shape kValueShapes[] = {{32, 64, 512}, {19, 48, 832}};

/// Several tiles each way, whole and ragged, and long rows.
constexpr Shape kFurtherShapes[] = {{3, 32, 1088},  {65, 144, 384},  {128, 256, 256}, {16, 64, 7168},
                                    {5, 2112, 128}, {130, 272, 320}, {2, 48, 4160},   {256, 512, 512}};

constexpr std::size_t kMEdges[] = {2,   4,   7,   8,   15,  16,  31,  48,  63, 64, 96,
                                   127, 129, 192, 255, 256, 300, 320, 513, 12, 24};
constexpr std::size_t kNEdges[] = {32, 80, 96, 112, 128, 192, 240, 256, 384, 528, 1040};
constexpr std::size_t kKEdges[] = {128, 192, 256, 384, 448, 640, 768, 960, 1024, 1280, 1536, 2048, 2880, 4096, 8256};

constexpr Shape kTaskShapes[] = {{64, 64, 64},    {4, 64, 128},    {64, 64, 256},  {64, 64, 320},   {16, 64, 576},
                                 {64, 128, 576},  {8, 192, 768},   {32, 64, 1280}, {128, 320, 512}, {192, 3072, 1536},
                                 {320, 192, 512}, {64, 2112, 256}, {16, 2112, 768}};
constexpr Shape kTaskValueShapes[] = {{32, 2880, 512}, {64, 64, 256}};

struct Effort {
  std::size_t random_shapes;
  Shape largest_random;
  /// In wave instructions.
  double budget;
};

constexpr Effort effort_of(Suite suite) {
  return suite == Suite::deep ? Effort{200, {600, 1280, 4608}, 1.5e9} : Effort{16, {160, 320, 1280}, 6e7};
}

/// Each edge of each axis, beside small random sizes on the other two. The axes take turns.
std::vector<Shape> edge_shapes(std::uint64_t seed) {
  const std::span<const std::size_t> edges[] = {kMEdges, kNEdges, kKEdges};
  const std::vector<Shape> companions = random_shapes(kAllAxes.size() * std::size(kMEdges), {40, 80, 448}, ~seed);
  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < companions.size(); ++i) {
    const std::size_t axis = i % kAllAxes.size();
    const std::size_t edge = i / kAllAxes.size();
    if (edge < edges[axis].size()) shapes.push_back(with(companions[i], kAllAxes[axis], edges[axis][edge]));
  }
  return shapes;
}

/// About what a case takes, in wave instructions or their like.
double cost_of(Shape shape, const Probe& probe) {
  // A probe that was cut short may have met the plainest kernel, which spends an instruction on each multiply-add.
  const double running = std::max(probe.instructions, work_of(shape) / (probe.returned ? 4000 : 1));
  // Making, moving and judging the data costs about an instruction for every four bytes.
  return 5e4 + buffer_bytes(shape) / 4 + running;
}

/// Gathers cases, most valuable first, while the budget lasts.
class Planner {
 public:
  Planner(ShapeSpace& space, std::vector<Route> routes, double budget, std::uint64_t seed)
      : space_(space), routes_(std::move(routes)), budget_(budget), seed_(seed) {}

  void require(Shape wish, ValueClass values) { add(wish, values, true); }
  void offer(Shape wish, ValueClass values) { add(wish, values, false); }
  std::vector<Case> take() { return std::move(cases_); }

 private:
  void add(Shape wish, ValueClass values, bool is_required) {
    for (const Route& route : routes_) {
      const Shape shape = nearest_on(route, wish, space_);
      const double cost = cost_of(shape, space_.at(shape));
      // The last of the budget is not spent on one large case.
      if (!is_required && 3 * cost > budget_) continue;
      if (add_once(cases_, {space_.entry(), shape, values, seed_})) budget_ -= cost;
    }
  }

  ShapeSpace& space_;
  std::vector<Route> routes_;
  double budget_;
  std::uint64_t seed_;
  std::vector<Case> cases_;
};

/// One seed would give every case the same first rows, and hide what is left over from an earlier call.
std::vector<Case> with_distinct_seeds(std::vector<Case> cases) {
  std::uint64_t index = 0;
  for (Case& test : cases) test.seed = test.seed * 1000 + index++;
  return cases;
}

}  // namespace

std::vector<Case> plan_named(Entry entry, std::span<const Shape> shapes, std::span<const ValueClass> values,
                             std::uint64_t seed) {
  std::vector<Case> cases;
  for (const ValueClass value_class : values) {
    for (const Shape shape : shapes) add_once(cases, {entry, shape_for(entry, shape), value_class, seed});
  }
  return cases;
}

std::vector<Case> plan_table(Entry entry, std::span<const Shape> shapes, std::span<const ValueClass> values,
                             std::uint64_t seed) {
  constexpr std::size_t kFew = 3;
  std::vector<Shape> smallest(shapes.begin(), shapes.end());
  std::ranges::stable_sort(smallest, {}, work_of);
  smallest.resize(std::min(smallest.size(), kFew));
  std::vector<Case> cases = plan_named(entry, shapes, values.first(1), seed);
  std::ranges::copy(plan_named(entry, smallest, values.subspan(1), seed), std::back_inserter(cases));
  return cases;
}

std::vector<Case> plan_generated(ShapeSpace& space, Suite suite, std::span<const ValueClass> values,
                                 std::uint64_t seed) {
  const Effort effort = effort_of(suite);
  const std::vector<Shape> edges = edge_shapes(seed);
  std::vector<Shape> wishes = edges;
  wishes.insert(wishes.end(), std::begin(kEssentialShapes), std::end(kEssentialShapes));
  wishes.insert(wishes.end(), std::begin(kFurtherShapes), std::end(kFurtherShapes));
  Planner planner(space, survey(space, wishes), effort.budget, seed);

  const ValueClass plain = values.front();
  for (const Shape shape : kEssentialShapes) planner.require(shape, plain);
  for (const ValueClass value_class : values) planner.require(kValueShapes[0], value_class);
  for (const Shape shape : kFurtherShapes) planner.offer(shape, plain);
  for (const ValueClass value_class : values) planner.offer(kValueShapes[1], value_class);
  for (const Shape shape : edges) planner.offer(shape, plain);
  if (suite == Suite::deep) {
    for (const Shape shape : fixtures::kLeaderboardShapes) planner.offer(shape, plain);
  }
  const std::vector<Shape> shapes = random_shapes(effort.random_shapes, effort.largest_random, seed);
  const std::vector<ValueClass> classes = random_values(shapes.size(), values, seed);
  for (std::size_t i = 0; i < shapes.size(); ++i) planner.offer(shapes[i], classes[i]);
  return with_distinct_seeds(planner.take());
}

std::vector<Case> plan_submission(Suite suite, std::span<const ValueClass> values, std::uint64_t seed) {
  std::vector<Shape> shapes(fixtures::kLeaderboardShapes.begin(), fixtures::kLeaderboardShapes.end());
  shapes.insert(shapes.end(), std::begin(kTaskShapes), std::end(kTaskShapes));
  for (Shape shape : random_shapes(suite == Suite::deep ? 40 : 3, {256, 512, 2048}, seed)) {
    while (!task_allows({shape.m, 64, 64})) ++shape.m;
    while (!task_allows(shape)) shape.n += kAxisN.step;
    shapes.push_back(shape);
  }
  std::vector<Case> cases = plan_named(Entry::gemm, shapes, values.first(1), seed);
  std::ranges::copy(plan_named(Entry::gemm, kTaskValueShapes, values.subspan(1), seed), std::back_inserter(cases));
  return with_distinct_seeds(std::move(cases));
}

}  // namespace mxv::check
