// A layout as its users see it from Python: the shape of the stored tensor, and the expression that makes it.

#include <fmt/core.h>

#include "reference/layout.hpp"

namespace mxv::reference {
namespace {

using Numbers = std::vector<std::size_t>;

constexpr std::size_t kStoredBandRows = 32;
constexpr std::size_t kStoredTileRows = 128;
constexpr std::size_t kStoredTileCols = 4;

std::string call(std::string_view method, const Numbers& arguments) {
  std::string list;
  for (const std::size_t argument : arguments) list += fmt::format("{}{}", list.empty() ? "" : ", ", argument);
  return fmt::format(".{}({})", method, list);
}

Numbers after_experts(std::size_t experts, Numbers sizes) {
  if (experts != 1) sizes.insert(sizes.begin(), experts);
  return sizes;
}

/// Reshapes each expert to `sizes` and permutes those. Empty if that would move nothing.
std::string reshape_and_permute(std::size_t experts, const Numbers& sizes, Numbers order) {
  if (std::ranges::is_sorted(order)) return "";
  if (experts != 1) {
    for (std::size_t& axis : order) ++axis;
    order.insert(order.begin(), 0);
  }
  return call("reshape", after_experts(experts, sizes)) + call("permute", order);
}

/// How many rows the producer folds into one, or 0.
std::size_t band_rows(const Layout& layout) {
  if (layout.stored == StoredShape::half_bands) return kStoredBandRows / 2;
  return layout.stored == StoredShape::bands || layout.stored == StoredShape::batched_bands ? kStoredBandRows : 0;
}

}  // namespace

std::vector<std::size_t> LayoutMap::stored_shape(bool expert_axis) const {
  const auto [rows, cols, experts] = padded_;
  Numbers shape;
  switch (layout_.stored) {
    case StoredShape::stacked_matrix:
      return {experts * rows, cols};
    case StoredShape::batched_bands:
      return {experts, rows / kStoredBandRows, cols * kStoredBandRows};
    case StoredShape::tiles:
      return {experts, rows / kStoredTileRows, cols / kStoredTileCols, 2, 256};
    case StoredShape::matrix:
      shape = {rows, cols};
      break;
    case StoredShape::bands:
    case StoredShape::half_bands:
      shape = {rows / band_rows(layout_), cols * band_rows(layout_)};
      break;
    case StoredShape::flat:
      shape = {rows * cols};
      break;
  }
  if (expert_axis || experts != 1) shape.insert(shape.begin(), experts);
  return shape;
}

std::optional<Extent> padded_extent_of(const Layout& layout, std::span<const std::size_t> stored_shape) {
  const std::size_t own_axes = layout.stored == StoredShape::tiles ? 4 : 2;
  if (layout.stored == StoredShape::flat || stored_shape.size() < own_axes) return std::nullopt;
  const auto own = stored_shape.last(own_axes);
  Extent extent{own[0], own[1]};
  for (const std::size_t leading : stored_shape.first(stored_shape.size() - own_axes)) extent.experts *= leading;
  if (layout.stored == StoredShape::tiles) {
    if (own[2] != 2 || own[3] != 256) return std::nullopt;
    extent = {own[0] * kStoredTileRows, own[1] * kStoredTileCols, extent.experts};
  } else if (const std::size_t band = band_rows(layout); band != 0) {
    if (own[1] % band != 0) return std::nullopt;
    extent = {own[0] * band, own[1] / band, extent.experts};
  }
  if (extent.rows % layout.rows.multiple != 0 || extent.cols % layout.cols.multiple != 0) return std::nullopt;
  return extent;
}

std::string LayoutMap::torch_forward(std::string_view tensor) const {
  std::string text(tensor);
  if (padded_ != logical_) {
    text = fmt::format("torch.nn.functional.pad({}, (0, {}, 0, {}), value={})", tensor, padded_.cols - logical_.cols,
                       padded_.rows - logical_.rows, layout_.pad_byte.value_or(0));
  }
  Numbers sizes;
  for (const Digit& digit : digits_) sizes.push_back(digit.size);
  return text + reshape_and_permute(padded_.experts, sizes, layout_.order) + ".contiguous()" +
         call("view", stored_shape(false));
}

std::string LayoutMap::torch_inverse(std::string_view tensor) const {
  Numbers sizes;
  Numbers back(digits_.size());
  for (const std::size_t axis : layout_.order) {
    back[axis] = sizes.size();
    sizes.push_back(digits_[axis].size);
  }
  const std::string crop = padded_ == logical_ ? "" : fmt::format("[..., :{}, :{}]", logical_.rows, logical_.cols);
  return std::string(tensor) + reshape_and_permute(padded_.experts, sizes, back) +
         call("reshape", after_experts(padded_.experts, {padded_.rows, padded_.cols})) + crop + ".contiguous()";
}

}  // namespace mxv::reference
