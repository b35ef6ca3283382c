#pragma once

#include <array>
#include <functional>
#include <map>
#include <vector>

#include "check/session.hpp"
#include "fixtures/leaderboard.hpp"

namespace mxv::check {

/// One of M, N and K.
struct Axis {
  std::size_t Shape::* size;
  /// Every legal size is a multiple of this.
  std::size_t step;
};

inline constexpr Axis kAxisM{&Shape::m, 1};
inline constexpr Axis kAxisN{&Shape::n, 16};
inline constexpr Axis kAxisK{&Shape::k, 64};
inline constexpr std::array kAllAxes{kAxisM, kAxisN, kAxisK};

Shape with(Shape shape, Axis axis, std::size_t size);

/// Sizes below `limit` that are worth a try, smallest first.
std::vector<std::size_t> sizes_below(Axis axis, std::size_t limit);

bool is_leaderboard_shape(Shape shape);

/// Whether the leaderboard's task allows the shape.
bool task_allows(Shape shape);

/// The shapes that one entry point takes, and the kernels that each reaches, as far as probes have shown.
class ShapeSpace {
 public:
  using Prober = std::function<Probe(Shape)>;

  ShapeSpace(Entry entry, Prober prober) : entry_(entry), prober_(std::move(prober)) {}

  Entry entry() const { return entry_; }

  /// Each shape is probed once.
  const Probe& at(Shape shape);
  bool reaches(Shape shape, const std::string& route) { return at(shape).accepted && at(shape).route == route; }

  const std::map<Shape, Probe>& probed() const { return probed_; }
  std::size_t declined() const;

 private:
  Entry entry_;
  Prober prober_;
  std::map<Shape, Probe> probed_;
};

/// The space of `entry` in the target of `session`. Its probes run in a worker of their own.
ShapeSpace shape_space_of(const Session& session, Entry entry);

}  // namespace mxv::check
