// Each quantiser, named or faulty, is applied to the input. Its scales, and then its codes, are matched against the
// stored ones under every arrangement that a fault could give them. The cheapest combinations that give every byte are
// the causes.

#include "diagnose/quant.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "diagnose/detail/arrangement/search.hpp"
#include "diagnose/detail/arrangement/side_by_side.hpp"
#include "diagnose/detail/block_table.hpp"
#include "diagnose/detail/quantizers.hpp"
#include "diagnose/detail/rounded_input.hpp"
#include "diagnose/detail/scatter.hpp"
#include "diagnose/wording.hpp"
#include "reference/float_environment.hpp"
#include "support/error.hpp"
#include "support/memory.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;
using Matches = std::vector<ArrangementMatch>;

/// A partial fit must put this many blocks right, since one or two may be chance.
constexpr std::size_t kFewestBlocksExplained = 8;

std::vector<std::uint8_t> without_negative_zeros(std::span<const std::uint8_t> packed, const ElementFormat& format) {
  std::vector<std::uint8_t> result(packed.begin(), packed.end());
  if (format == kMxfp4) {
    for (std::uint8_t& byte : result)
      byte = ((byte & 0x07) != 0 ? byte & 0x0F : 0) | ((byte & 0x70) != 0 ? byte & 0xF0 : 0);
    return result;
  }
  for (std::size_t index = 0; index < format.elements_in(result.size()); ++index) {
    if (code_at(format, result.data(), index) == format.sign_bit()) set_code(format, result.data(), index, 0);
  }
  return result;
}

/// A wrong scale spoils its whole block.
ErrorMap compare(QuantizedView expected, QuantizedView actual) {
  const ElementFormat& format = *expected.format;
  ErrorMap map(expected.rows(), expected.k());
  for (std::size_t block = 0; block < expected.scale.size(); ++block) {
    const auto want = block_codes(format, expected.data.data() + block * format.block_bytes());
    const auto got = block_codes(format, actual.data.data() + block * format.block_bytes());
    const bool same_scale = expected.scale.data()[block] == actual.scale.data()[block];
    for (std::size_t i = 0; i < kBlockSize; ++i) {
      const bool same_value = want[i] == got[i] || (want[i] | got[i]) == format.sign_bit();
      map.data()[block * kBlockSize + i] = same_scale && same_value ? Cell::right : Cell::wrong;
    }
  }
  return map;
}

std::size_t count_wrong_blocks(const ErrorMap& map) {
  std::size_t blocks = 0;
  for (std::size_t first = 0; first < map.size(); first += kBlockSize)
    blocks += std::ranges::count(map.flat().subspan(first, kBlockSize), Cell::wrong) > 0 ? 1 : 0;
  return blocks;
}

/// The first run and the probes, one after another.
struct Runs {
  std::size_t count = 0;
  std::vector<float> x;
  std::vector<std::uint8_t> data;
  std::vector<std::uint8_t> scale;

  void add(MatrixView<float> input, const StoredMatrix& output) {
    ++count;
    x.insert(x.end(), input.flat().begin(), input.flat().end());
    data.insert(data.end(), output.data.begin(), output.data.end());
    scale.insert(scale.end(), output.scale.begin(), output.scale.end());
  }
};

struct QuantFit {
  const Quantizer* quantizer;
  ArrangementMatch scales;
  ArrangementMatch codes;
  bool exact;  ///< Down to the signs of zeros.
  std::uint64_t content;
  int cost;
};

class QuantSearch {
 public:
  QuantSearch(MatrixView<float> x, const StoredMatrix& output, const Convention& expected)
      : x_(x),
        output_(output),
        quantizers_(quantizers(expected, "the input", *output.format)),
        expected_(quantize(x, expected.rules, *output.format)),
        scale_candidates_(arrangement_candidates({.rows = x.rows(),
                                                  .cols = x.cols() / kBlockSize,
                                                  .stored_size = output.scale.size(),
                                                  .expected = output.scale_layout,
                                                  .role = LayoutRole::scale})),
        code_candidates_(arrangement_candidates({.rows = x.rows(),
                                                 .cols = output.data_extent().cols,
                                                 .stored_size = output.data.size(),
                                                 .expected = output.data_layout,
                                                 .role = LayoutRole::weight})) {
    runs_.add(x, output);
  }

