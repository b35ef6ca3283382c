#include "diagnose/detail/gemm/misplaced_outputs.hpp"

#include <fmt/core.h>

#include <set>

#include "diagnose/detail/description.hpp"
#include "diagnose/detail/gemm/observed_run.hpp"
#include "diagnose/detail/line_sources.hpp"
#include "diagnose/layout.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using reference::MatrixView;

/// Fewer different values than this may agree by chance.
constexpr std::size_t kFewestValues = 4;
/// The same for the length of a row or column.
constexpr std::size_t kShortestLine = 8;
constexpr std::size_t kMostExamples = 3;
/// Where sums are not exact, a right output may differ from the nearest value by one step of bf16.
constexpr float kOneStep = 0x1p-7F;
constexpr const char* kStoreFix = "The sums are right. Check the index of the store to C";

/// The first wrong outputs that have different, ordinary values.
std::vector<std::size_t> telling_errors(MatrixView<float> actual, const ErrorMap& errors) {
  std::vector<std::size_t> indices;
  std::set<float> seen;
  for (std::size_t index = 0; index < actual.size() && indices.size() < kFewestValues; ++index) {
    const float value = actual.data()[index];
    if (errors.data()[index] != Cell::right && is_telling(value) && seen.insert(value).second) indices.push_back(index);
  }
  return indices;
}

std::optional<Description> misplaced_lines(MatrixView<float> expected, MatrixView<float> actual, const ErrorMap& errors,
                                           bool rows) {
  const std::size_t length = rows ? actual.cols() : actual.rows();
  if (length < kShortestLine) return std::nullopt;
  const auto at = [&](std::size_t line, std::size_t i) { return rows ? line * length + i : i * actual.cols() + line; };
  const auto sources = find_line_sources(actual.size() / length, [&](std::size_t line, std::size_t source) {
    for (std::size_t i = 0; i < length; ++i) {
      const float want = expected.data()[at(source, i)];
      const bool agrees = line == source ? errors.data()[at(line, i)] == Cell::right
                                         : std::abs(actual.data()[at(line, i)] - want) <= kOneStep * std::abs(want);
      if (!agrees) return false;
    }
    return true;
  });
  if (!sources) return std::nullopt;
  const bool each_once = std::set(sources->begin(), sources->end()).size() == sources->size();
  return Description{
      {each_once ? fault_name::kOutputsPermuted : "outputs-repeated"},
      "the outputs are right but in the wrong places, where " +
          describe_line_sources(*sources, rows ? "row" : "column"),
      fmt::format("{}, and which row of {} each {} takes.", kStoreFix, rows ? "A" : "B", rows ? "row" : "column")};
}

std::vector<std::uint32_t> bits_of(MatrixView<float> values) {
  std::vector<std::uint32_t> bits(values.size());
  // Adding 0 makes the two zeros one.
  std::ranges::transform(values.flat(), bits.begin(), [](float x) { return std::bit_cast<std::uint32_t>(x + 0.0F); });
  return bits;
}

std::span<const std::uint8_t> bytes_of(const std::vector<std::uint32_t>& bits) {
  return {reinterpret_cast<const std::uint8_t*>(bits.data()), bits.size() * sizeof(bits[0])};
}

}  // namespace

void find_misplaced_outputs(MatrixView<float> expected, MatrixView<float> actual, GemmDiagnosis& result) {
  const std::vector<std::size_t> examples = telling_errors(actual, result.errors);
  if (examples.size() < kFewestValues) return;
  const auto conclude = [&](const Description& description) {
    result.causes = {to_cause(description, reproduces_all(actual.size(), "output"))};
    result.partial.reset();
    result.notes.clear();
  };
  for (const bool rows : {true, false}) {
    if (const auto lines = misplaced_lines(expected, actual, result.errors, rows)) return conclude(*lines);
  }

  const std::vector<std::uint32_t> want = bits_of(expected);
  const std::vector<std::uint32_t> got = bits_of(actual);
  const auto sorted = [](std::vector<std::uint32_t> bits) {
    std::ranges::sort(bits);
    return bits;
  };
  if (sorted(want) != sorted(got)) return;
  conclude({{fault_name::kOutputsPermuted},
            "the outputs are right but in the wrong places",
            fmt::format("{}: `mxverify layout show 16x16x128` draws which lane holds each output.", kStoreFix)});
  const std::array shape{actual.rows(), actual.cols()};
  const std::string expression =
      diagnose_layout(bytes_of(want), {actual.rows(), actual.cols()}, bytes_of(got), shape, sizeof(float)).expression;
  if (!expression.empty()) return result.notes.push_back("As one expression of the expected x:\n" + expression);
  std::vector<std::string> clauses;
  for (const std::size_t index : std::span(examples).first(kMostExamples)) {
    const std::size_t source = std::ranges::find(want, got[index]) - want.begin();
    clauses.push_back(fmt::format("C[{}, {}] holds the value of C[{}, {}]", index / actual.cols(),
                                  index % actual.cols(), source / actual.cols(), source % actual.cols()));
  }
  result.notes.push_back(listed(clauses) + '.');
}

}  // namespace mxv::diagnose
