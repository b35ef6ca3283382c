#include "diagnose/quant.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "diagnose/arrangement/matcher.hpp"
#include "diagnose/arrangement/side_by_side.hpp"
#include "diagnose/block_table.hpp"
#include "diagnose/quantizers.hpp"
#include "diagnose/scatter.hpp"
#include "diagnose/wording.hpp"
#include "support/error.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;
using Bytes = std::vector<std::uint8_t>;
using Matches = std::vector<ArrangementMatch>;

Bytes without_negative_zeros(std::span<const std::uint8_t> packed) {
  Bytes result(packed.size());
  std::ranges::transform(packed, result.begin(), [](std::uint8_t byte) {
    return ((byte & 0x07) != 0 ? byte & 0x0F : 0) | ((byte & 0x70) != 0 ? byte & 0xF0 : 0);
  });
  return result;
}

/// A wrong scale spoils its whole block.
ErrorMap compare(QuantizedView expected, QuantizedView actual) {
  ErrorMap map(expected.rows(), expected.k());
  for (std::size_t row = 0; row < map.rows(); ++row) {
    for (std::size_t col = 0; col < map.cols(); ++col) {
      const bool right = expected.scale(row, col / kBlockSize) == actual.scale(row, col / kBlockSize) &&
                         decode_e2m1(expected.code(row, col)) == decode_e2m1(actual.code(row, col));
      map(row, col) = right ? Cell::right : Cell::wrong;
    }
  }
  return map;
}

/// The first run and the probes, one after another.
struct Runs {
  std::size_t count = 0;
  std::vector<float> x;
  Bytes data;
  Bytes scale;

  void add(MatrixView<float> input, const StoredMxfp4& output) {
    ++count;
    x.insert(x.end(), input.flat().begin(), input.flat().end());
    data.insert(data.end(), output.data.begin(), output.data.end());
    scale.insert(scale.end(), output.scale.begin(), output.scale.end());
  }
};

struct Fit {
  const Quantizer* quantizer;
  ArrangementMatch scales;
  ArrangementMatch codes;
  bool exact;  ///< Down to the signs of zeros.
  std::uint64_t content;
  int cost;
};

class QuantSearch {
 public:
  QuantSearch(MatrixView<float> x, const StoredMxfp4& output, const Convention& expected)
      : x_(x),
        output_(output),
        quantizers_(quantizers(expected, "the input")),
        expected_(quantize(x, expected.rules)),
        scale_candidates_(arrangement_candidates({.rows = x.rows(),
                                                  .cols = x.cols() / kBlockSize,
                                                  .stored_size = output.scale.size(),
                                                  .expected = output.scale_layout,
                                                  .role = LayoutRole::scale})),
        code_candidates_(arrangement_candidates({.rows = x.rows(),
                                                 .cols = x.cols() / 2,
                                                 .stored_size = output.data.size(),
                                                 .expected = output.data_layout,
                                                 .role = LayoutRole::weight})) {
    runs_.add(x, output);
  }

  QuantDiagnosis run(const RunQuantizer& rerun) {
    judge();
    if (rerun && !result_.as_expected) probe(rerun);
    unsigned_data_ = without_negative_zeros(runs_.data);
    for (const Quantizer& quantizer : quantizers_) try_quantizer(quantizer);
    name_causes();
    name_rules();
    if (!result_.as_expected && result_.causes.empty()) show_what_differs();
    return std::move(result_);
  }

 private:
  MatrixView<float> all_x() const { return {runs_.x.data(), runs_.count * x_.rows(), x_.cols()}; }

