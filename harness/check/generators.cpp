#include "check/generators.hpp"

#include <rapidcheck.h>

#include <algorithm>

#include "check/shape_space.hpp"

namespace mxv::check {
namespace {

rc::Gen<std::size_t> sizes_up_to(Axis axis, std::size_t largest) {
  std::vector<std::size_t> edges{axis.step};
  for (std::size_t tile = std::max<std::size_t>(axis.step, 16); tile <= largest; tile *= 2) {
    for (const std::size_t size : {tile - axis.step, tile, tile + axis.step, 3 * tile}) {
      if (size > 0 && size <= largest) edges.push_back(size);
    }
  }
  const auto any = rc::gen::map(rc::gen::inRange<std::size_t>(1, largest / axis.step + 1),
                                [axis](std::size_t steps) { return steps * axis.step; });
  return rc::gen::oneOf(rc::gen::elementOf(edges), any);
}

template <class T>
std::vector<T> draw(std::size_t count, const rc::Gen<T>& generator, std::uint64_t seed) {
  return rc::gen::container<std::vector<T>>(count, generator)(rc::Random(seed), rc::kNominalSize).value();
}

/// Plain values, and then each size on its own, smallest first.
rc::Seq<Case> simpler_than(const Case& test) {
  std::vector<Case> simpler;
  if (test.values != ValueClass::normal) simpler.push_back({test.entry, test.shape, ValueClass::normal, test.seed});
  for (const Axis& axis : kAllAxes) {
    for (const std::size_t size : sizes_below(axis, test.shape.*axis.size)) {
      simpler.push_back({test.entry, with(test.shape, axis, size), test.values, test.seed});
    }
  }
  return rc::seq::fromContainer(std::move(simpler));
}

}  // namespace

std::vector<Shape> random_shapes(std::size_t count, Shape largest, std::uint64_t seed) {
  return draw(
      count,
      rc::gen::apply([](std::size_t m, std::size_t n, std::size_t k) { return Shape{m, n, k}; },
                     sizes_up_to(kAxisM, largest.m), sizes_up_to(kAxisN, largest.n), sizes_up_to(kAxisK, largest.k)),
      seed);
}

std::vector<ValueClass> random_values(std::size_t count, std::span<const ValueClass> choices, std::uint64_t seed) {
  std::vector<ValueClass> values;
  for (const std::size_t index : draw(count, rc::gen::inRange<std::size_t>(0, choices.size()), seed)) {
    values.push_back(choices[index]);
  }
  return values;
}

Case shrink(const Case& failing, const std::function<bool(const Case&)>& still_fails) {
  return rc::shrinkable::findLocalMin(rc::shrinkable::shrinkRecur(failing, simpler_than), still_fails).first;
}

}  // namespace mxv::check
