#include "diagnose/detail/gemm/observations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnose/detail/arrangement/side_by_side.hpp"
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
/// Noise is even: no error is this many times the typical one, and the gain and each block's weight are this near 1.
constexpr double kMostNoiseOutlier = 8;
constexpr double kMostNoiseGain = 0.05;
constexpr double kMostNoiseWeight = 0.3;
/// An unrelated product has a gain near 0, and an error near the square root of 2.
constexpr double kMostUnrelatedGain = 0.1;
constexpr double kUnrelatedErrorMargin = 0.3;

/// The bytes of 255 that the kernel reads for the marked `lines` of an operand, by the moves that it makes.
std::vector<NanSource> nans_read(char name, const StoredMatrix& operand, const Rearrangement& moves,
                                 const std::vector<bool>& lines) {
  const LayoutMap map(*operand.scale_layout, operand.scale_extent());
  std::vector<NanSource> sources;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (std::size_t block = 0; lines[line] && block < moves.cols(); ++block) {
      const std::size_t offset = moves.source_of(line * moves.cols() + block);
      if (offset >= operand.scale.size() || operand.scale[offset] != kE8m0Nan) continue;
      const Position at = map.position_at(offset);
      sources.push_back({name, offset, at.row, at.col, map.is_padding(at)});
      break;
    }
  }
  return sources;
}

/// The same for a kernel that runs on past K into the padding, as far as it can without spoiling an unmarked line.
std::vector<NanSource> nans_past_k(char name, const StoredMatrix& operand, const std::vector<bool>& lines) {
  const LayoutMap map(*operand.scale_layout, operand.scale_extent());
  std::vector<NanSource> sources;
  std::vector<bool> traced(lines.size());
  for (std::size_t block = map.logical().cols; block < map.padded().cols; ++block) {
    std::vector<NanSource> in_block;
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::size_t offset = map.offset_of({line, block});
      if (operand.scale[offset] != kE8m0Nan) continue;
      if (!lines[line]) return sources;
      if (!traced[line]) in_block.push_back({name, offset, line, block, true});
      traced[line] = true;
    }
    sources.insert(sources.end(), in_block.begin(), in_block.end());
  }
  return sources;
}

