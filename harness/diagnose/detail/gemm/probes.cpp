#include "diagnose/detail/gemm/probes.hpp"

#include <fmt/core.h>

#include "diagnose/detail/gemm/operands.hpp"
#include "diagnose/detail/scatter.hpp"
#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

constexpr std::size_t kMostProbes = 8;
constexpr std::size_t kProbedOutputs = 128;
/// Least squares needs a few outputs for the weight of each K block.
constexpr std::size_t kProbedOutputsPerBlock = 3;
constexpr std::uint8_t kLeastProbeScale = 124;
constexpr std::uint8_t kProbeScales = 5;
/// Finding one byte takes about 15 runs, so it is done only for products of this many terms.
constexpr std::size_t kMostTermsToBisect = std::size_t{1} << 24;

/// Random codes under scales that differ enough for any misplaced one to show, in the padding too.
StoredMatrix probe_operand(const StoredMatrix& like, std::uint64_t seed) {
  StoredMatrix probe = like;
  if (*like.format == kMxfp4) {
    for (std::size_t index = 0; index < probe.data.size(); ++index) probe.data[index] = mixed(seed << 48, index) & 0xFF;
  } else {
    // Quarters below 4 keep the sums exact, which random bytes of FP8 would not.
    Matrix<std::uint8_t> codes(like.rows, like.data_extent().cols);
    for (std::size_t index = 0; index < like.rows * like.k; ++index)
      set_code(*like.format, codes.data(), index,
               encode(*like.format, (static_cast<int>(mixed(seed << 48, index) % 31) - 15) / 4.0));
    std::ranges::copy(to_layout(*like.data_layout, codes).flat(), probe.data.begin());
  }
  for (std::size_t index = 0; index < probe.scale.size(); ++index)
    probe.scale[index] = kLeastProbeScale + mixed(~seed << 48, index) % kProbeScales;
  return probe;
}

/// Marks nothing if the second run gave no output.
ErrorMap differences(MatrixView<float> first, const std::optional<Matrix<float>>& second) {
  ErrorMap map(first.rows(), first.cols());
  for (std::size_t index = 0; second && second->size() == map.size() && index < map.size(); ++index) {
    const float x = first.data()[index];
    const float y = second->data()[index];
    if (x != y && !(std::isnan(x) && std::isnan(y))) map.data()[index] = Cell::wrong;
  }
  return map;
}

/// One operand's scale padding, and the runs that change a part of it.
class PaddingTest {
 public:
  PaddingTest(char name, const GemmInputs& inputs, MatrixView<float> c, const RunGemmTo<float>& rerun)
      : name_(name),
        inputs_(inputs),
        c_(c),
        rerun_(rerun),
        map_(*operand_of(inputs).scale_layout, operand_of(inputs).scale_extent()) {
    const std::vector<std::uint8_t> mask = map_.padding_mask();
    for (std::size_t offset = 0; offset < mask.size(); ++offset) {
      if (mask[offset] != 0) offsets_.push_back(offset);
    }
  }

  bool has_padding() const { return !offsets_.empty(); }

  /// Changes the padding, but for its first `kept` bytes: 127 becomes 126, and any other byte 127.
  void change(GemmInputs& inputs, std::size_t kept = 0) const {
    std::vector<std::uint8_t>& scale = name_ == 'A' ? inputs.a_quantized->scale : inputs.b.scale;
    for (const std::size_t offset : std::span(offsets_).subspan(kept))
      scale[offset] = scale[offset] == kE8m0Bias ? kE8m0Bias - 1 : kE8m0Bias;
  }

  std::optional<Matrix<float>> run_changed(std::size_t kept = 0) const {
    GemmInputs other = inputs_;
    change(other, kept);
    return rerun_(other);
  }

