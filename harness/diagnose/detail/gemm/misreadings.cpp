#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "diagnose/detail/arrangement/candidates.hpp"
#include "diagnose/detail/gemm/faults.hpp"
#include "diagnose/detail/gemm/operands.hpp"
#include "diagnose/detail/scatter.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

/// One buffer of one operand.
struct Buffer {
  const char* name;
  Extent extent;
  const Layout* layout;
  LayoutRole role;
  const Misreading* Hypothesis::* reading;
  unsigned part;
  const char* flag;  ///< The flag that declares its layout, or null.
};

std::string order_of(const Layout& layout) { return is_plain(layout) ? "row-major" : layout.name; }

bool reads_unknown_bytes(const Rearrangement& moves) {
  constexpr std::size_t kSampledBytes = 128;
  Scatter scatter(moves.size());
  for (std::size_t step = 0; step < std::min(moves.size(), kSampledBytes); ++step) {
    if (moves.source_of(scatter.next()) >= Rearrangement::kNowhere) return true;
  }
  return moves.source_of(moves.size() - 1) >= Rearrangement::kNowhere;
}

/// A kernel applies its index formula whatever the size, though the layout's producer may refuse that size.
std::optional<Layout> as_a_kernel_reads(const Layout& layout, Extent extent) {
  if (fits(layout, extent)) return layout;
  const bool has_twin = std::ranges::any_of(layouts(), [&](const Layout& other) {
    return fits(other, extent) && other.order == layout.order && other.rows.factors == layout.rows.factors &&
           other.cols.factors == layout.cols.factors;
  });
  if (has_twin || layout.role != LayoutRole::scale || layout.rows.factors[0] != kRest) return std::nullopt;
  Layout padding = layout;
  padding.rows.padded = padding.cols.padded = true;
  return padding;
}

class MisreadingBuilder {
 public:
  MisreadingBuilder(const Buffer& buffer, std::vector<GemmFault>& faults)
      : buffer_(buffer),
        layout_(*buffer.layout),
        rows_(buffer.extent.rows),
        cols_(buffer.extent.cols),
        stored_(stored_in(layout_, buffer.extent)),
        faults_(faults) {}

  /// The kernel had this very buffer, and took it for another layout.
  void add_wrong_indexing() {
    const auto description = [&](std::vector<std::string> names, std::string_view read_as) {
      std::string fix =
          fmt::format("Index them as {}, or convert them first with `mxverify layout convert`.", order_of(layout_));
      if (buffer_.flag != nullptr)
        fix += fmt::format(" If the kernel is right and the data is not {}, say so with {}.", order_of(layout_),
                           buffer_.flag);
      return Description{
          std::move(names),
          fmt::format("{} are {}, but the kernel reads them as {}", buffer_.name,
                      is_plain(layout_) ? "row-major" : fmt::format("shuffled ({})", layout_.name), read_as),
          std::move(fix)};
    };
    for (const Layout& named : layouts()) {
      if (&named == &layout_ || !considers(named)) continue;
      if (const std::optional<Layout> layout = as_a_kernel_reads(named, buffer_.extent)) {
        add(stored_.read_as(*layout, rows_, cols_), description({named.name}, order_of(named)));
      }
    }
    if (is_plain(layout_)) return;
    if (stored_.cols() != cols_) {
      add(stored_.window(rows_, cols_),
          description({std::string(kRowMajor)}, fmt::format("row-major, {} to a row", stored_.cols())));
    }
    add(stored_.shuffled(layout_).read_as(layout_, rows_, cols_),
        {{fault_name::kShuffledTwice},
         fmt::format("{} are shuffled once more before the kernel reads them", buffer_.name),
         "Shuffle once: they are shuffled already."});
    add(stored_.viewed(cols_, rows_).transposed(), description({fault_name::kTransposed}, "column-major"));
    Description unpadded = description({fault_name::kUnpaddedStride}, "if the rows were not padded");
    unpadded.fix = fmt::format("Step between bands of rows by the padded width, {}, not by {}.", stored_.cols(), cols_);
    add(stored_.read_unpadded(layout_, rows_, cols_), std::move(unpadded));
  }