  void judge() {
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
      const std::optional<StoredMxfp4> output = rerun(values);
      if (!output || output->data.size() != output_.data.size() || output->scale.size() != output_.scale.size()) return;
      runs_.add(values, *output);
    }
  }

  const Matches& match_scales(const Bytes& scales) {
    const auto [entry, fresh] = scale_matches_.try_emplace(scales);
    if (fresh) {
      entry->second = match_arrangements({scales, runs_.scale, runs_.count}, x_.cols() / kBlockSize, scale_candidates_,
                                         {.offset = true});
    }
    return entry->second;
  }

  /// The two zeros count as equal here.
  Matches match_codes(const Bytes& unsigned_codes) const {
    return match_arrangements({unsigned_codes, unsigned_data_, runs_.count}, x_.cols() / 2, code_candidates_,
                              {.nibbles = true});
  }

  void try_quantizer(const Quantizer& quantizer) {
    const Bytes scales = quantizer.scales(all_x());
    const Matches& scale_matches = match_scales(scales);
    if (scale_matches.empty()) return;
    // A scale that is off by a constant may have been stored so only, or used so as well.
    std::vector<int> offsets{0};
    if (scale_matches.front().offset != 0) offsets.push_back(scale_matches.front().offset);
    for (const int offset : offsets) {
      const Quantized made = quantizer.apply(all_x(), offset);
      const Bytes unsigned_codes = without_negative_zeros(made.data.flat());
      const std::uint64_t content = mixed(hash_of(scales), hash_of(unsigned_codes));
      if (quantizer.cost == 0 && offset == 0) expected_content_ = content;
      // A convention that gives the expected bytes here is no fault, only another name.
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
    const int least = std::ranges::min(fits_, {}, &Fit::cost).cost;
    std::erase_if(fits_, [&](const Fit& fit) { return fit.cost > least; });
    const auto as_expected = [](const Fit& fit) { return fit.quantizer->cost == 0; };
    const bool expected_but_for_zeros =
        std::ranges::any_of(fits_, [&](const Fit& fit) { return as_expected(fit) && !fit.exact; });
    if (!expected_but_for_zeros && std::ranges::any_of(fits_, &Fit::exact)) {
      std::erase_if(fits_, [](const Fit& fit) { return !fit.exact; });
    } else {
      result_.notes.emplace_back("Some zeros have the other sign (code 0 for 8, or 8 for 0), which changes no value.");
    }
    CauseList causes;
    const std::string outcome = reproduces_all(x_.size(), "code") + " and " + counted(x_.size() / kBlockSize, "scale");
    for (const Fit& fit : fits_) {
      Account scales = about("in the scales, ", fit.scales);
      if (scales.deed.empty() && fit.scales.cost > 0) {
        scales = {{output_.scale_layout->name}, "the scales lie as expected, but in a buffer of another size"};
      }
      const Account codes = about("in the codes, ", fit.codes);
      causes.add(mixed(mixed(fit.content, fit.scales.effect), fit.codes.effect),
                 together({&fit.quantizer->account, &scales, &codes}), outcome);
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

  static Account about(const char* part, const ArrangementMatch& match) {
    Account account = match.account();
    if (!account.deed.empty()) account.deed.insert(0, part);
    return account;
  }

  void note_scales(const Quantizer& quantizer, const ArrangementMatch& match) {
    if (match.offset == 0) add_once(result_.scale_rules, name_of(quantizer.rules.scale));
    if (match.candidate->layout != nullptr) add_once(result_.scale_layouts, match.candidate->layout->name);
  }

  void note_codes(TieRule ties, const ArrangementMatch& match) {
    add_once(result_.tie_rules, name_of(ties));
    add_once(result_.nibble_orders, name_of(match.nibbles != nullptr ? match.nibbles->order : NibbleOrder::low_first));
  }

  /// The scales and the codes each tell their own rule, whatever the other does.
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
    for (const Fit& fit : fits_) {
      if (fit.quantizer->slip == QuantSlip::none) note_codes(fit.quantizer->rules.ties, fit.codes);
    }
    if (!fits_.empty() || actual_.scale.size() == 0 || runs_.count > 1) return;
    for (const TieRule ties : kTieRules) {
      const Bytes codes = without_negative_zeros(encode_under(x_, actual_.scale.flat(), ties).flat());
      for (const ArrangementMatch& match : match_codes(codes)) note_codes(ties, match);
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
    std::size_t fewest = count_wrong(result_.errors) / 2 + 1;
    for (const Quantizer& quantizer : quantizers_) {
      if (quantizer.convention == nullptr || quantizer.cost == 0) continue;
      const ErrorMap remaining = compare(quantizer.apply(x_), actual_);
      const std::size_t wrong = count_wrong(remaining);
      if (wrong == 0 || wrong >= fewest) continue;
      fewest = wrong;
      result_.partial = partial_fit(quantizer.account, remaining, "element");
    }
    const std::size_t first = std::ranges::find(result_.errors.flat(), Cell::wrong) - result_.errors.flat().begin();
    result_.notes.push_back(block_table(x_, expected_, actual_, first / x_.cols(), first % x_.cols() / kBlockSize));
    if (expected_.scale.flat()[first / kBlockSize] == kE8m0Nan) {
      result_.notes.emplace_back("Producers disagree on blocks that hold NaN or Inf. The model gives them scale 255.");
    }
  }

  MatrixView<float> x_;
  const StoredMxfp4& output_;
  std::vector<Quantizer> quantizers_;
  Quantized expected_;
  Quantized actual_;  ///< Empty if the scales do not have the size of the expected layout.
  std::vector<Candidate> scale_candidates_;
  std::vector<Candidate> code_candidates_;
  Runs runs_;
  Bytes unsigned_data_;
  std::map<Bytes, Matches> scale_matches_;
  std::map<std::uint64_t, Matches> code_matches_;
  std::optional<std::uint64_t> expected_content_;
  std::vector<Fit> fits_;
  QuantDiagnosis result_;
};

}  // namespace

QuantDiagnosis diagnose_quant(MatrixView<float> x, const StoredMxfp4& output, const Convention& expected,
                              const RunQuantizer& rerun) {
  if (x.size() == 0 || output.scale.empty()) throw InputError("there is nothing to compare: a tensor is empty");
  if (output.rows != x.rows() || output.k != x.cols() || 2 * output.data.size() != x.size()) {
    throw InputError(fmt::format("the input is {}x{}, which needs {} bytes of codes, but there are {}", x.rows(),
                                 x.cols(), x.size() / 2, output.data.size()));
  }
  return QuantSearch(x, output, expected).run(rerun);
}

}  // namespace mxv::diagnose
