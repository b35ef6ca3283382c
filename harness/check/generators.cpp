#include "check/generators.hpp"

#include <rapidcheck.h>

#include <algorithm>

#include "check/shape_space.hpp"

namespace mxv::check {
namespace {

rc::Gen<std::size_t> sizes_up_to(const Axis& axis, std::size_t largest) {
  largest = std::max(std::min(largest, axis.most), axis.step);
  std::vector<std::size_t> edges{axis.step};
  for (std::size_t tile = std::max<std::size_t>(axis.step, 16); tile <= largest; tile *= 2) {
    for (const std::size_t size : {tile - axis.step, tile, tile + axis.step, 3 * tile}) {
      if (size > 0 && size <= largest && size % axis.step == 0) edges.push_back(size);
    }
  }
  const auto any = rc::gen::map(rc::gen::inRange<std::size_t>(1, largest / axis.step + 1),
                                [step = axis.step](std::size_t steps) { return steps * step; });
  return rc::gen::oneOf(rc::gen::elementOf(edges), any);
}

template <class T>
std::vector<T> draw(std::size_t count, const rc::Gen<T>& generator, std::uint64_t seed) {
  return rc::gen::container<std::vector<T>>(count, generator)(rc::Random(seed), rc::kNominalSize).value();
}

/// Plain values, and then each size on its own, smallest first.
rc::Seq<Case> simpler_than(const Case& test) {
  std::vector<Case> simpler;
  if (!test.is_plain()) simpler.push_back(test.plain());
  for (const Axis& axis : test.entry.operation().axes) {
    for (const std::size_t size : sizes_below(axis, test.shape[axis.name]))
      simpler.push_back({test.entry, test.shape.with(axis.name, size), test.values, test.seed});
  }
  return rc::seq::fromContainer(std::move(simpler));
}

}  // namespace

std::vector<Sizes> random_shapes(std::size_t count, std::span<const Axis> axes, std::size_t level, std::uint64_t seed) {
  std::vector<Sizes> shapes(count);
  for (const Axis& axis : axes) {
    const std::vector<std::size_t> sizes =
        draw(count, sizes_up_to(axis, axis.largest_random.at(level)), seed += 1ULL << 32);
    for (std::size_t index = 0; index < count; ++index) shapes[index] = shapes[index].with(axis.name, sizes[index]);
  }
  return shapes;
}

Names random_values(std::size_t count, const Names& choices, std::uint64_t seed) {
  Names values;
  for (const std::size_t index : draw(count, rc::gen::inRange<std::size_t>(0, choices.size()), seed))
    values.push_back(choices[index]);
  return values;
}

Case shrink(const Case& failing, const std::function<bool(const Case&)>& still_fails) {
  return rc::shrinkable::findLocalMin(rc::shrinkable::shrinkRecur(failing, simpler_than), still_fails).first;
}

}  // namespace mxv::check
