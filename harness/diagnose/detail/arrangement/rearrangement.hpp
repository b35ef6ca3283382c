#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "reference/layout.hpp"

namespace mxv::diagnose {

/// Ways in which a fused matrix holds its gate rows and its up rows.
enum class GateUpOrder { halves, swapped_halves, alternating, sixteens };

/// A sequence of moves on a matrix of bytes. It moves nothing itself, but tells where any byte of the result comes
/// from, so that thousands of them can be tried on a few bytes each. Each move gives a longer sequence.
class Rearrangement {
 public:
  /// What `source_of` gives for padding, and for a byte that lies outside the source or is never written.
  static constexpr std::size_t kPadding = SIZE_MAX;
  static constexpr std::size_t kNowhere = SIZE_MAX - 1;

  Rearrangement(std::size_t rows, std::size_t cols) : rows_(rows), cols_(cols) {}

  /// False once a move did not suit the size, or would have changed nothing.
  bool possible() const { return possible_; }
  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  std::size_t size() const { return rows_ * cols_; }

  /// How many stores may land on one byte; more than 1 only after `shuffled_unpadded`.
  std::size_t writers() const { return writers_; }
  /// The flat index in the source that `writer` stores at `index`. Writer 0 comes last in row order.
  std::size_t source_of(std::size_t index, std::size_t writer) const;
  /// The same for the last writer that stores data.
  std::size_t source_of(std::size_t index) const;

  Rearrangement shuffled(const reference::Layout& layout) const;
  /// Takes the bytes to be a `rows` by `cols` matrix in `layout`, and gives that matrix.
  Rearrangement read_as(const reference::Layout& layout, std::size_t rows, std::size_t cols) const;
  /// The same two, stepping from one band of rows to the next by the unpadded width.
  Rearrangement shuffled_unpadded(const reference::Layout& layout) const;
  Rearrangement read_unpadded(const reference::Layout& layout, std::size_t rows, std::size_t cols) const;

  /// The same bytes under another shape.
  Rearrangement viewed(std::size_t rows, std::size_t cols) const;
  /// A rectangle of the matrix, padded where it reaches outside.
  Rearrangement window(std::size_t rows, std::size_t cols, reference::Position corner = {}) const;
  Rearrangement transposed() const;
  Rearrangement regrouped(GateUpOrder from, GateUpOrder to) const;
  /// Byte (r, c) of the result is byte `pick(r, c)` of the matrix.
  Rearrangement picked(std::function<reference::Position(std::size_t, std::size_t)> pick) const;
  /// These moves, and then those of `next`.
  Rearrangement then(const Rearrangement& next) const;

 private:
  using Move = std::function<std::size_t(std::size_t index, std::size_t writer)>;

  Rearrangement after(std::size_t rows, std::size_t cols, Move move) const;
  Rearrangement refused() const;

  std::size_t rows_;
  std::size_t cols_;
  std::size_t writers_ = 1;
  bool possible_ = true;
  std::vector<std::shared_ptr<const Move>> moves_;
};

inline bool is_plain(const reference::Layout& layout) { return layout.name == reference::kRowMajor; }

/// The size that `layout` pads to; it must fit.
reference::Extent padded_extent(const reference::Layout& layout, std::size_t rows, std::size_t cols);

}  // namespace mxv::diagnose