void report_nans(const std::vector<NanSource>& sources, const char* verb, GemmDiagnosis& result) {
  if (sources.empty()) return;
  const NanSource& first = sources.front();
  result.notes.push_back(
      fmt::format("NaNs of C {} byte {} of {}'s scales, which is 255 (NaN). It is row {}, block {}, {}.", verb,
                  first.offset, first.operand, first.row, first.block,
                  first.in_padding ? "in the padding, which must not reach the result" : "which is data, not padding"));
  if (sources.size() > 1) result.notes.back() += fmt::format(" Likewise for {} more.", with_commas(sources.size() - 1));
  std::copy_n(sources.begin(), std::min(sources.size(), kMostNanSources), std::back_inserter(result.nan_sources));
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

Noise measure_noise(const Hypothesis& expected, ObservedRun& run) {
  Hypothesis unquantized = expected;
  unquantized.a_unquantized = true;
  Noise noise;
  double norm = 0;
  for (const ObservedOutput& output : scattered_outputs({&run, 1}, kNoiseSample)) {
    const double size = typical_size(output.terms(unquantized));
    const double ideal = output.predicted(unquantized) / size;
    const double quantized = output.predicted(expected) / size;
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
                 const Layout& layout, const Misreading& reading, GemmDiagnosis& result) {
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

double relative_error(MatrixView<float> expected, MatrixView<float> actual) {
  double errors = 0;
  double norm = 0;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const double want = expected.data()[index];
    const double error = actual.data()[index] - want;
    if (!std::isfinite(error)) continue;
    errors += error * error;
    norm += want * want;
  }
  return errors == 0 ? 0 : std::sqrt(errors / norm);
}

void trace_nans(const GemmInputs& inputs, const Hypothesis& hypothesis, ObservedRun& run, Padding padding,
                GemmDiagnosis& result) {
  const MatrixView<float> c = run.c();
  if (hypothesis.activation != Activation::none ||
      std::ranges::none_of(c.flat(), [](float x) { return std::isnan(x); }))
    return;
  std::vector<bool> rows(c.rows(), true);
  std::vector<bool> cols(c.cols(), true);
  for (std::size_t index = 0; index < c.size(); ++index) {
    if (!std::isnan(c.data()[index])) rows[index / c.cols()] = cols[index % c.cols()] = false;
  }
  report_nans(nans_read('B', inputs.b, run.operands().b_scale_moves(hypothesis), cols), "come from", result);
  if (inputs.a_quantized)
    report_nans(nans_read('A', *inputs.a_quantized, run.operands().a_scale_moves(hypothesis), rows), "come from",
                result);
  if (padding == Padding::may_be_read && result.nan_sources.empty()) {
    const std::vector<NanSource> in_b = nans_past_k('B', inputs.b, cols);
    const auto in_a = inputs.a_quantized ? nans_past_k('A', *inputs.a_quantized, rows) : std::vector<NanSource>();
    if (!in_a.empty() && !in_b.empty()) {
      return result.notes.push_back(
          "The scales of both A and B are padded with 255 (NaN). Fill one padding with 127 and run the kernel again, "
          "to see which of them it reads.");
    }
    report_nans(in_a.empty() ? in_b : in_a, "would come, if the kernel reads past K, from", result);
  }
  const std::string in_a = blame_values(inputs.a, rows);
  if (!in_a.empty()) result.notes.push_back(in_a);
  if (!in_a.empty() || !result.nan_sources.empty() || result.as_expected) return;
  const auto nan = std::ranges::find(inputs.b.scale, kE8m0Nan);
  if (padding == Padding::unread || nan == inputs.b.scale.end() || std::ranges::count(cols, true) == 0) {
    result.notes.emplace_back(
        "No scale of B accounts for the NaNs. Look for memory that was never written, or a read past a buffer.");
  } else {
    result.notes.push_back(
        fmt::format("B's scales hold {} of 255 (NaN), the first at offset {}. A wrong index may reach them.",
                    counted(std::ranges::count(inputs.b.scale, kE8m0Nan), "byte"), nan - inputs.b.scale.begin()));
  }
}

void weigh_noise(const GemmInputs& inputs, const Hypothesis& expected, ObservedRun& run, GemmDiagnosis& result) {
  const std::string error = percent(result.relative_error);
  if (const auto cause = result.cause()) {
    result.quantization_noise = *cause == fault_name::kUnquantizedA || *cause == fault_name::kUnquantizedB ||
                                *cause == pair_name(fault_name::kUnquantizedA, fault_name::kUnquantizedB);
    if (result.quantization_noise)
      result.notes.push_back(fmt::format("The difference, {}, is only quantisation noise.", error));
    return;
  }
  if (result.partial) return;
  const auto note_size = [&] {
    if (result.relative_error > 0 && std::isfinite(result.relative_error))
      result.notes.push_back(fmt::format("The norm of the error is {} of that of the expected output.", error));
  };
  const auto c = run.c().flat();
  if (!result.as_expected && c.size() > 1 && c[0] != 0 && std::ranges::count(c, c[0]) == std::ssize(c))
    return result.notes.push_back(fmt::format("Every output is {:g}.", c[0]));
  const auto is_tiny = [](float x) { return std::abs(x) < 0x1p-100F; };
  if (!result.as_expected && std::ranges::all_of(c, is_tiny)) {
    return result.notes.push_back(
        "Every output is zero, or nearly. Either none is written, or an operand's codes or scale bytes are all 0: "
        "copying E8M0 scales into a uint8 tensor converts their values, and makes them so.");
  }
  if (inputs.a.size() == 0) return note_size();
  const Noise noise = measure_noise(expected, run);
  if (noise.outputs < kFewestNoiseOutputs) return;
  if (result.as_expected) {
    if (noise.from_a == 0 || *inputs.b.format != kMxfp4) return;
    result.notes.push_back(fmt::format(
        "Quantising A moves this product by {}, and quantising B by about as much again. A difference of about {} from "
        "an unquantised reference is therefore only quantisation noise.",
        percent(noise.from_a), percent(noise.from_a * std::sqrt(2))));
    return;
  }
  // A fault can give an error of this size too, but only noise leaves C nearer to the product of the unquantised A.
  const bool nearer = expected.a_unquantized || noise.left * noise.left + noise.from_a * noise.from_a / 2 <
                                                    result.relative_error * result.relative_error;
  const bool even =
      noise.largest < kMostNoiseOutlier && std::abs(noise.gain - 1) < kMostNoiseGain &&
      std::ranges::all_of(result.block_weights, [](double weight) { return std::abs(weight - 1) < kMostNoiseWeight; });
  result.quantization_noise = nearer && even && noise.left > kLeastNoise && noise.left < kMostNoise &&
                              inputs.b_original.size() == 0 && *inputs.b.format == kMxfp4 &&
                              std::ranges::all_of(c, [](float x) { return std::isfinite(x); });
  if (result.quantization_noise) {
    result.notes.push_back(fmt::format(
        "The difference, {}, has the size and the spread of quantisation noise: C looks like the product of the "
        "unquantised operands. Pass the unquantised B with --b to settle it.",
        error));
  } else if (std::abs(noise.gain) < kMostUnrelatedGain &&
             std::abs(result.relative_error - std::sqrt(2)) < kUnrelatedErrorMargin) {
    result.notes.emplace_back(
        "C's values are of the right size, but unrelated to this product. The kernel may have had other inputs: "
        "another expert, layer or rank.");
  } else {
    note_size();
  }
}

void draw_misreading(const GemmInputs& inputs, const Hypothesis& found, GemmDiagnosis& result) {
  const StoredMatrix& b = inputs.b;
  if (found.b_scales != nullptr) {
    draw_buffer("scales", b.scale, rightly_read(*b.scale_layout, b.scale_extent()), *b.scale_layout, *found.b_scales,
                result);
  } else if (found.b_codes != nullptr) {
    draw_buffer("codes", b.data, rightly_read(*b.data_layout, b.data_extent()), *b.data_layout, *found.b_codes, result);
  }
}

}  // namespace mxv::diagnose
