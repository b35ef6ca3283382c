#include "diagnose/detail/arrangement/candidates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "diagnose/detail/arrangement/faults.hpp"

namespace mxv::diagnose {
namespace {

using reference::Layout;
using reference::LayoutRole;

const ArrangementFault& transposition() {
  static const ArrangementFault transposing{
      {{fault_name::kTransposed},
       "the matrix is transposed",
       "Drop the transpose; if it is only a view, call .contiguous() before taking its pointer."},
      [](const Rearrangement& matrix) { return matrix.transposed(); }};
  return transposing;
}

bool names_gate_up(std::string_view name) { return name == fault_name::kGateUp || name.find("gate_up") != name.npos; }

bool moves_gate_up(const Candidate& candidate) {
  return std::ranges::any_of(candidate.parts,
                             [](const Description& part) { return std::ranges::any_of(part.names, names_gate_up); });
}

/// A candidate is up to three stages: faults before a layout, the layout, and a fault after it.
class Builder {
 public:
  explicit Builder(const CandidateQuery& query) : query_(query) {
    for (const Layout& layout : reference::layouts()) {
      const bool suits = query.role == LayoutRole::any || layout.role == query.role;
      if (suits && !is_plain(layout)) layouts_.push_back(&layout);
    }
  }

  std::vector<Candidate> build() {
    const Candidate start{{query_.rows, query_.cols}};
    add_layouts(start);
    add_layout_pairs(start);
    for (const ArrangementFault& gate_up : gate_up_faults()) {
      const Candidate regrouped = with(start, gate_up);
      add_layouts(regrouped, &gate_up == gate_up_faults().data());
      add_layouts(with(regrouped, transposition()));
      add_layouts(with(with(start, transposition()), gate_up));
    }
    add_layouts(with(start, transposition()));
    if (query_.role != LayoutRole::weight) {
      for (const ArrangementFault& swap : scale_swap_faults()) add_layouts(with(start, swap));
    }
    if (query_.stored_size < start.moves.size()) add_shards(start);

    return std::move(found_);
  }

 private:
  static Candidate with(const Candidate& start, Rearrangement moves, Description description, int cost = kFaultCost) {
    Candidate result{std::move(moves), {}, start.cost + cost, nullptr, start.basis};
    if (result.moves.possible()) {
      result.parts = start.parts;
      result.parts.push_back(std::move(description));
    }
    return result;
  }

  static Candidate with(const Candidate& start, const ArrangementFault& fault) {
    return with(start, fault.apply(start.moves), fault.description);
  }

  bool affordable(const Candidate& candidate, int more = 0) const {
    return candidate.moves.possible() && candidate.cost + more <= query_.most_faults * kFaultCost;
  }

  void add(Candidate candidate) {
    if (!affordable(candidate)) return;
    if (candidate.moves.size() != query_.stored_size) candidate.cost += kOtherSizeCost;
    found_.push_back(std::move(candidate));
  }

  /// Adds `candidate`, and what a last fault makes of it.
  void add_with_endings(const Candidate& candidate, const Rearrangement& before) {
    add(candidate);
    if (candidate.cost > kFaultCost || !affordable(candidate, kFaultCost)) return;
    const Rearrangement& moves = candidate.moves;
    add(with(candidate, moves.transposed(),
             {{fault_name::kTransposed}, "the result is transposed", transposition().description.fix}));
    if (moves.size() != before.size() && before.size() == query_.stored_size) {
      add(with(
          candidate, moves.window(before.rows(), before.cols()),
          {{}, "the result is cut back to the unpadded shape, which loses data", "Keep the whole padded buffer."}));
    }
    if (moves_gate_up(candidate)) return;
    for (const ArrangementFault& gate_up : gate_up_faults()) {
      Candidate regrouped = with(candidate, gate_up);
      if (regrouped.moves.possible()) regrouped.parts.back().clause.insert(0, "after that ");
      add(std::move(regrouped));
    }
  }

  /// `source` is what was laid out, which a shard or a transposition makes other than the whole.
  Description worded(const Layout& layout, const Rearrangement& source) const {
    if (&layout == query_.expected) return {};
    return {{layout.name},
            is_plain(layout) ? "the bytes are not shuffled" : fmt::format("the bytes are in {} order", layout.name),
            fmt::format("Have the writer and the reader agree on one layout, or convert: mxverify layout convert FILE "
                        "--from {} --to {} --shape {}{}x{} -o OUT",
                        layout.name, query_.expected->name,
                        query_.experts > 1 ? fmt::format("{}x", query_.experts) : "", source.rows(), source.cols())};
  }

  int cost_of(const Layout& layout) const { return &layout == query_.expected ? 0 : kFaultCost; }

  /// `built_in` says that `start` is the gate and up order that the gate_up layouts include. A layout on top of it is
  /// then free, so that it costs the same as a gate_up layout and both names are given.
  void add_layouts(const Candidate& start, bool built_in = false) {
    if (!affordable(start)) return;
    add_plain(start);
    for (const Layout* layout : layouts_) {
      if (names_gate_up(layout->name) && moves_gate_up(start)) continue;
      const int cost = built_in ? 0 : cost_of(*layout);
      if (!affordable(start, cost) || !reference::fits(*layout, {start.moves.rows(), start.moves.cols()})) continue;
      Candidate shuffled = with(start, start.moves.shuffled(*layout), worded(*layout, start.moves), cost);
      shuffled.basis = layout;
      if (start.parts.empty()) shuffled.layout = layout;
      add_with_endings(shuffled, start.moves);
      if (affordable(start, kFaultCost)) add_misuses(start, *layout);
    }
  }

