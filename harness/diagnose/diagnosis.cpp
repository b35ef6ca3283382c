#include "diagnose/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

constexpr std::size_t kMostAlternativesShown = 3;
constexpr std::size_t kLabelWidth = 9;

}  // namespace

std::vector<std::string> Diagnosis::matches() const {
  std::vector<std::string> names;
  for (const Cause& each : causes) {
    for (const std::string& name : each.names) add_once(names, name);
  }
  return names;
}

std::optional<std::string> Diagnosis::cause() const {
  if (as_expected || causes.empty()) return std::nullopt;
  return causes.front().names.front();
}

std::vector<Paragraph> paragraphs(const Diagnosis& diagnosis) {
  std::vector<Paragraph> result;
  const auto add = [&](const char* label, Style style, const std::string& text) {
    const auto same = [&](const Paragraph& other) { return other.text == text; };
    if (!text.empty() && std::ranges::none_of(result, same)) result.push_back({label, style, text});
  };
  const std::vector<Cause>& causes = diagnosis.causes;
  if (diagnosis.cause()) {
    add("Cause", Style::bold, causes.front().sentence);
    add("Fix", Style::green, causes.front().fix);
    for (std::size_t index = 1; index < causes.size() && index <= kMostAlternativesShown; ++index) {
      add("Or", Style::bold, causes[index].sentence);
    }
  } else if (!diagnosis.unnamed.empty()) {
    add("Cause", Style::bold, diagnosis.unnamed);
  } else if (!diagnosis.as_expected && !diagnosis.summary.empty() && !diagnosis.cause_known_elsewhere) {
    add("Cause", Style::bold, "Unknown: no named fault, and no pair of them, accounts for all the data.");
  }
  add("Matches", Style::bold, joined(diagnosis.matches(), ", "));
  if (diagnosis.partial) add("Partly", Style::yellow, diagnosis.partial->cause.sentence);
  for (const std::string& note : diagnosis.notes) add("Note", Style::cyan, note);
  return result;
}

std::string explain(const Diagnosis& diagnosis, const Palette& palette, std::string_view indent) {
  const std::string margin = std::string(indent) + std::string(kLabelWidth, ' ');
  std::string text;
  for (const Paragraph& paragraph : paragraphs(diagnosis)) {
    text.append(indent) += palette.paint(paragraph.style, fmt::format("{:{}}", paragraph.label + ':', kLabelWidth));
    if (paragraph.is_table()) {
      for (const char character : paragraph.text) text.append(1, character).append(character == '\n' ? margin : "");
    } else {
      text += wrap(paragraph.text, margin);
    }
    text += '\n';
  }
  return text;
}

}  // namespace mxv::diagnose