  /// The kernel indexes as it should, but what it was handed had been arranged wrongly.
  void add_wrong_preparation(int faults) {
    const Rearrangement plain = rightly_read(layout_, buffer_.extent);
    for (const Candidate& candidate :
         arrangement_candidates({rows_, cols_, stored_.size(), &layout_, buffer_.role, faults})) {
      if (candidate.cost / kFaultCost != faults || (candidate.basis != nullptr && !considers(*candidate.basis)))
        continue;
      // Where the layout is declared, no other is likely to be applied wrongly.
      const bool other_misused =
          candidate.layout == nullptr && candidate.basis != nullptr && candidate.basis != &layout_;
      if (other_misused && !is_plain(layout_)) continue;
      const Rearrangement prepared = plain.then(candidate.moves);
      const Description made = description_of(candidate);
      const auto add_read_as = [&](const Layout& layout, const Rearrangement& moves) {
        Description description = made;
        description.clause = fmt::format("in {}, {}", buffer_.name, made.clause);
        if (candidate.basis != &layout && !(candidate.basis == nullptr && is_plain(layout))) {
          description.clause += fmt::format(", but the kernel reads them as {}", order_of(layout));
        }
        if (candidate.layout != nullptr) name_both_layouts(*candidate.layout, description);
        add(moves, std::move(description), faults);
      };
      add_read_as(layout_, prepared.read_as(layout_, rows_, cols_));
      if (!is_plain(layout_)) continue;
      // The user may have given us the row-major source, and the kernel a padded or shuffled copy of it.
      if (prepared.cols() > cols_ && prepared.rows() >= rows_) add_read_as(layout_, prepared.window(rows_, cols_));
      if (candidate.basis != nullptr && candidate.layout == nullptr) {
        add_read_as(*candidate.basis, prepared.read_as(*candidate.basis, rows_, cols_));
      }
    }
  }

 private:
  /// Where no layout can be declared, only the default shuffle is likely.
  bool considers(const Layout& layout) const {
    if (buffer_.flag == nullptr)
      return layout.name == (buffer_.role == LayoutRole::scale ? kDefaultScaleLayout : kDefaultWeightLayout);
    return is_plain(layout) || layout.role == buffer_.role;
  }

  /// Where plain data meets a kernel for shuffled data, or the reverse, the fault goes by the names of both layouts.
  void name_both_layouts(const Layout& handed, Description& description) const {
    if (is_plain(handed)) description.names.insert(description.names.begin(), layout_.name);
    if (is_plain(layout_)) description.names.emplace_back(kRowMajor);
  }

  void add(const Rearrangement& moves, Description description, int faults = 1) {
    if (!moves.possible()) return;
    const auto add_with = [&](std::uint8_t fill, Description worded) {
      faults_.push_back({std::move(worded), buffer_.part,
                         [member = buffer_.reading, reading = std::make_shared<Misreading>(Misreading{moves, fill})](
                             Hypothesis& kernel) { kernel.*member = reading.get(); },
                         faults * kFaultCost});
    };
    if (buffer_.role == LayoutRole::scale && reads_unknown_bytes(moves)) add_with(kE8m0Bias, description);
    add_with(0, std::move(description));
  }

  const Buffer& buffer_;
  const Layout& layout_;
  std::size_t rows_;
  std::size_t cols_;
  Rearrangement stored_;
  std::vector<GemmFault>& faults_;
};

/// A kernel that builds both scale operands alike gets both wrong.
void add_swaps_in_both(const Buffer& a, const Buffer& b, std::vector<GemmFault>& faults) {
  for (const ArrangementFault& swap : scale_swap_faults()) {
    Description description = swap.description;
    description.clause.insert(0, "in the scales of both A and B, ");
    const auto reading_of = [&](const Buffer& buffer) {
      return std::make_shared<Misreading>(
          Misreading{swap.apply(rightly_read(*buffer.layout, buffer.extent)), kE8m0Bias});
    };
    faults.push_back({std::move(description), a.part | b.part,
                      [in_a = reading_of(a), in_b = reading_of(b)](Hypothesis& kernel) {
                        kernel.a_scales = in_a.get();
                        kernel.b_scales = in_b.get();
                      },
                      kFaultCost});
  }
}

}  // namespace

std::vector<GemmFault> misreadings(const GemmInputs& inputs, const Hypothesis& expected, int faults) {
  const StoredMatrix& b = inputs.b;
  std::vector<Buffer> buffers{{"B's codes", b.data_extent(), b.data_layout, LayoutRole::weight, &Hypothesis::b_codes,
                               part::kBCodes, "--weight-layout"},
                              {"B's scales", b.scale_extent(), b.scale_layout, LayoutRole::scale, &Hypothesis::b_scales,
                               part::kBScales, "--scale-layout"}};
  if (const auto& a = inputs.a_quantized) {
    buffers.push_back({"A's scales", a->scale_extent(), a->scale_layout, LayoutRole::scale, &Hypothesis::a_scales,
                       part::kAScales, "--a-scale-layout"});
    buffers.push_back({"A's codes", a->data_extent(), a->data_layout, LayoutRole::weight, &Hypothesis::a_codes,
                       part::kACodes, nullptr});
  } else if (!expected.a_unquantized) {
    buffers.push_back({"A's scales",
                       {inputs.a.rows(), b.k / kBlockSize},
                       &find_layout(kRowMajor),
                       LayoutRole::scale,
                       &Hypothesis::a_scales,
                       part::kAScales,
                       nullptr});
  }
  std::vector<GemmFault> result;
  for (const Buffer& buffer : buffers) {
    if (faults == 1) MisreadingBuilder(buffer, result).add_wrong_indexing();
  }
  if (faults == 1 && !expected.a_unquantized) add_swaps_in_both(buffers[2], buffers[1], result);
  for (const Buffer& buffer : buffers) MisreadingBuilder(buffer, result).add_wrong_preparation(faults);
  return result;
}

}  // namespace mxv::diagnose
