#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/damage.hpp"

namespace mxv::diagnose {

/// A fault, or a pair of faults, that reproduces the data.
struct Cause {
  /// Never empty. The first is the one to report, and the others mean the same here. A pair is joined by '+'.
  std::vector<std::string> names;
  std::string sentence;  ///< "The kernel ...: that reproduces all 16,384 outputs."
  std::string fix;
};

/// A fault that reproduces only part of the data, and so is not claimed.
struct PartialFit {
  Cause cause;
  double share = 0;  ///< Of all elements.
};

/// A matrix of bytes in memory order, each coloured by where it comes from, or else by its value.
struct LayoutPicture {
  std::string caption;
  std::size_t width = 0;  ///< Bytes in each row of the picture.
  std::vector<std::uint8_t> bytes;
  std::vector<std::int64_t> sources;  ///< Optional: for each byte, a flat row-major index, or -1 for padding.
  std::size_t source_width = 0;       ///< The columns of the matrix that `sources` point into.
};

struct Diagnosis {
  bool as_expected = false;
  std::string summary;  ///< What was compared, how much of it differs, and where.
  /// Each reproduces all the data, so the data cannot tell them apart. The likeliest comes first. Empty if unknown.
  std::vector<Cause> causes;
  std::string unnamed;                ///< What reproduces all the data, if it has no name.
  std::optional<PartialFit> partial;  ///< Only where there is no cause.
  std::vector<std::string> notes;     ///< Further observations. One that spans lines is a table, to be shown as it is.
  ErrorMap errors;
  std::vector<LayoutPicture> layouts;  ///< Expected and actual, where a layout is at fault. Large ones are cut short.
  /// Another finding already gives the cause, so `explain` does not call it unknown.
  bool cause_known_elsewhere = false;

  /// Every name of every cause, once.
  std::vector<std::string> matches() const;
  /// The name to report, if a cause was found for a mismatch.
  std::optional<std::string> cause() const;
};

struct Paragraph {
  std::string label;
  Style style;
  std::string text;

  bool is_table() const { return text.find('\n') != std::string::npos; }
};

/// The cause and its fix, the causes that fit as well, the partial fit and the notes; not the summary or the map.
std::vector<Paragraph> paragraphs(const Diagnosis& diagnosis);

/// The same, as lines that start with `indent` and end in a newline.
std::string explain(const Diagnosis& diagnosis, const Palette& palette = {}, std::string_view indent = {});

}  // namespace mxv::diagnose
