#pragma once

#include <vector>

#include "diagnose/detail/arrangement/rearrangement.hpp"
#include "diagnose/detail/description.hpp"

namespace mxv::diagnose {

/// Faults are ranked by cost, and only the cheapest that fit are given, since a costlier one that fits as well only
/// adds a step that does nothing. A size other than the layout's own costs half as much as a fault.
inline constexpr int kFaultCost = 2;
inline constexpr int kOtherSizeCost = 1;

/// One way in which a buffer may have been made from a row-major matrix.
struct Candidate {
  Rearrangement moves;
  std::vector<Description> parts;
  int cost = 0;
  const reference::Layout* layout = nullptr;  ///< If it is that layout and nothing else.
  const reference::Layout* basis = nullptr;   ///< The shuffle that it applies, rightly or not.
};

Description description_of(const Candidate& candidate);

struct CandidateQuery {
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t stored_size = 0;
  const reference::Layout* expected = nullptr;  ///< It costs nothing.
  reference::LayoutRole role = reference::LayoutRole::any;
  int most_faults = 1;
  std::size_t experts = 1;  ///< How many such buffers follow one another.
};

/// In the order of the layouts' table, which puts the likeliest first.
std::vector<Candidate> arrangement_candidates(const CandidateQuery& query);

}  // namespace mxv::diagnose
