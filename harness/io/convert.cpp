#include "io/convert.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/context.hpp"
#include "io/locate.hpp"

namespace mxv::io {
namespace {

using namespace reference;

/// RxC, with the experts that the stored tensor shows it to have.
Dims with_stored_experts(Dims logical, const Dims& stored, const Layout& layout) {
  if (logical.size() != 2 || stored.size() < 2) return logical;
  const LayoutMap one(layout, extent_of(logical));
  const std::size_t experts = element_count(stored) / one.size();
  const bool stacked = layout.stored == StoredShape::stacked_matrix && stored.back() == one.padded().cols;
  const bool leading = stored.size() == one.stored_shape(true).size() && stored.size() > one.stored_shape(false).size();
  if (experts > 1 ? stacked || stored.front() == experts : leading && stored.front() == 1)
    logical.insert(logical.begin(), experts);
  return logical;
}

Dims shape_told_by(const Dims& stored, const Layout& layout) {
  if (layout.stored == StoredShape::matrix && stored.size() >= 2) return stored;
  const auto extent = padded_extent_of(layout, stored);
  if (!extent)
    throw InputError(fmt::format("its shape, {}, does not tell the rows and columns; give --shape RxC, in bytes",
                                 to_string(stored)));
  return extent->experts == 1 ? Dims{extent->rows, extent->cols} : Dims{extent->experts, extent->rows, extent->cols};
}

/// Whether the last row or column is all one byte that people pad with, though the whole is not.
bool ends_in_padding(const Matrix<std::uint8_t>& plain, const Layout& layout) {
  const std::uint8_t last = plain.flat().back();
  const auto is_last = [last](std::uint8_t byte) { return byte == last; };
  if ((last != 0 && last != kE8m0Nan && last != layout.pad_byte) || std::ranges::all_of(plain.flat(), is_last))
    return false;
  bool column_of_padding = layout.cols.padded;
  for (std::size_t row = 0; row < plain.rows(); ++row) column_of_padding &= is_last(plain.row(row).back());
  return column_of_padding || (layout.rows.padded && std::ranges::all_of(plain.row(plain.rows() - 1), is_last));
}

Tensor cropped(const Operand& padded, const Dims& logical) {
  Tensor tensor(DType::u8, padded.shape, padded.bytes);
  for (std::size_t back = 1; back <= logical.size(); ++back)
    tensor = tensor.slice(padded.shape.size() - back, 0, logical[logical.size() - back]);
  return tensor;
}

Tensor unshuffled(Operand& stored, const Layout& layout, const std::optional<Dims>& logical) {
  const Dims shape =
      logical ? with_stored_experts(*logical, stored.shape, layout) : shape_told_by(stored.shape, layout);
  if (layout.name == kRowMajor && element_count(shape) < stored.bytes.span.size()) return cropped(stored, shape);
  Matrix<std::uint8_t> plain = from_layout(layout, stored.bytes.u8(), extent_of(shape));
  if (!logical && ends_in_padding(plain, layout)) {
    throw InputError(fmt::format("it seems to be padded to {}; give the logical shape with --shape RxC, in bytes",
                                 to_string(shape)));
  }
  if (!logical && (layout.rows.padded || layout.cols.padded || layout.stored == StoredShape::stacked_matrix)) {
    stored.origin.guesses.push_back(
        fmt::format("taken as {}; if it has padding or more experts, give --shape", to_string(shape)));
  }
  return {DType::u8, shape, bytes_holding(std::move(plain))};
}

}  // namespace

Operand read_row_major(TensorSpec spec, const Layout& layout, const std::optional<Dims>& logical) {
  if (logical && (logical->size() < 2 || logical->size() > 3 || element_count(*logical) == 0)) {
    throw InputError(fmt::format("--shape is {}; it must be RxC or ExRxC, with no zero", to_string(*logical)));
  }
  if (logical && spec.raw.dtype && !spec.raw.shape)
    spec.raw.shape = Dims{LayoutMap(layout, extent_of(*logical)).size()};
  // What can be cut from the stored tensor is cut before it is read, and the rest afterwards.
  TensorSpec afterwards;
  if (logical || layout.name != kRowMajor) afterwards.rows = std::exchange(spec.rows, std::nullopt);
  if (layout.stored != StoredShape::matrix || (logical && logical->size() == 3))
    afterwards.expert = std::exchange(spec.expert, std::nullopt);
  Operand stored = read_bytes(spec);
  return about(spec.text, [&] {
    const Tensor plain = sliced(unshuffled(stored, layout, logical), afterwards);
    return Operand{DType::u8, plain.shape(), plain.dense_bytes(), stored.origin};
  });
}

Tensor laid_out(const Operand& plain, const Layout& layout, std::optional<std::uint8_t> pad_byte) {
  const LayoutMap map(layout, extent_of(plain.shape));
  const Dims shape = layout.name == kRowMajor ? plain.shape : map.stored_shape(plain.shape.size() > 2);
  return {DType::u8, shape, bytes_holding(map.forward(plain.bytes.u8(), pad_byte))};
}

}  // namespace mxv::io
