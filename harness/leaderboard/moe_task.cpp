#include "check/plan.hpp"
#include "leaderboard/task.hpp"

namespace mxv::leaderboard {
namespace {

using namespace check;

constexpr std::size_t kAlignment = 256;
/// Eight routed experts and the shared one.
constexpr std::size_t kSlots = 9;

Sizes layer(std::size_t m, std::size_t hidden, std::size_t inter, std::size_t experts) {
  return Sizes({{"m", m}, {"hidden", hidden}, {"inter", inter}, {"experts", experts}, {"top_k", kSlots}});
}

/// The task's own layers hold up to 1.7 GB of weights. These keep its numbers of experts, and have few tokens for each
/// expert or many, which is what entries choose their kernels by.
std::vector<Sizes> small_layers() {
  return {layer(8, 256, 256, 257), layer(32, 512, 256, 33), layer(128, 256, 256, 17)};
}

bool allows_layer(const Sizes& sizes) {
  return sizes["hidden"] % kAlignment == 0 && sizes["inter"] % kAlignment == 0 && sizes["top_k"] > 1;
}

std::vector<Case> plan_layers(const Entry& entry, Suite suite, Names values, std::uint64_t seed) {
  // These make gates below -20, which the task's inputs never do, and on whose tiny h its own quantiser goes wrong.
  if (values == entry.operation().values)
    std::erase_if(values,
                  [](const std::string& name) { return name == "ties" || name == "threshold" || name == "outliers"; });
  std::vector<Sizes> shapes = small_layers();
  if (suite == Suite::deep)
    shapes.insert(shapes.end(), {layer(1, 256, 512, 33), layer(512, 256, 512, 33), layer(16, 1024, 1536, 33)});
  std::vector<Case> cases = plan_named(entry, shapes, std::span(values).first(1), seed);
  const std::vector<Sizes> for_values{layer(16, 256, 256, 17)};
  std::ranges::copy(plan_named(entry, for_values, std::span(values).subspan(1), seed), std::back_inserter(cases));
  return with_distinct_seeds(std::move(cases));
}

}  // namespace

Task moe_task() {
  return {"amd-moe-mxfp4",
          {"moe"},
          "rtol = atol = 0.05, on three small layers in the place of its own",
          {small_layers(), allows_layer, plan_layers, true, "The leaderboard's tolerance", "0.05"},
          small_layers().size()};
}

}  // namespace mxv::leaderboard
