#include "diagnose/diagnosis.hpp"

#include <fmt/core.h>

#include "diagnose/wording.hpp"

namespace mxv::diagnose {
namespace {

constexpr std::size_t kMostAlternativesShown = 4;

/// Paragraphs with a label in the margin.
class Paragraphs {
 public:
  Paragraphs(const Palette& palette, std::string_view indent)
      : palette_(palette), indent_(indent), margin_(fmt::format("{}{:9}", indent, "")) {}

  void add(Style style, std::string_view label, std::string_view body) {
    if (body.empty()) return;
    text_ += indent_ + palette_.paint(style, fmt::format("{:9}", label));
    if (body.find('\n') == std::string_view::npos) {
      text_ += wrap(body, margin_);
    } else {
      for (const char character : body) text_.append(1, character).append(character == '\n' ? margin_ : "");
    }
    text_ += '\n';
  }

  const std::string& text() const { return text_; }

 private:
  Palette palette_;
  std::string indent_;
  std::string margin_;
  std::string text_;
};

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

std::string explain(const Diagnosis& diagnosis, const Palette& palette, std::string_view indent) {
  Paragraphs out(palette, indent);
  const std::vector<Cause>& causes = diagnosis.causes;
  if (diagnosis.cause()) {
    out.add(Style::bold, "Cause:", causes.front().sentence);
    out.add(Style::green, "Fix:", causes.front().fix);
    for (std::size_t index = 1; index < causes.size() && index <= kMostAlternativesShown; ++index) {
      out.add(Style::bold, "Or:", causes[index].sentence);
    }
  } else if (!diagnosis.as_expected) {
    out.add(Style::bold, "Cause:", "Unknown: no named fault, and no pair of them, reproduces all the data.");
  }
  out.add(Style::bold, "Matches:", joined(diagnosis.matches(), ", "));
  if (diagnosis.partial) out.add(Style::yellow, "Partly:", diagnosis.partial->cause.sentence);
  for (const std::string& note : diagnosis.notes) out.add(Style::cyan, "Note:", note);
  return out.text();
}

}  // namespace mxv::diagnose
