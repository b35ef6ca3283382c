#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reference/matrix.hpp"

namespace mxv::reference {

/// The size of a row-major array of bytes. Experts are laid out one by one, and follow each other.
struct Extent {
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t experts = 1;

  std::size_t size() const { return experts * rows * cols; }
  bool operator==(const Extent&) const = default;
};

struct Position {
  std::size_t row = 0;
  std::size_t col = 0;
  std::size_t expert = 0;
  bool operator==(const Position&) const = default;
};

/// The factor that takes what the others leave, like -1 in a reshape.
inline constexpr std::size_t kRest = 0;

/// How a layout treats the rows, or the columns.
struct Axis {
  std::vector<std::size_t> factors{kRest};  ///< The reshape, outermost first. Exactly one is kRest.
  std::size_t multiple = 1;                 ///< Of the length. The product of the other factors divides it.
  bool padded = false;                      ///< Whether another length is padded, or refused.
  bool operator==(const Axis&) const = default;
};

enum class LayoutRole { any, scale, weight };

/// The shape that a layout's producer gives its result, in padded rows R and columns C. It moves no byte.
enum class StoredShape {
  matrix,          ///< [R, C]
  stacked_matrix,  ///< [experts * R, C]
  bands,           ///< [R/32, 32 C]
  half_bands,      ///< [R/16, 16 C]
  batched_bands,   ///< [experts, R/32, 32 C], even for one expert
  flat,            ///< [R C]
  tiles,           ///< [experts, R/128, C/4, 2, 256], even for one expert
};

/// Pad, reshape, permute. Everything else about a layout follows from this description.
struct Layout {
  std::string name;
  LayoutRole role = LayoutRole::any;
  Axis rows;
  Axis cols;
  std::vector<std::size_t> order{0, 1};  ///< The permutation of the row factors followed by the column factors.
  std::optional<std::uint8_t> pad_byte;  ///< What the producer pads with; none if it leaves that uninitialised.
  StoredShape stored = StoredShape::matrix;
  std::string source;  ///< Repository, commit and function.
};

std::span<const Layout> layouts();

/// Throws InputError, listing the names, if there is none, or if it is not meant for `role`.
const Layout& find_layout(std::string_view name, LayoutRole role = LayoutRole::any);

inline constexpr std::string_view kRowMajor = "row_major";
inline constexpr std::string_view kDefaultScaleLayout = "aiter_e8m0_shuffle";
inline constexpr std::string_view kDefaultWeightLayout = "aiter_weight_16x16";

/// Whether `layout` takes an array of this size.
bool fits(const Layout& layout, Extent extent);

/// A layout applied to one size. Making one costs little, whatever the size.
class LayoutMap {
 public:
  /// Throws InputError if the description is malformed or the size does not fit.
  LayoutMap(const Layout& layout, Extent logical);

  const Layout& layout() const { return layout_; }
  Extent logical() const { return logical_; }
  Extent padded() const { return padded_; }
  /// Stored bytes, padding included.
  std::size_t size() const { return padded_.size(); }

  std::size_t offset_of(Position position) const;
  /// The position in the padded array; see `is_padding`.
  Position position_at(std::size_t offset) const;
  bool is_padding(Position position) const { return position.row >= logical_.rows || position.col >= logical_.cols; }

  /// From row-major bytes to this layout, as a matrix of (experts * padded rows) x padded columns. Padding gets
  /// `pad_byte`, or else the layout's own, or else 0. Throws InputError if `plain` has another size.
  Matrix<std::uint8_t> forward(std::span<const std::uint8_t> plain, std::optional<std::uint8_t> pad_byte = {}) const;
  /// Back, as (experts * rows) x columns. Throws InputError unless `stored` has `size()` bytes.
  Matrix<std::uint8_t> inverse(std::span<const std::uint8_t> stored) const;

  /// For each stored byte, the flat row-major index that it comes from, or -1 for padding.
  std::vector<std::int64_t> source_indices() const;
  /// For each stored byte, 1 if it is padding and otherwise 0.
  std::vector<std::uint8_t> padding_mask() const;

  /// The shape of the producer's result. `expert_axis` says whether its input had one.
  std::vector<std::size_t> stored_shape(bool expert_axis) const;

  /// PyTorch expressions that do `forward` and `inverse` to a uint8 tensor.
  std::string torch_forward(std::string_view tensor = "x") const;
  std::string torch_inverse(std::string_view tensor = "x") const;

 private:
  /// One dimension of the reshape.
  struct Digit {
    std::size_t size;
    std::size_t step;    ///< In rows or in columns.
    std::size_t stride;  ///< In stored bytes.
  };

  static std::size_t offset_along(std::span<const Digit> digits, std::size_t index);
  std::span<const Digit> row_digits() const { return std::span(digits_).first(layout_.rows.factors.size()); }
  std::span<const Digit> col_digits() const { return std::span(digits_).last(layout_.cols.factors.size()); }
  template <class Visit>
  void for_each_run(Visit visit) const;

  Layout layout_;
  Extent logical_;
  Extent padded_;
  std::vector<Digit> digits_;
};

/// The padded size behind a tensor that has the shape of this layout's producer, or none if the shape does not tell.
std::optional<Extent> padded_extent_of(const Layout& layout, std::span<const std::size_t> stored_shape);

/// `LayoutMap::forward` and `inverse` for one matrix.
Matrix<std::uint8_t> to_layout(const Layout& layout, MatrixView<std::uint8_t> plain,
                               std::optional<std::uint8_t> pad_byte = {});
Matrix<std::uint8_t> from_layout(const Layout& layout, std::span<const std::uint8_t> stored, Extent logical);

}  // namespace mxv::reference
