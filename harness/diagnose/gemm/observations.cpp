#include "diagnose/gemm/observations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnose/arrangement/side_by_side.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

constexpr std::size_t kMostNanSources = 64;

constexpr std::size_t kNoiseSample = 2048;
constexpr std::size_t kFewestNoiseOutputs = 128;
/// MXFP4 puts an error of about 11.5% into a Gaussian operand, and somewhat more into one with heavier tails.
constexpr double kLeastNoise = 0.08;
constexpr double kMostNoise = 0.17;

/// `lines` marks the rows of the operand whose outputs are all NaN.
void trace_operand(char name, const StoredMxfp4& operand, const Rearrangement& moves, const std::vector<bool>& lines,
                   GemmDiagnosis& result) {
  const LayoutMap map(*operand.scale_layout, operand.scale_extent());
  std::size_t traced = 0;
  const auto blame = [&](std::size_t line, std::size_t offset) {
    if (offset >= operand.scale.size() || operand.scale[offset] != kE8m0Nan) return false;
    const Position at = map.position_at(offset);
    if (result.nan_sources.size() < kMostNanSources) {
      result.nan_sources.push_back({name, offset, at.row, at.col, map.is_padding(at)});
    }
    if (++traced > 1) return true;
    result.notes.push_back(fmt::format(
        "The NaNs in {} {} of C trace to byte {} of {}'s scales, which is 255 (NaN). It is row {}, block {}, {}.",
        name == 'A' ? "row" : "column", line, offset, name, at.row, at.col,
        map.is_padding(at) ? "in the padding, which must not reach the result" : "which is data, not padding"));
    return true;
  };
  for (std::size_t line = 0; line < lines.size(); ++line) {
    // First the bytes that the kernel uses, and then those that it would use if it ran on past K.
    bool found = !lines[line];
    for (std::size_t block = 0; !found && block < map.padded().cols; ++block) {
      found = blame(line,
                    block < moves.cols() ? moves.source_of(line * moves.cols() + block) : map.offset_of({line, block}));
    }
  }
  if (traced > 1) result.notes.back() += fmt::format(" Likewise for {} more.", with_commas(traced - 1));
}

/// What in A makes NaN of the marked `rows`, if each of them holds a block at an end of the scale range.
std::string blame_values(MatrixView<float> a, const std::vector<bool>& rows) {
  std::string first;
  for (std::size_t row = 0; row < a.rows(); ++row) {
    std::string found;
    for (std::size_t block = 0; rows[row] && found.empty() && block < a.cols() / kBlockSize; ++block) {
      const float amax = block_maximum(a.row(row).subspan(block * kBlockSize, kBlockSize));
      if (std::isfinite(amax) && amax >= 0x1p-124F) continue;
      found = fmt::format("The NaNs in row {} of C seem to come from block {} of that row of A, whose maximum is {:g}.",
                          row, block, amax);
      if (std::isfinite(amax))
        found +=
            " Its scale byte must be clamped at 0: below that it wraps to 255, which is NaN, and a reciprocal of the "
            "scale overflows.";
    }
    if (rows[row] && found.empty()) return "";
    if (first.empty()) first = found;
  }
  return first;
}

struct Noise {
  double from_a = 0;   ///< How far quantising A moves the product.
  double left = 0;     ///< How far C is from the product of the unquantised A.
  double largest = 0;  ///< The largest such error, in units of the typical one.
  double gain = 0;     ///< C over that product.
  std::size_t outputs = 0;
};

Noise measure_noise(const Hypothesis& expected, Trial& trial) {
  Hypothesis unquantized = expected;
  unquantized.a_unquantized = true;
  Noise noise;
  double norm = 0;
  for (const Output& output : scattered_outputs({&trial, 1}, kNoiseSample)) {
    const double size = typical_size(output.terms(unquantized));
    const double ideal = accumulate(unquantized, output.terms(unquantized)) / size;
    const double quantized = accumulate(expected, output.terms(expected)) / size;
    const double actual = output.actual() / size;
    if (!std::isfinite(ideal + quantized + actual)) continue;
    ++noise.outputs;
    norm += ideal * ideal;
    noise.from_a += (quantized - ideal) * (quantized - ideal);
    noise.left += (actual - ideal) * (actual - ideal);
    noise.largest = std::max(noise.largest, std::abs(actual - ideal));
    noise.gain += actual * ideal;
  }
  return {std::sqrt(noise.from_a / norm), std::sqrt(noise.left / norm),
          noise.largest / std::sqrt(noise.left / static_cast<double>(noise.outputs)), noise.gain / norm, noise.outputs};
}

void draw_buffer(const char* name, const std::vector<std::uint8_t>& stored, const Rearrangement& right,
                 const Layout& layout, const Reading& reading, GemmDiagnosis& result) {
  const LayoutMap map(layout, {right.rows(), right.cols()});
  for (const Rearrangement* moves : {&right, &reading.moves}) {
    const SourceOf offset_of = sources_in(*moves);
    std::vector<std::uint8_t> seen(moves->size());
    for (std::size_t place = 0; place < seen.size(); ++place) {
      const std::int64_t offset = offset_of(place);
      seen[place] = offset < 0 ? reading.fill : stored[offset];
    }
    const auto source_of = [&](std::size_t place) -> std::int64_t {
      if (offset_of(place) < 0) return -1;
      const Position from = map.position_at(offset_of(place));
      return map.is_padding(from) ? -1 : static_cast<std::int64_t>(from.row * right.cols() + from.col);
    };
    result.layouts.push_back(picture_of(fmt::format("B's {} as {}", name, moves == &right ? "expected" : "read"), seen,
                                        right.cols(), source_of, right.cols()));
  }
}

}  // namespace

