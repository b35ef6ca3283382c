#include "check/plan.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "check/generators.hpp"
#include "check/survey.hpp"
#include "leaderboard/shapes.hpp"
#include "sample_report.hpp"

namespace mxv::check {
namespace {

using fixtures::Shape;

Names default_values() { return gemm_entry().operation().values; }

ShapeSpace space_where(const std::function<const char*(Shape)>& route_of) {
  return {gemm_entry(), [route_of](const Sizes& shape) {
            const char* route = route_of(shape.mnk());
            return route != nullptr ? Probe{.accepted = true, .route = route} : Probe{};
          }};
}

const char* takes_all(Shape /*shape*/) { return "only"; }

/// Three kernels on a narrow domain, far from the smallest shapes.
const char* takes_few(Shape shape) {
  if (shape.m % 4 != 0 || shape.n < 2112 || shape.n % 64 != 0 || shape.k % 512 != 0) return nullptr;
  return shape.m > 16 ? "blocked" : shape.k > 512 ? "split" : "basic";
}

bool has(const std::vector<Case>& cases, const std::function<bool(Shape)>& wanted) {
  return std::ranges::any_of(cases, [&](const Case& test) { return wanted(test.shape.mnk()); });
}

TEST(Plan, EverySeedCoversTheEdgesThatFaultsHideBehind) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    ShapeSpace space = space_where(takes_all);
    const std::vector<Case> cases = plan_generated(space, Suite::quick, default_values(), seed);
    for (const Case& test : cases) EXPECT_EQ(test.entry.misfit_of(test.shape), "");
    EXPECT_TRUE(has(cases, [](Shape s) { return s == Shape{1, 16, 64}; }));
    EXPECT_TRUE(has(cases, [](Shape s) { return s.m > 32 && s.m % 32 != 0 && s.n > 32 && s.k % 256 != 0; }));
    EXPECT_TRUE(has(cases, [](Shape s) { return s.m > 256; }));
    EXPECT_TRUE(has(cases, [](Shape s) { return s.n > 256 && s.n % 128 != 0; }));
    EXPECT_TRUE(has(cases, [](Shape s) { return s.k > 4096 && s.k % 128 == 64; }));
    EXPECT_TRUE(has(cases, [](Shape s) { return s.k % 256 == 128; }));
    EXPECT_TRUE(has(cases, [](Shape s) { return s.n == s.k; }));
    for (const auto size : {&Shape::m, &Shape::n, &Shape::k})
      EXPECT_TRUE(has(cases, [&](Shape s) { return s.*size > 65536; }));
  }
}

TEST(Plan, EachKernelGetsEveryClassOfValuesAndRaggedRows) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    ShapeSpace space = space_where(takes_few);
    const std::vector<Case> cases = plan_generated(space, Suite::quick, default_values(), seed);
    EXPECT_FALSE(has(cases, [](Shape s) { return takes_few(s) == nullptr; }));
    EXPECT_TRUE(has(cases, [](Shape s) { return s.m > 16 && s.m % 16 != 0; }));
    for (const std::string_view route : {"basic", "split", "blocked"}) {
      for (const std::string& values : default_values()) {
        EXPECT_TRUE(std::ranges::any_of(
            cases, [&](const Case& test) { return test.values == values && takes_few(test.shape.mnk()) == route; }));
      }
    }
  }
}

TEST(Plan, AKernelForLargeProblemsMeetsEachLongAxisInAThinShape) {
  const auto is_large = [](Shape s) { return s.m * s.n >= 1 << 19; };
  ShapeSpace space = space_where([&](Shape s) { return is_large(s) ? "large" : "small"; });
  const std::vector<Case> cases = plan_generated(space, Suite::quick, default_values(), 0);
  EXPECT_TRUE(has(cases, [&](Shape s) { return is_large(s) && s.m > 65536 && s.n == 16; }));
  EXPECT_TRUE(has(cases, [&](Shape s) { return is_large(s) && s.n > 65536 && s.m == 8; }));
  EXPECT_FALSE(has(cases, [](Shape s) { return s.m * s.n > 1 << 24; }));
}

TEST(Plan, DependsOnTheSeedAlone) {
  const auto plan = [](std::uint64_t seed) {
    ShapeSpace space = space_where(takes_all);
    return plan_generated(space, Suite::quick, default_values(), seed);
  };
  EXPECT_EQ(plan(7), plan(7));
  EXPECT_NE(plan(7), plan(8));
}

TEST(Plan, ASubmissionGetsOnlyWhatTheTaskAllows) {
  const Entry entry = gemm_entry("amd-mxfp4-mm");
  const std::vector<Case> cases = entry->terms.plan(entry, Suite::deep, default_values(), 3);
  EXPECT_FALSE(has(cases, [&](Shape s) { return !entry->terms.allows(s); }));
  for (const Shape shape : leaderboard::kGemmShapes) EXPECT_TRUE(has(cases, [&](Shape s) { return s == shape; }));
  EXPECT_FALSE(entry->terms.allows({24, 64, 64}));
}

TEST(Survey, FindsTheSmallestShapeOfEachRoute) {
  ShapeSpace space = space_where(takes_few);
  std::map<std::string, Shape> smallest;
  for (const Route& route : survey(space, {})) smallest[route.kernels] = route.smallest.mnk();
  const std::map<std::string, Shape> expected{
      {"basic", {4, 2112, 512}}, {"split", {4, 2112, 1024}}, {"blocked", {20, 2112, 512}}};
  EXPECT_EQ(smallest, expected);
}

TEST(Survey, FindsAKernelThatTakesOneOddShape) {
  ShapeSpace space = space_where([](Shape shape) { return shape == Shape{48, 96, 320} ? "odd" : nullptr; });
  EXPECT_EQ(survey(space, {}).at(0).smallest, (Sizes{48, 96, 320}));
}

TEST(Shrink, ReachesTheSmallestFailingCase) {
  const Case small = shrink({gemm_entry(), {300, 528, 1088}, "wide"}, [](const Case& test) {
    const auto [m, n, k] = test.shape.mnk();
    return m > 32 && k > 512 && k % 128 == 64;
  });
  EXPECT_EQ(small, (Case{gemm_entry(), {33, 16, 576}, "normal"}));
}

}  // namespace
}  // namespace mxv::check
