#include "diagnose/detail/arrangement/rearrangement.hpp"

#include <algorithm>
#include <numeric>

namespace mxv::diagnose {
namespace {

using reference::Layout;
using reference::LayoutMap;
using reference::Position;

/// The rows that `layout` keeps together before it goes on to the next ones, or 0 if a wrong step between such bands
/// could not show at this size.
std::size_t band_rows(const Layout& layout, std::size_t rows, std::size_t cols) {
  const std::vector<std::size_t>& factors = layout.rows.factors;
  if (!reference::fits(layout, {rows, cols}) || factors[0] != reference::kRest || layout.order[0] != 0) return 0;
  const std::size_t band = std::accumulate(factors.begin() + 1, factors.end(), std::size_t{1}, std::multiplies());
  return rows > band && padded_extent(layout, rows, cols).cols != cols ? band : 0;
}

std::size_t source_index(const LayoutMap& map, Position position) {
  return map.is_padding(position) ? Rearrangement::kPadding : position.row * map.logical().cols + position.col;
}

/// How many gate rows lie together, before as many up rows.
std::size_t run_length(GateUpOrder order, std::size_t rows) {
  if (order == GateUpOrder::alternating) return 1;
  return order == GateUpOrder::sixteens ? 16 : rows / 2;
}

}  // namespace

reference::Extent padded_extent(const Layout& layout, std::size_t rows, std::size_t cols) {
  return LayoutMap(layout, {rows, cols}).padded();
}

std::size_t Rearrangement::source_of(std::size_t index, std::size_t writer) const {
  for (std::size_t move = moves_.size(); move > 0 && index < kNowhere; --move) {
    index = (*moves_[move - 1])(index, writer);
  }
  return index;
}

std::size_t Rearrangement::source_of(std::size_t index) const {
  std::size_t source = source_of(index, 0);
  for (std::size_t writer = 1; writer < writers_ && source >= kNowhere; ++writer) source = source_of(index, writer);
  return source;
}

Rearrangement Rearrangement::after(std::size_t rows, std::size_t cols, Move move) const {
  Rearrangement result = *this;
  result.rows_ = rows;
  result.cols_ = cols;
  result.moves_.push_back(std::make_shared<const Move>(std::move(move)));
  return result;
}

Rearrangement Rearrangement::refused() const {
  Rearrangement result(rows_, cols_);
  result.possible_ = false;
  return result;
}

Rearrangement Rearrangement::then(const Rearrangement& next) const {
  Rearrangement result = next;
  result.moves_.insert(result.moves_.begin(), moves_.begin(), moves_.end());
  result.writers_ = std::max(writers_, next.writers_);
  result.possible_ = possible_ && next.possible_;
  return result;
}

Rearrangement Rearrangement::shuffled(const Layout& layout) const {
  if (is_plain(layout)) return *this;
  if (!reference::fits(layout, {rows_, cols_})) return refused();
  const LayoutMap map(layout, {rows_, cols_});
  return after(map.padded().rows, map.padded().cols,
               [map](std::size_t index, std::size_t) { return source_index(map, map.position_at(index)); });
}

Rearrangement Rearrangement::read_as(const Layout& layout, std::size_t rows, std::size_t cols) const {
  if (is_plain(layout)) return viewed(rows, cols);
  if (!reference::fits(layout, {rows, cols})) return refused();
  return after(rows, cols, [map = LayoutMap(layout, {rows, cols}), cols, end = size()](std::size_t index, std::size_t) {
    const std::size_t offset = map.offset_of({index / cols, index % cols});
    return offset < end ? offset : kNowhere;
  });
}

Rearrangement Rearrangement::shuffled_unpadded(const Layout& layout) const {
  const std::size_t band = band_rows(layout, rows_, cols_);
  if (band == 0) return refused();
  const LayoutMap map(layout, {rows_, cols_});
  const std::size_t step = band * cols_;
  const std::size_t length = band * map.padded().cols;
  const std::size_t last_band = map.padded().rows / band - 1;
  Rearrangement result = after(map.padded().rows, map.padded().cols, [=](std::size_t index, std::size_t writer) {
    const std::size_t nearest = std::min(index / step, last_band);
    if (writer > nearest) return kNowhere;
    const std::size_t inside = index - (nearest - writer) * step;
    return inside < length ? source_index(map, map.position_at((nearest - writer) * length + inside)) : kNowhere;
  });
  result.writers_ = (length + step - 1) / step;
  return result;
}

Rearrangement Rearrangement::read_unpadded(const Layout& layout, std::size_t rows, std::size_t cols) const {
  const std::size_t band = band_rows(layout, rows, cols);
  if (band == 0) return refused();
  return after(rows, cols, [=, map = LayoutMap(layout, {rows, cols}), end = size()](std::size_t index, std::size_t) {
    const std::size_t row = index / cols;
    const std::size_t offset = row / band * band * cols + map.offset_of({row % band, index % cols});
    return offset < end ? offset : kNowhere;
  });
}

Rearrangement Rearrangement::viewed(std::size_t rows, std::size_t cols) const {
  return after(rows, cols, [end = size()](std::size_t index, std::size_t) { return index < end ? index : kNowhere; });
}

Rearrangement Rearrangement::window(std::size_t rows, std::size_t cols, Position corner) const {
  return after(rows, cols, [cols, corner, height = rows_, width = cols_](std::size_t index, std::size_t) {
    const std::size_t row = corner.row + index / cols;
    const std::size_t col = corner.col + index % cols;
    return row < height && col < width ? row * width + col : kPadding;
  });
}

Rearrangement Rearrangement::transposed() const {
  if (rows_ == 1 || cols_ == 1) return refused();
  return after(cols_, rows_, [height = rows_, width = cols_](std::size_t index, std::size_t) {
    return index % height * width + index / height;
  });
}

Rearrangement Rearrangement::regrouped(GateUpOrder from, GateUpOrder to) const {
  if (rows_ % 2 != 0) return refused();
  const std::size_t old_run = run_length(from, rows_);
  const std::size_t new_run = run_length(to, rows_);
  const bool swap = (from == GateUpOrder::swapped_halves) != (to == GateUpOrder::swapped_halves);
  if (rows_ % (2 * old_run) != 0 || rows_ % (2 * new_run) != 0 || (old_run == new_run && !swap)) return refused();
  return picked([=](std::size_t row, std::size_t col) {
    const std::size_t half = (row / new_run + (swap ? 1 : 0)) % 2;
    const std::size_t within_half = row / (2 * new_run) * new_run + row % new_run;
    return Position{(within_half / old_run * 2 + half) * old_run + within_half % old_run, col};
  });
}

Rearrangement Rearrangement::picked(std::function<Position(std::size_t, std::size_t)> pick) const {
  return after(rows_, cols_, [pick = std::move(pick), height = rows_, width = cols_](std::size_t index, std::size_t) {
    const Position from = pick(index / width, index % width);
    return from.row < height && from.col < width ? from.row * width + from.col : kPadding;
  });
}

}  // namespace mxv::diagnose