void trace_nans(const GemmInputs& inputs, const Hypothesis& hypothesis, Trial& trial, GemmDiagnosis& result) {
  const MatrixView<Bf16> c = trial.c();
  if (std::ranges::none_of(c.flat(), is_nan)) return;
  std::vector<bool> rows(c.rows(), true);
  std::vector<bool> cols(c.cols(), true);
  for (std::size_t index = 0; index < c.size(); ++index) {
    if (!is_nan(c.data()[index])) rows[index / c.cols()] = cols[index % c.cols()] = false;
  }
  trace_operand('B', inputs.b, trial.operands().b_scale_moves(hypothesis), cols, result);
  if (inputs.a_quantized)
    trace_operand('A', *inputs.a_quantized, trial.operands().a_scale_moves(hypothesis), rows, result);
  const std::string in_a = blame_values(inputs.a, rows);
  if (!in_a.empty()) result.notes.push_back(in_a);
  if (!in_a.empty() || !result.nan_sources.empty() || result.as_expected) return;
  const auto nan = std::ranges::find(inputs.b.scale, kE8m0Nan);
  if (nan == inputs.b.scale.end() || std::ranges::count(cols, true) == 0) {
    result.notes.emplace_back(
        "No scale of B accounts for the NaNs. Look for memory that was never written, or a read past a buffer.");
  } else {
    result.notes.push_back(
        fmt::format("B's scales hold {} of 255 (NaN), the first at offset {}. A wrong index may reach them.",
                    counted(std::ranges::count(inputs.b.scale, kE8m0Nan), "byte"), nan - inputs.b.scale.begin()));
  }
}

void weigh_noise(const GemmInputs& inputs, const Hypothesis& expected, Trial& trial, GemmDiagnosis& result) {
  result.relative_error = relative_error(result.expected.view(), trial.c());
  const std::string error = percent(result.relative_error);
  if (const auto cause = result.cause()) {
    result.quantization_noise = *cause == slip::kUnquantizedA || *cause == slip::kUnquantizedB ||
                                *cause == pair_name(slip::kUnquantizedA, slip::kUnquantizedB);
    if (result.quantization_noise)
      result.notes.push_back(fmt::format("The difference, {}, is only quantisation noise.", error));
    return;
  }
  if (inputs.a.size() == 0 || result.partial) return;
  const Noise noise = measure_noise(expected, trial);
  if (noise.outputs < kFewestNoiseOutputs) return;
  if (result.as_expected) {
    if (noise.from_a == 0) return;
    result.notes.push_back(fmt::format(
        "Quantising A moves this product by {}, and quantising B by about as much again. A difference of about {} from "
        "an unquantised reference is therefore only quantisation noise.",
        percent(noise.from_a), percent(noise.from_a * std::sqrt(2))));
    return;
  }
  // Most faults give an error of some size. Noise alone leaves C nearer to the unquantised A than to the quantised.
  const bool nearer = expected.a_unquantized || noise.left * noise.left + noise.from_a * noise.from_a / 2 <
                                                    result.relative_error * result.relative_error;
  const bool even = noise.largest < 8 && std::abs(noise.gain - 1) < 0.05 &&
                    std::ranges::all_of(result.block_weights, [](double weight) { return std::abs(weight - 1) < 0.3; });
  result.quantization_noise = nearer && even && noise.left > kLeastNoise && noise.left < kMostNoise &&
                              inputs.b_original.size() == 0 && std::ranges::all_of(trial.c().flat(), is_finite);
  if (result.quantization_noise) {
    result.notes.push_back(fmt::format(
        "The difference, {}, has the size and the spread of quantisation noise: C looks like the product of the "
        "unquantised operands. Pass the unquantised B with --b to settle it.",
        error));
  } else if (std::abs(noise.gain) < 0.1 && std::abs(result.relative_error - std::sqrt(2)) < 0.3) {
    result.notes.emplace_back(
        "C's values are of the right size, but unrelated to this product. The kernel may have had other inputs: "
        "another expert, layer or rank.");
  } else if (result.relative_error > 0 && std::isfinite(result.relative_error)) {
    result.notes.push_back(fmt::format("The norm of the error is {} of that of the expected output.", error));
  }
}

void draw_misreading(const GemmInputs& inputs, const Hypothesis& found, GemmDiagnosis& result) {
  const StoredMxfp4& b = inputs.b;
  if (found.b_scales != nullptr) {
    draw_buffer("scales", b.scale, rightly_read(*b.scale_layout, b.scale_extent()), *b.scale_layout, *found.b_scales,
                result);
  } else if (found.b_codes != nullptr) {
    draw_buffer("codes", b.data, rightly_read(*b.data_layout, b.data_extent()), *b.data_layout, *found.b_codes, result);
  }
}

}  // namespace mxv::diagnose
