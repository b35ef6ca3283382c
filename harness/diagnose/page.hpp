#pragma once

#include <string>
#include <vector>

#include "diagnose/diagnosis.hpp"

// One self-contained HTML page. Every string here is shown as text, whatever it holds.

namespace mxv::diagnose {

enum class Tone { good, warning, bad };

/// One finding, or one diagnosis.
struct Section {
  Tone tone = Tone::bad;
  std::string heading;
  std::string text;     ///< Its line breaks and spacing are kept.
  std::string command;  ///< Optional: what repeats it.
  Diagnosis diagnosis;  ///< Optional. Its `errors`, which may stand alone, become the zoomable map.
  /// Optional, in the shape of the map: the values shown under the pointer.
  reference::Matrix<reference::Bf16> expected;
  reference::Matrix<reference::Bf16> actual;
};

struct Page {
  std::string title;
  Tone tone = Tone::bad;
  std::string verdict;  ///< A word or two.
  std::string summary;
  std::vector<Section> sections;
};

std::string render_html(const Page& page);

}  // namespace mxv::diagnose
