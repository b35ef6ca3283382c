#pragma once

#include <array>
#include <functional>
#include <map>
#include <vector>

#include "check/session.hpp"

namespace mxv::check {

using operations::Axis;

/// Sizes below `limit` that are worth a try, smallest first.
std::vector<std::size_t> sizes_below(const Axis& axis, std::size_t limit);

/// The shapes that one entry point takes, and the kernels that each reaches, as far as probes have shown.
class ShapeSpace {
 public:
  using Prober = std::function<Probe(const Sizes&)>;

  ShapeSpace(Entry entry, Prober prober) : entry_(std::move(entry)), prober_(std::move(prober)) {}

  const Entry& entry() const { return entry_; }

  /// Each shape is probed once.
  const Probe& at(const Sizes& shape);
  bool reaches(const Sizes& shape, const std::string& route) { return at(shape).accepted && at(shape).route == route; }

  const std::map<Sizes, Probe>& probed() const { return probed_; }
  std::size_t declined() const;

 private:
  Entry entry_;
  Prober prober_;
  std::map<Sizes, Probe> probed_;
};

/// The space of `entry` in the target of `session`. Its probes run in a worker of their own.
ShapeSpace shape_space_of(const Session& session, const Entry& entry);

}  // namespace mxv::check
