#include "diagnose/page.hpp"

#include <fmt/core.h>

#include "diagnose/wording.hpp"
#include "findings/print.hpp"
#include "report/formats.hpp"
#include "report/phrases.hpp"
#include "report/text.hpp"

namespace mxv::report {
namespace {

using diagnose::Section;
using diagnose::Tone;

Tone tone_of(Verdict verdict) {
  return verdict == Verdict::pass ? Tone::good : verdict == Verdict::fail ? Tone::bad : Tone::warning;
}

const char* word_for(Verdict verdict) {
  return verdict == Verdict::pass ? "Pass" : verdict == Verdict::fail ? "Fail" : "Not checked";
}

Section section_of(const Failure& failure) {
  Section section{failure.finding.is_error() ? Tone::bad : Tone::warning, heading_of(failure),
                  failure.finding.message + '\n' + source_excerpts(failure.finding) + where_seen(failure),
                  replay_command(failure), failure.diagnosis.value_or(diagnose::Diagnosis())};
  if (!failure.evidence) return section;
  section.diagnosis.errors = failure.evidence->errors;
  if (const auto& values = failure.evidence->expected->answer.values) {
    auto [expected, actual] = values(failure.evidence->outputs);
    section.expected = std::move(expected);
    section.actual = std::move(actual);
  }
  return section;
}

}  // namespace

std::string render_page(const std::vector<TargetReport>& reports) {
  const Verdict verdict = verdict_of(reports);
  diagnose::Page page{"mxverify check", tone_of(verdict), word_for(verdict), render_summary(reports)};
  for (const TargetReport& report : reports) {
    page.sections.push_back({tone_of(report.verdict), fmt::format("{}: {}", report.name, word_for(report.verdict)),
                             extent_of(report) + '\n' + diagnose::joined(remarks_of(report), "\n")});
    for (const Failure& failure : report.failures) page.sections.push_back(section_of(failure));
  }
  return diagnose::render_html(page);
}

}  // namespace mxv::report
