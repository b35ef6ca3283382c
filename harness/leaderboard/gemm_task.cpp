#include "check/generators.hpp"
#include "check/plan.hpp"
#include "leaderboard/shapes.hpp"
#include "leaderboard/task.hpp"

namespace mxv::leaderboard {
namespace {

using namespace check;

bool allows(const Sizes& sizes) {
  const auto [m, n, k] = sizes.mnk();
  return (m % 64 == 0 || std::ranges::count(kGemmShapes, m, &fixtures::Shape::m) > 0) && n % 64 == 0 && k % 64 == 0;
}

/// The ten shapes, and only a few more: each new shape may cost an entry a compilation.
std::vector<Case> plan(const Entry& entry, Suite suite, const Names& values, std::uint64_t seed) {
  std::vector<Sizes> shapes(kGemmShapes.begin(), kGemmShapes.end());
  shapes.insert(shapes.end(), {{64, 64, 64},
                               {4, 64, 128},
                               {64, 64, 256},
                               {64, 64, 320},
                               {16, 64, 576},
                               {64, 128, 576},
                               {8, 192, 768},
                               {32, 64, 1280},
                               {128, 320, 512},
                               {192, 3072, 1536},
                               {320, 192, 512},
                               {64, 2112, 256},
                               {16, 2112, 768},
                               {65600, 64, 64},
                               {4, 65600, 64},
                               {4, 64, 65600}});
  const std::vector<Axis> axes{{"m", 1, {}, {256}}, {"n", 64, {}, {512}}, {"k", 64, {}, {2048}}};
  for (Sizes shape : random_shapes(suite == Suite::deep ? 40 : 3, axes, 0, seed)) {
    while (!allows(shape)) shape = shape.with("m", shape["m"] + 1);
    shapes.push_back(shape);
  }
  std::vector<Case> cases = plan_named(entry, shapes, std::span(values).first(1), seed);
  const std::vector<Sizes> value_shapes{{32, 2880, 512}, {64, 64, 256}};
  std::ranges::copy(plan_named(entry, value_shapes, std::span(values).subspan(1), seed), std::back_inserter(cases));
  return with_distinct_seeds(std::move(cases));
}

}  // namespace

Task gemm_task() {
  return {"amd-mxfp4-mm",
          {"gemm", "quant"},
          "ten shapes, rtol = atol = 0.01",
          {{kGemmShapes.begin(), kGemmShapes.end()}, allows, plan, true, "The leaderboard's tolerance"},
          4};
}

}  // namespace mxv::leaderboard