  QuantDiagnosis run(const RunQuantizer& rerun) {
    compare_with_expected();
    if (rerun && !result_.as_expected) probe(rerun);
    unsigned_data_ = stored_without_negative_zeros();
    for (const Quantizer& quantizer : quantizers_) try_quantizer(quantizer);
    name_causes();
    name_rules();
    if (result_.as_expected || !result_.causes.empty()) return std::move(result_);
    const bool is_dump = runs_.count == 1 && actual_.scale.size() != 0;
    if (const auto rounded = is_dump ? find_rounded_input(x_, actual_, quantizers_) : std::nullopt) {
      result_.causes = {*rounded};
    } else {
      show_what_differs();
    }
    return std::move(result_);
  }

 private:
  MatrixView<float> all_x() const { return {runs_.x.data(), runs_.count * x_.rows(), x_.cols()}; }

  /// Six-bit codes straddle bytes, so they can be found only in row-major order.
  std::vector<std::uint8_t> stored_without_negative_zeros() const {
    const ElementFormat& format = *output_.format;
    if (format.bits() != 6) return without_negative_zeros(runs_.data, format);
    const LayoutMap map(*output_.data_layout, {x_.rows(), output_.data_extent().cols, runs_.count});
    const Matrix<std::uint8_t> stored = map.forward(without_negative_zeros(map.inverse(runs_.data).flat(), format));
    return {stored.flat().begin(), stored.flat().end()};
  }

  void compare_with_expected() {
    const LayoutMap scale_map(*output_.scale_layout, output_.scale_extent());
    if (scale_map.size() != output_.scale.size()) {
      result_.summary = fmt::format("There are {}, but {} takes {}.", counted(output_.scale.size(), "scale byte"),
                                    output_.scale_layout->name, with_commas(scale_map.size()));
      return;
    }
    actual_ = output_.plain();
    result_.errors = compare(expected_, actual_);
    result_.as_expected = count_wrong(result_.errors) == 0;
    result_.summary = summarize_damage(result_.errors, "element");
  }

  void probe(const RunQuantizer& rerun) {
    for (std::size_t run = 0; run < probe_runs(x_.rows(), x_.cols()); ++run) {
      const Matrix<float> values = probe_values(x_.rows(), x_.cols(), run);
      const std::optional<StoredMatrix> output = rerun(values);
      if (!output || output->data.size() != output_.data.size() || output->scale.size() != output_.scale.size()) return;
      runs_.add(values, *output);
    }
  }

  const Matches& match_scales(const std::vector<std::uint8_t>& scales) {
    const auto [entry, fresh] = scale_matches_.try_emplace(scales);
    if (fresh) {
      entry->second = match_arrangements({scales, runs_.scale, runs_.count}, x_.cols() / kBlockSize, scale_candidates_,
                                         {.offset = true});
    }
    return entry->second;
  }

  /// The two zeros count as equal here.
  Matches match_codes(const std::vector<std::uint8_t>& unsigned_codes) const {
    return match_arrangements({unsigned_codes, unsigned_data_, runs_.count}, output_.data_extent().cols,
                              code_candidates_, {.nibbles = *output_.format == kMxfp4});
  }

  void try_quantizer(const Quantizer& quantizer) {
    const std::vector<std::uint8_t> scales = quantizer.scales(all_x());
    const Matches& scale_matches = match_scales(scales);
    if (scale_matches.empty()) return;
    // If the scales are off by a constant, the codes may have been made under either the right or the stored scales.
    std::vector<int> offsets{0};
    if (scale_matches.front().offset != 0) offsets.push_back(scale_matches.front().offset);
    for (const int offset : offsets) {
      const Quantized made = quantizer.apply(all_x(), offset);
      const std::vector<std::uint8_t> unsigned_codes = without_negative_zeros(made.data.flat(), *made.format);
      const std::uint64_t content = mixed(hash_of(scales), hash_of(unsigned_codes));
      if (quantizer.cost == 0 && offset == 0) expected_content_ = content;
      // A convention that gives the expected bytes on this data costs nothing: it is another name for the expected one.
      const int cost = quantizer.convention != nullptr && content == expected_content_ ? 0 : quantizer.cost;
      const auto [entry, fresh] = code_matches_.try_emplace(content);
      if (fresh) entry->second = match_codes(unsigned_codes);
      for (const ArrangementMatch& codes : entry->second) {
        const bool exact = reproduces({made.data.flat(), runs_.data, runs_.count}, codes);
        for (const ArrangementMatch& match : scale_matches) {
          if (offset != 0 && match.offset != offset) continue;
          fits_.push_back({&quantizer, match, codes, exact, content, cost + match.cost + codes.cost});
        }
      }
    }
  }

