#include "reference/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "support/error.hpp"

namespace mxv::reference {
namespace {

constexpr std::size_t kMostBytes = std::size_t{1} << 48;

std::size_t fixed_part(const Axis& axis) {
  std::size_t product = 1;
  for (const std::size_t factor : axis.factors) product *= factor == kRest ? 1 : factor;
  return product;
}

bool is_well_formed(const Axis& axis) {
  return std::ranges::count(axis.factors, kRest) == 1 && axis.multiple > 0 && fixed_part(axis) > 0 &&
         axis.multiple % fixed_part(axis) == 0;
}

void require_well_formed(const Layout& layout) {
  std::vector<std::size_t> identity(layout.rows.factors.size() + layout.cols.factors.size());
  std::iota(identity.begin(), identity.end(), 0);
  if (!is_well_formed(layout.rows) || !is_well_formed(layout.cols) ||
      !std::is_permutation(identity.begin(), identity.end(), layout.order.begin(), layout.order.end())) {
    throw InputError(
        fmt::format("layout '{}' is malformed: each axis needs one open factor and a multiple of its "
                    "other factors, and the order must name every factor once",
                    layout.name));
  }
}

bool takes(const Axis& axis, std::size_t length) { return axis.padded || length % axis.multiple == 0; }

std::size_t padded_length(const Layout& layout, const Axis& axis, std::size_t length, std::string_view what) {
  if (!takes(axis, length)) {
    throw InputError(fmt::format("{} needs a multiple of {} {}, not {}", layout.name, axis.multiple, what, length));
  }
  return (length + axis.multiple - 1) / axis.multiple * axis.multiple;
}

/// Most runs are one byte or sixteen, and a call to memcpy would cost more than the copy.
void copy_run(std::uint8_t* to, const std::uint8_t* from, std::size_t length) {
  if (length == 1) {
    *to = *from;
  } else if (length == 16) {
    std::memcpy(to, from, 16);
  } else {
    std::memcpy(to, from, length);
  }
}

std::string to_string(Extent extent) {
  return (extent.experts == 1 ? "" : fmt::format("{}x", extent.experts)) +
         fmt::format("{}x{}", extent.rows, extent.cols);
}

}  // namespace

bool fits(const Layout& layout, Extent extent) {
  return takes(layout.rows, extent.rows) && takes(layout.cols, extent.cols);
}

LayoutMap::LayoutMap(const Layout& layout, Extent logical) : layout_(layout), logical_(logical) {
  require_well_formed(layout);
  const auto at_least_one = [](std::size_t length) { return static_cast<double>(std::max<std::size_t>(length, 1)); };
  if (at_least_one(logical.rows) * at_least_one(logical.cols) * at_least_one(logical.experts) > kMostBytes) {
    throw InputError(fmt::format("{} bytes is past the limit of 2^48", to_string(logical)));
  }
  padded_ = {padded_length(layout, layout.rows, logical.rows, "rows"),
             padded_length(layout, layout.cols, logical.cols, "bytes in a row"), logical.experts};
  for (const auto& [axis, length] : {std::pair(&layout.rows, padded_.rows), std::pair(&layout.cols, padded_.cols)}) {
    std::size_t step = length;
    for (const std::size_t factor : axis->factors) {
      const std::size_t size = factor == kRest ? length / fixed_part(*axis) : factor;
      step = size == 0 ? 0 : step / size;
      digits_.push_back({size, step, 0});
    }
  }
  std::size_t stride = 1;
  for (auto index = layout.order.rbegin(); index != layout.order.rend(); ++index) {
    digits_[*index].stride = stride;
    stride *= digits_[*index].size;
  }
}

std::size_t LayoutMap::offset_along(std::span<const Digit> digits, std::size_t index) {
  std::size_t offset = 0;
  for (const Digit& digit : digits) offset += index / digit.step % digit.size * digit.stride;
  return offset;
}

std::size_t LayoutMap::offset_of(Position position) const {
  if (position.row >= padded_.rows || position.col >= padded_.cols || position.expert >= padded_.experts) {
    throw InputError(fmt::format("expert {}, row {}, column {} lies outside {}", position.expert, position.row,
                                 position.col, to_string(logical_)));
  }
  return position.expert * padded_.rows * padded_.cols + offset_along(row_digits(), position.row) +
         offset_along(col_digits(), position.col);
}

Position LayoutMap::position_at(std::size_t offset) const {
  if (offset >= size()) throw InputError(fmt::format("offset {} lies outside the {} stored bytes", offset, size()));
  const auto index_along = [offset](std::span<const Digit> digits) {
    std::size_t index = 0;
    for (const Digit& digit : digits) index += offset / digit.stride % digit.size * digit.step;
    return index;
  };
  return {index_along(row_digits()), index_along(col_digits()), offset / (padded_.rows * padded_.cols)};
}

/// Calls visit(plain offset, stored offset, length) for runs of bytes that stay together. They cover all but padding.
template <class Visit>
void LayoutMap::for_each_run(Visit visit) const {
  if (logical_.size() == 0) return;
  const std::size_t run = digits_.back().stride == 1 ? digits_.back().size : 1;
  std::vector<std::size_t> run_offsets;
  for (std::size_t col = 0; col < logical_.cols; col += run) run_offsets.push_back(offset_along(col_digits(), col));
  const std::size_t cols = logical_.cols;
  // Rows are counted digit by digit: with short rows, dividing for each would be most of the work.
  const std::span<const Digit> digits = row_digits();
  std::vector<std::size_t> counters(digits.size());
  std::size_t row_offset = 0;
  for (std::size_t row = 0, next_expert = 0; row < logical_.experts * logical_.rows; ++row) {
    if (row == next_expert) {
      std::ranges::fill(counters, 0);
      row_offset = offset_of({0, 0, row / logical_.rows});
      next_expert += logical_.rows;
    }
    std::size_t col = 0;
    for (const std::size_t run_offset : run_offsets) {
      visit(row * cols + col, row_offset + run_offset, std::min(run, cols - col));
      col += run;
    }
    for (std::size_t place = digits.size(); place-- > 0;) {
      row_offset += digits[place].stride;
      if (++counters[place] < digits[place].size) break;
      row_offset -= std::exchange(counters[place], 0) * digits[place].stride;
    }
  }
}

Matrix<std::uint8_t> LayoutMap::forward(std::span<const std::uint8_t> plain,
                                        std::optional<std::uint8_t> pad_byte) const {
  if (plain.size() != logical_.size()) {
    throw InputError(fmt::format("{} needs {} bytes, not {}", to_string(logical_), logical_.size(), plain.size()));
  }
  auto stored = Matrix<std::uint8_t>::uninitialized(padded_.experts * padded_.rows, padded_.cols);
  if (padded_ != logical_) std::ranges::fill(stored.flat(), pad_byte.value_or(layout_.pad_byte.value_or(0)));
  for_each_run([to = stored.data(), from = plain.data()](std::size_t at, std::size_t offset, std::size_t length) {
    copy_run(to + offset, from + at, length);
  });
  return stored;
}

Matrix<std::uint8_t> LayoutMap::inverse(std::span<const std::uint8_t> stored) const {
  if (stored.size() != size()) {
    throw InputError(fmt::format("{} in {} takes {} bytes ({}), not {}", to_string(logical_), layout_.name, size(),
                                 to_string(padded_), stored.size()));
  }
  auto plain = Matrix<std::uint8_t>::uninitialized(logical_.experts * logical_.rows, logical_.cols);
  for_each_run([to = plain.data(), from = stored.data()](std::size_t at, std::size_t offset, std::size_t length) {
    copy_run(to + at, from + offset, length);
  });
  return plain;
}

std::vector<std::int64_t> LayoutMap::source_indices() const {
  std::vector<std::int64_t> indices(size(), -1);
  for_each_run([&](std::size_t at, std::size_t offset, std::size_t length) {
    std::iota(&indices[offset], &indices[offset] + length, static_cast<std::int64_t>(at));
  });
  return indices;
}

std::vector<std::uint8_t> LayoutMap::padding_mask() const {
  std::vector<std::uint8_t> mask(size(), 1);
  for_each_run(
      [&](std::size_t /*at*/, std::size_t offset, std::size_t length) { std::fill_n(&mask[offset], length, 0); });
  return mask;
}

Matrix<std::uint8_t> to_layout(const Layout& layout, MatrixView<std::uint8_t> plain,
                               std::optional<std::uint8_t> pad_byte) {
  return LayoutMap(layout, {plain.rows(), plain.cols()}).forward(plain.flat(), pad_byte);
}

Matrix<std::uint8_t> from_layout(const Layout& layout, std::span<const std::uint8_t> stored, Extent logical) {
  return LayoutMap(layout, logical).inverse(stored);
}

}  // namespace mxv::reference
