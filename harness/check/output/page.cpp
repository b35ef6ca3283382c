#include "diagnose/page.hpp"

#include <fmt/core.h>

#include "check/output/formats.hpp"
#include "check/output/phrases.hpp"
#include "check/output/text.hpp"
#include "diagnose/wording.hpp"

namespace mxv::check {
namespace {

using diagnose::Section;
using diagnose::Tone;

Tone tone_of(Verdict verdict) {
  return verdict == Verdict::pass ? Tone::good : verdict == Verdict::fail ? Tone::bad : Tone::warning;
}

const char* word_for(Verdict verdict) {
  return verdict == Verdict::pass ? "Pass" : verdict == Verdict::fail ? "Fail" : "Not checked";
}

Section section_of(const Fault& fault) {
  Section section{fault.finding.is_error() ? Tone::bad : Tone::warning, heading_of(fault),
                  fault.finding.message + '\n' + where_seen(fault), replay_command(fault),
                  fault.diagnosis.value_or(diagnose::Diagnosis())};
  if (!fault.evidence) return section;
  section.diagnosis.errors = fault.evidence->errors;
  if (fault.reproduction->test.entry != Entry::quant) {
    section.expected = fault.evidence->expected->product.nearest;
    section.actual = reference::Matrix<reference::Bf16>(as_bf16(fault.evidence->outputs[0]));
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
    for (const Fault& fault : report.faults) page.sections.push_back(section_of(fault));
  }
  return diagnose::render_html(page);
}

}  // namespace mxv::check
