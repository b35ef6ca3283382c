#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "diagnose/detail/gemm/fitting.hpp"

namespace mxv::diagnose {

/// Finds the faults that reproduce every output of every run. It screens each on a few outputs, of which the first
/// nearly always refutes it, and confirms the survivors on all.
class FaultSearch {
 public:
  /// `errors` marks the wrong outputs of the first run; the others are probes.
  FaultSearch(const GemmInputs& inputs, const Hypothesis& expected, std::span<const Quantizer> quantizers,
              std::span<ObservedRun> runs, const ErrorMap& errors);

  /// Fills in the causes, or else the partial fit, with notes. Returns the hypothesis of the first cause, which points
  /// into this object, or else the expected one.
  Hypothesis run(GemmDiagnosis& result);

 private:
  using Faults = std::vector<const GemmFault*>;

  struct Ranked {
    const GemmFault* fault;
    std::size_t hits = 0;           ///< Among the wrong outputs of the screen.
    double correlation = 0;         ///< With C.
    double fitted_correlation = 0;  ///< The same, with the K blocks weighted as least squares suggests.
    double distance = 0;            ///< From C.
  };

  void choose_screen(const ErrorMap& errors);
  Hypothesis with(const Faults& faults) const;
  bool passes_screen(const Hypothesis& hypothesis) const;
  bool second_screen_passes(const Hypothesis& hypothesis);
  std::uint64_t effect_of(const Hypothesis& hypothesis);

  void try_faults(const Faults& faults);
  void try_with_factor(Faults faults);
  void try_singles(std::size_t first);
  void try_pairs();
  void add_weight_faults(const Hypothesis& hypothesis);
  std::vector<Ranked> rank() const;
  /// A few faults in the operands or the weights that differ in `badness`, the least first.
  static Faults closest(std::vector<Ranked> ranking, double (*badness)(const Ranked&));
  Ranked rank(const GemmFault& fault, std::span<const double> sizes) const;
  std::optional<Hypothesis> confirm(int most_cost, GemmDiagnosis& result);
  std::optional<Hypothesis> try_unordered_split(const GemmFault* partner, std::span<const Ranked> ranking,
                                                GemmDiagnosis& result);
  void find_partial_fit(std::span<const Ranked> ranking, GemmDiagnosis& result);

  const GemmInputs& inputs_;
  Hypothesis expected_;
  std::span<ObservedRun> runs_;
  std::deque<GemmFault> faults_;       ///< Tried singly and in pairs.
  std::deque<GemmFault> further_;      ///< Never paired again: two misreadings in one, and factors fitted to one fault.
  std::vector<ObservedOutput> wrong_;  ///< Wrong outputs that are hard to hit by chance.
  std::vector<ObservedOutput> screen_;  ///< Those, and outputs from all over.
  double evidence_bits_ = 0;            ///< How unlikely chance is to give the wrong outputs.
  std::vector<Faults> survivors_;
  std::map<std::uint64_t, bool> confirmed_;
  std::optional<BlockFit> block_fit_;
  bool too_little_evidence_ = false;
};

}  // namespace mxv::diagnose
