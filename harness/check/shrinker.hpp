#pragma once

#include <functional>
#include <list>
#include <vector>

#include "check/finding_merger.hpp"
#include "check/shape_space.hpp"

namespace mxv::check {

/// Runs `reproduction` in a new worker.
Outcome reproduce(Session& session, const Reproduction& reproduction);

/// Diagnoses a mismatch, calling the kernel again on probe inputs. Any other failure is left alone.
void name_cause(Session& session, Failure& failure);

/// Turns suspects into failures: shrinks each, makes sure that it shows in a new process, and names its cause.
class Shrinker {
 public:
  /// `space_of` gives the shapes to shrink within. If it is empty, nothing is shrunk.
  using SpaceOf = std::function<ShapeSpace&(const Entry&)>;

  Shrinker(Session& session, SpaceOf space_of) : session_(session), space_of_(std::move(space_of)) {}

  std::vector<Failure> investigate(std::vector<Suspect> suspects);

 private:
  using Record = std::list<std::pair<Reproduction, Outcome>>;

  const Outcome& try_quickly(const Reproduction& attempt);
  const Outcome& try_afresh(const Reproduction& attempt);
  Case shrunk(const Suspect& suspect);
  bool confirm(Failure& failure, const Reproduction& attempt);
  void trace_to_earlier_calls(Suspect& suspect);
  void rule_out_plain_mismatch(Failure& failure);
  void point_to_values(Failure& failure);
  void examine(Suspect& suspect);
  void trace_and_merge(std::vector<Failure>& failures, bool is_explained);
  void seek_cause_before_shrinking(Failure& failure, const Reproduction& original);

  Session& session_;
  SpaceOf space_of_;
  std::vector<std::string> identities_;
  Record quick_;
  Record fresh_;
  /// What shrinking may still spend, in wave instructions or their like.
  double budget_ = 1e8;
};

/// `finding`, reworded for a fault that needs `prelude` to show.
Finding after_earlier_calls(Finding finding, const std::vector<Case>& prelude);

}  // namespace mxv::check