  void add_plain(const Candidate& start) {
    const Layout& plain = reference::find_layout(reference::kRowMajor);
    const bool goes_unsaid = !start.parts.empty() && &plain == query_.expected;
    Candidate unshuffled = goes_unsaid ? start : with(start, start.moves, worded(plain, start.moves), cost_of(plain));
    if (start.parts.empty()) unshuffled.layout = &plain;
    add(std::move(unshuffled));

    std::size_t last = start.moves.cols();
    for (std::size_t multiple = 2; multiple <= 512; multiple *= 2) {
      const std::size_t cols = (start.moves.cols() + multiple - 1) / multiple * multiple;
      if (std::exchange(last, cols) == cols || query_.stored_size % cols != 0) continue;
      if (query_.stored_size / cols < start.moves.rows()) continue;
      add(with(start, start.moves.window(query_.stored_size / cols, cols),
               {{plain.name},
                fmt::format("the bytes are not shuffled, and each row is padded to {} columns", cols),
                is_plain(*query_.expected) ? fmt::format("Read it with a row stride of {}.", cols)
                                           : fmt::format("Shuffle it into {}.", query_.expected->name)}));
    }
  }

  void add_misuses(const Candidate& start, const Layout& layout) {
    const auto misuse = [&](const Rearrangement& moves, const char* name, const char* clause, const char* fix) {
      if (!moves.possible()) return;
      Description description{
          {pair_name(layout.name, name), name}, fmt::format(fmt::runtime(clause), layout.name), fix};
      if (&layout == query_.expected) std::swap(description.names[0], description.names[1]);
      Candidate misused = with(start, moves, std::move(description));
      misused.basis = &layout;
      add_with_endings(misused, start.moves);
    };
    const Rearrangement& moves = start.moves;
    const auto [rows, cols, experts] = padded_extent(layout, moves.rows(), moves.cols());
    misuse(moves.shuffled(layout).shuffled(layout), fault_name::kShuffledTwice, "the {} shuffle is applied twice",
           "Shuffle once: the loader or the quantiser has done so already.");

    constexpr const char* kInverseClause = "the inverse of the {} shuffle is applied";
    constexpr const char* kInverseFix = "Exchange the source and destination indices, or use the forward permutation.";
    const Rearrangement undone = moves.window(rows, cols).read_as(layout, rows, cols);
    misuse(undone, fault_name::kInverse, kInverseClause, kInverseFix);
    if (undone.size() == moves.size()) return;
    misuse(undone.window(moves.rows(), moves.cols()), fault_name::kInverse, kInverseClause, kInverseFix);
    misuse(moves.read_as(layout, moves.rows(), moves.cols()), fault_name::kInverse, kInverseClause, kInverseFix);

    if (cols == moves.cols()) return;
    const std::string fix = fmt::format("Step between rows by the padded width, {}, not by {}.", cols, moves.cols());
    misuse(moves.shuffled_unpadded(layout), fault_name::kUnpaddedStride,
           "the {} shuffle steps from one band of rows to the next by the unpadded width", fix.c_str());
    misuse(moves.shuffled(layout).read_unpadded(layout, moves.rows(), moves.cols()), fault_name::kUnpaddedStride,
           "{} is read back with the unpadded width as the step from one band of rows to the next", fix.c_str());
    if (moves.rows() == 1) return;
    misuse(moves.viewed(rows, cols).shuffled(layout), fault_name::kUnpaddedStride,
           "the rows are not padded before the {} shuffle, which takes them to be",
           "Pad each row, not the end of the buffer.");
  }

  void add_layout_pairs(const Candidate& start) {
    if (!affordable(start, 2 * kFaultCost)) return;
    for (const Layout* first : layouts_) {
      Candidate once = with(start, start.moves.shuffled(*first), worded(*first, start.moves));
      once.basis = first;
      for (const Layout* second : layouts_) {
        if (first == second || first->role != second->role || !affordable(once)) continue;
        add(with(once, once.moves.shuffled(*second),
                 {{second->name, pair_name(second->name, fault_name::kShuffledTwice)},
                  fmt::format("then shuffled again into {}", second->name)}));
        add(with(
            once, once.moves.read_as(*second, query_.rows, query_.cols),
            {{pair_name(second->name, fault_name::kInverse)}, fmt::format("then unshuffled as {}", second->name)}));
      }
    }
  }

  void add_shards(const Candidate& start) {
    const auto add_shard = [&](std::size_t rows, std::size_t cols, reference::Position corner, std::string clause) {
      add_layouts(
          with(start, start.moves.window(rows, cols, corner),
               {{fault_name::kShard}, std::move(clause), "Check that this is the part that the rank should hold."}));
    };
    for (const std::size_t ranks : {2, 4, 8}) {
      for (std::size_t rank = 0; rank < ranks; ++rank) {
        const auto clause = [&](const char* axis, std::size_t length) {
          return fmt::format("it holds only {} {} to {}, the shard of rank {} of {}", axis, rank * length,
                             (rank + 1) * length - 1, rank, ranks);
        };
        const std::size_t rows = query_.rows / ranks;
        const std::size_t cols = query_.cols / ranks;
        if (query_.rows % ranks == 0) add_shard(rows, query_.cols, {rank * rows, 0}, clause("rows", rows));
        if (query_.cols % ranks == 0) add_shard(query_.rows, cols, {0, rank * cols}, clause("columns", cols));
      }
    }
  }

  CandidateQuery query_;
  std::vector<const Layout*> layouts_;
  std::vector<Candidate> found_;
};

}  // namespace

Description description_of(const Candidate& candidate) {
  std::vector<const Description*> parts;
  parts.reserve(candidate.parts.size());
  for (const Description& part : candidate.parts) parts.push_back(&part);
  return together(parts);
}

std::vector<Candidate> arrangement_candidates(const CandidateQuery& query) { return Builder(query).build(); }

}  // namespace mxv::diagnose