  void name_causes() {
    if (fits_.empty()) return;
    const int least = std::ranges::min(fits_, {}, &QuantFit::cost).cost;
    std::erase_if(fits_, [&](const QuantFit& fit) { return fit.cost > least; });
    const auto as_expected = [](const QuantFit& fit) { return fit.quantizer->cost == 0; };
    const bool expected_but_for_zeros =
        std::ranges::any_of(fits_, [&](const QuantFit& fit) { return as_expected(fit) && !fit.exact; });
    if (!expected_but_for_zeros && std::ranges::any_of(fits_, &QuantFit::exact)) {
      std::erase_if(fits_, [](const QuantFit& fit) { return !fit.exact; });
    } else {
      result_.notes.emplace_back("Some zeros have the other sign, which changes no value.");
    }
    CauseList causes;
    const std::string outcome = reproduces_all(x_.size(), "code") + " and " + counted(x_.size() / kBlockSize, "scale");
    for (const QuantFit& fit : fits_) {
      Description scales = about("in the scales, ", fit.scales);
      if (scales.clause.empty() && fit.scales.cost > 0) {
        scales = {{output_.scale_layout->name}, "the scales lie as expected, but in a buffer of another size"};
      }
      const Description codes = about("in the codes, ", fit.codes);
      causes.add(mixed(mixed(fit.content, fit.scales.effect), fit.codes.effect),
                 together({&fit.quantizer->description, &scales, &codes}), outcome);
    }
    result_.causes = causes.causes();
    const ArrangementMatch& scales = fits_.front().scales;
    if (scales.candidate->cost == 0) return;
    const std::size_t blocks = x_.cols() / kBlockSize;
    const Rearrangement plain(x_.rows(), blocks);
    const Rearrangement wanted = plain.shuffled(*output_.scale_layout);
    const Matrix<std::uint8_t> wanted_bytes = to_layout(*output_.scale_layout, expected_.scale);
    const Rearrangement& found = scales.candidate->moves;
    result_.layouts = {picture_of("Expected scales", wanted_bytes.flat(), wanted.cols(), sources_in(wanted), blocks),
                       picture_of("Actual scales", output_.scale, found.cols(), sources_in(found), blocks)};
  }

  Description about(const char* part, const ArrangementMatch& match) const {
    Description description = match.description(*output_.format);
    if (!description.clause.empty()) description.clause.insert(0, part);
    return description;
  }

  void note_scales(const Quantizer& quantizer, const ArrangementMatch& match) {
    if (match.offset == 0) add_once(result_.scale_rules, name_of(quantizer.rules.scale));
    if (match.candidate->layout != nullptr) add_once(result_.scale_layouts, match.candidate->layout->name);
  }

  void note_codes(TieRule ties, const ArrangementMatch& match) {
    add_once(result_.tie_rules, name_of(ties));
    add_once(result_.nibble_orders, name_of(match.nibbles != nullptr ? match.nibbles->order : NibbleOrder::low_first));
  }

  /// Lists the rules that fit the scales alone, and those that fit the codes alone.
  void name_rules() {
    std::vector<std::pair<const Quantizer*, ArrangementMatch>> scale_fits;
    int least = INT_MAX;
    for (const Quantizer& quantizer : quantizers_) {
      for (const ArrangementMatch& match : match_scales(quantizer.scales(all_x()))) {
        scale_fits.emplace_back(&quantizer, match);
        least = std::min(least, match.cost);
      }
    }
    for (const auto& [quantizer, match] : scale_fits) {
      if (match.cost == least) note_scales(*quantizer, match);
    }
    for (const QuantFit& fit : fits_) {
      if (fit.quantizer->fault == QuantFault::none) note_codes(fit.quantizer->rules.ties, fit.codes);
    }
    if (!fits_.empty() || actual_.scale.size() == 0 || runs_.count > 1) return;
    for (const TieRule ties : kTieRules) {
      const std::vector<std::uint8_t> codes =
          without_negative_zeros(encode_under(x_, actual_.scale.flat(), ties, *output_.format).flat(), *output_.format);
      for (const ArrangementMatch& match : match_codes(codes)) note_codes(ties, match);
    }
  }