  /// Says which outputs depend on the padding, and on which byte first. `changed` is what `run_changed` gave.
  std::string describe(const Matrix<float>& changed, GemmDiagnosis& result) const {
    const ErrorMap differing = differences(c_, changed);
    std::string text = fmt::format("the kernel reads the padding of {}'s scales: other bytes there change {}, {}",
                                   name_, counted(count_wrong(differing), "output"), describe_damage(differing));
    if (c_.size() * inputs_.b.k > kMostTermsToBisect) return text;
    std::size_t harmless = 0;
    std::size_t enough = offsets_.size();
    while (harmless + 1 < enough) {
      const std::size_t middle = (harmless + enough) / 2;
      (count_wrong(differences(changed, run_changed(middle))) > 0 ? enough : harmless) = middle;
    }
    const std::size_t offset = offsets_[harmless];
    const Position at = map_.position_at(offset);
    const std::uint8_t byte = operand_of(inputs_).scale[offset];
    if (byte == kE8m0Nan) result.nan_sources.push_back({name_, offset, at.row, at.col, true});
    return fmt::format(
        "{}. The first that it reads is byte {}, which holds {}{} and stands for row {}, block {} of a matrix with {} "
        "and {}",
        text, offset, byte, byte == kE8m0Nan ? " (NaN)" : "", at.row, at.col, counted(map_.logical().rows, "row"),
        counted(map_.logical().cols, "block"));
  }

 private:
  const StoredMatrix& operand_of(const GemmInputs& inputs) const {
    return name_ == 'A' ? *inputs.a_quantized : inputs.b;
  }

  char name_;
  const GemmInputs& inputs_;
  MatrixView<float> c_;
  const RunGemmTo<float>& rerun_;
  LayoutMap map_;
  std::vector<std::size_t> offsets_;
};

}  // namespace

std::deque<ProbeRun> run_probes(const GemmInputs& inputs, MatrixView<float> c, const GemmExpectation& expectation,
                                const RunGemmTo<float>& rerun) {
  const std::size_t m = rows_of_a(inputs);
  const std::size_t k = inputs.b.k;
  const std::size_t wanted = std::max(kProbedOutputs, kProbedOutputsPerBlock * k / kBlockSize);
  std::deque<ProbeRun> runs;
  while (runs.size() < std::min(std::max(probe_runs(m, k), (wanted + c.size() - 1) / c.size()), kMostProbes)) {
    GemmInputs probe{.a = probe_values(m, k, runs.size()), .b = probe_operand(inputs.b, runs.size())};
    if (const auto& a = inputs.a_quantized) {
      probe.a_quantized = store(quantize(probe.a.view(), expectation.convention->rules, *a->format), *a->data_layout,
                                *a->scale_layout, kE8m0Bias);
    }
    // Integers of 8 bits, which every type of output holds.
    for (std::size_t col = 0; col < inputs.bias.size(); ++col)
      probe.bias.push_back(static_cast<std::int8_t>(mixed(runs.size(), col)));
    std::optional<Matrix<float>> output = rerun(probe);
    if (!output || output->rows() != c.rows() || output->cols() != c.cols()) break;
    runs.push_back({std::move(probe), std::move(*output)});
  }
  return runs;
}

bool test_padding(const GemmInputs& inputs, MatrixView<float> c, const GemmExpectation& expectation,
                  const RunGemmTo<float>& rerun, GemmDiagnosis& result) {
  std::vector<PaddingTest> tests;
  if (inputs.a_quantized) tests.emplace_back('A', inputs, c, rerun);
  tests.emplace_back('B', inputs, c, rerun);
  std::vector<std::string> clauses;
  GemmInputs changed_inputs = inputs;
  for (const PaddingTest& test : tests) {
    const auto changed = test.has_padding() ? test.run_changed() : std::nullopt;
    if (count_wrong(differences(c, changed)) == 0) continue;
    // A kernel whose output changes from run to run by itself shows nothing here.
    if (count_wrong(differences(c, rerun(inputs))) > 0) return false;
    clauses.push_back(test.describe(*changed, result));
    test.change(changed_inputs);
  }
  if (clauses.empty()) return false;

  result.partial.reset();
  result.notes.clear();
  const std::optional<Matrix<float>> output = rerun(changed_inputs);
  const bool cured = output && diagnose_gemm(changed_inputs, *output, expectation).as_expected;
  for (std::string& clause : clauses) clause = capitalized(clause) + '.';
  result.causes = {{{fault_name::kScalePadding},
                    joined(clauses, " ") + (cured ? " With finite padding, every output is right." : ""),
                    cured ? "Past the last block or row, use a constant scale: zero codes times a NaN scale are NaN."
                          : "Check the index of those scales: it leaves the rows and blocks that hold data."}};
  return true;
}

}  // namespace mxv::diagnose
