// A rank or an expert may be handed the wrong part of a tensor. Each other place for B's codes, its scales or both is
// screened on a few outputs, with a run whose B has only the rows behind those. A survivor is then checked in full.

#include <fmt/core.h>

#include <numeric>

#include "diagnose/detail/gemm/observed_run.hpp"
#include "diagnose/detail/scatter.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

constexpr std::size_t kOutputsToScreenAPlace = 8;
/// Fewer different outputs than this could fit one of many places by chance.
constexpr std::size_t kFewestDifferentOutputs = 5;
constexpr std::size_t kLargestPadding = 512;

struct Place {
  std::size_t row;
  std::size_t block;
};

std::vector<Place> other_places(const WholeWeights& whole, const StoredMatrix& b) {
  const Place own{whole.first_row, whole.first_k / kBlockSize};
  const std::size_t within = own.row % whole.rows_per_expert;
  std::vector<Place> places;
  for (std::size_t row = within; row + b.rows <= whole.matrix.rows(); row += whole.rows_per_expert)
    places.push_back({row, own.block});
  for (std::size_t row = 0; row + b.rows <= whole.rows_per_expert; ++row)
    places.push_back({own.row - within + row, own.block});
  for (std::size_t block = 0; block * kBlockSize + b.k <= whole.matrix.k(); ++block) places.push_back({own.row, block});
  // A kernel may step from one expert to the next by a number of rows that is padded.
  for (std::size_t multiple = 2; multiple <= kLargestPadding; multiple *= 2) {
    const std::size_t row =
        own.row / whole.rows_per_expert * ((whole.rows_per_expert + multiple - 1) / multiple * multiple) + within;
    if (row + b.rows <= whole.matrix.rows()) places.push_back({row, own.block});
  }
  std::erase_if(places, [&](Place place) { return place.row == own.row && place.block == own.block; });
  return places;
}

/// `rows` of the B that has its codes and its scales from these places.
StoredMatrix part_of(QuantizedView whole, Place codes, Place scales, std::span<const std::size_t> rows, std::size_t k) {
  StoredMatrix part{.rows = rows.size(), .k = k, .format = whole.format};
  for (const std::size_t row : rows) {
    const auto data =
        whole.data.row(codes.row + row).subspan(codes.block * whole.format->block_bytes(), whole.format->bytes_for(k));
    const auto scale = whole.scale.row(scales.row + row).subspan(scales.block, k / kBlockSize);
    part.data.insert(part.data.end(), data.begin(), data.end());
    part.scale.insert(part.scale.end(), scale.begin(), scale.end());
  }
  return part;
}

std::string name_of(Place place, const WholeWeights& whole, const StoredMatrix& b) {
  std::vector<std::string> parts;
  const std::size_t row = place.row % whole.rows_per_expert;
  const std::size_t k = place.block * kBlockSize;
  if (row + b.rows > whole.rows_per_expert)
    return fmt::format("the rows from row {} of expert {} on", row, place.row / whole.rows_per_expert);
  if (whole.matrix.rows() > whole.rows_per_expert)
    parts.push_back(fmt::format("expert {}", place.row / whole.rows_per_expert));
  if (b.rows < whole.rows_per_expert) parts.push_back(name_ranges("row", {{row, row + b.rows}}));
  if (b.k < whole.matrix.k()) parts.push_back(name_ranges("element", {{k, k + b.k}}) + " along K");
  return joined(parts, ", ");
}

/// One wrong output, as a product of its own.
class Sample {
 public:
  Sample(const GemmInputs& inputs, MatrixView<float> c, std::size_t index, const Hypothesis& expected)
      : actual_(c.data()[index]) {
    const std::size_t col = index % c.cols();
    rows_ = {expected.gate_and_up_alternate ? 2 * col : col};
    if (expected.activation != Activation::none)
      rows_.push_back(rows_[0] + (expected.gate_and_up_alternate ? 1 : c.cols()));
    for (const std::size_t row : rows_) {
      if (!inputs.bias.empty()) inputs_.bias.push_back(inputs.bias[row]);
    }
    const Layout& plain = find_layout(kRowMajor);
    if (inputs.a_quantized) {
      inputs_.a_quantized = store(inputs.a_quantized->plain().view().row_range(index / c.cols(), 1), plain, plain);
    } else {
      inputs_.a = Matrix<float>(inputs.a.view().row_range(index / c.cols(), 1));
    }
  }

  bool fits(const Hypothesis& expected, QuantizedView whole, Place codes, Place scales, std::size_t k) {
    inputs_.b = part_of(whole, codes, scales, rows_, k);
    return ObservedRun(inputs_, {&actual_, 1, 1}).reproduces(expected, 0);
  }

  float actual() const { return actual_; }

 private:
  float actual_;
  std::vector<std::size_t> rows_;
  GemmInputs inputs_;
};

}  // namespace

void search_other_parts(const GemmInputs& inputs, MatrixView<float> c, const GemmExpectation& expectation,
                        const WholeWeights& whole, GemmDiagnosis& diagnosis) {
  if (diagnosis.as_expected || !diagnosis.causes.empty()) return;
  const std::vector<Quantizer> quantizers = quantizers_of_a(expectation);
  const Hypothesis expected = expected_kernel(inputs, expectation, quantizers.front());
  std::vector<Sample> samples;
  Scatter scatter(c.size());
  for (std::size_t step = 0; step < c.size() && samples.size() < kOutputsToScreenAPlace; ++step) {
    const std::size_t index = scatter.next();
    const bool is_new = std::ranges::count(samples, c.data()[index], &Sample::actual) == 0;
    if (diagnosis.errors.data()[index] != Cell::right && is_telling(c.data()[index]) && is_new)
      samples.emplace_back(inputs, c, index, expected);
  }
  if (samples.size() < kFewestDifferentOutputs) return;

  const Place own{whole.first_row, whole.first_k / kBlockSize};
  std::vector<std::size_t> all_rows(inputs.b.rows);
  std::iota(all_rows.begin(), all_rows.end(), 0);
  const auto explains = [&](const char* what, Place codes, Place scales, Place other) {
    if (!std::ranges::all_of(
            samples, [&](Sample& sample) { return sample.fits(expected, whole.matrix, codes, scales, inputs.b.k); }))
      return false;
    const GemmInputs moved{inputs.a_quantized ? Matrix<float>() : inputs.a,
                           inputs.a_quantized,
                           part_of(whole.matrix, codes, scales, all_rows, inputs.b.k),
                           {},
                           inputs.bias};
    if (!ObservedRun(moved, c).reproduces_all(expected)) return false;
    diagnosis.causes = {
        to_cause({{fault_name::kOtherPart},
                  fmt::format("the kernel used the {} of {}, not those of {}", what, name_of(other, whole, inputs.b),
                              name_of(own, whole, inputs.b)),
                  "Check the offset and the stride of each expert and rank, with any padding between them."},
                 reproduces_all(c.size(), "output"))};
    diagnosis.partial.reset();
    diagnosis.notes.clear();
    return true;
  };
  for (const Place place : other_places(whole, inputs.b)) {
    if (explains("weights", place, place, place) || explains("scales", own, place, place) ||
        explains("codes", place, own, place))
      return;
  }
}

}  // namespace mxv::diagnose