  /// The quantiser that leaves the fewest elements wrong, if that is at most half of them.
  void find_partial_fit() {
    std::size_t fewest = count_wrong(result_.errors) / 2 + 1;
    const std::size_t wrong_blocks = count_wrong_blocks(result_.errors);

    for (const Quantizer& quantizer : quantizers_) {
      if (quantizer.cost == 0) continue;
      Quantized made = quantizer.apply(x_);
      const ErrorMap remaining = compare(made, actual_);
      const std::size_t wrong = count_wrong(remaining);
      if (wrong != 0 && wrong < fewest && count_wrong_blocks(remaining) + kFewestBlocksExplained <= wrong_blocks) {
        fewest = wrong;
        result_.partial = partial_fit(quantizer.description, remaining, "element");
      }
      // The codes of some faults do not depend on the scales, which may then follow any rule.
      made.scale = actual_.scale;
      if (quantizer.fault == QuantFault::none || !result_.tie_rules.empty() || count_wrong(compare(made, actual_)) != 0)
        continue;
      result_.partial.reset();
      return result_.notes.push_back(
          to_cause(quantizer.description, "that reproduces every code, but the scales follow no known rule").sentence);
    }
  }

  void show_what_differs() {
    if (!result_.scale_rules.empty()) {
      result_.notes.push_back(fmt::format("The scales follow the rule {}, so the fault is in the codes.",
                                          joined(result_.scale_rules, " or ")));
    } else if (!result_.tie_rules.empty()) {
      result_.notes.emplace_back("The codes are right for the scales as stored, so the fault is in the scale rule.");
    }
    if (actual_.scale.size() == 0) return;
    find_partial_fit();
    const std::size_t first = std::ranges::find(result_.errors.flat(), Cell::wrong) - result_.errors.flat().begin();
    result_.notes.push_back(block_table(x_, expected_, actual_, first / x_.cols(), first % x_.cols() / kBlockSize));
    if (expected_.scale.flat()[first / kBlockSize] == kE8m0Nan) {
      result_.notes.emplace_back("Producers disagree on blocks that hold NaN or Inf. The model gives them scale 255.");
    }
  }

  MatrixView<float> x_;
  const StoredMatrix& output_;
  std::vector<Quantizer> quantizers_;
  Quantized expected_;
  Quantized actual_;  ///< Empty if the scales do not have the size of the expected layout.
  std::vector<Candidate> scale_candidates_;
  std::vector<Candidate> code_candidates_;
  Runs runs_;
  std::vector<std::uint8_t> unsigned_data_;
  std::map<std::vector<std::uint8_t>, Matches> scale_matches_;
  std::map<std::uint64_t, Matches> code_matches_;
  std::optional<std::uint64_t> expected_content_;
  std::vector<QuantFit> fits_;
  QuantDiagnosis result_;
};

}  // namespace

QuantDiagnosis diagnose_quant(MatrixView<float> x, const StoredMatrix& output, const Convention& expected,
                              const RunQuantizer& rerun) {
  if (x.size() == 0 || output.scale.empty()) throw InputError("there is nothing to compare: a tensor is empty");
  if (output.rows != x.rows() || output.k != x.cols() || output.data.size() != output.format->bytes_for(x.size())) {
    throw InputError(fmt::format("the input is {}x{}, which needs {} bytes of codes in {}, but there are {}", x.rows(),
                                 x.cols(), output.format->bytes_for(x.size()), output.format->name,
                                 output.data.size()));
  }
  // The search keeps the input twice, and the codes and error maps of a few quantisers.
  constexpr double kMemoryPerElement = 16;
  require_memory(kMemoryPerElement * static_cast<double>(x.size()), "diagnosing a tensor of this size");
  const DefaultFloatEnvironment environment;
  return QuantSearch(x, output, expected).run(rerun);
}

}  // namespace mxv::diagnose
