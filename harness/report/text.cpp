#include "report/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <sstream>

#include "check/shape_space.hpp"
#include "diagnose/wording.hpp"
#include "findings/print.hpp"
#include "report/coverage.hpp"
#include "report/phrases.hpp"

namespace mxv::report {
namespace {

using diagnose::counted;
using Row = std::vector<std::string>;

constexpr std::size_t kMostShownOfAKind = 6;

std::string indented(const std::string& text, const std::string& indent) {
  std::istringstream lines(printable(text));
  std::string result;
  for (std::string line; std::getline(lines, line);) result += indent + line + '\n';
  return result;
}

/// The columns from `first_number` on are set to the right, and the last is left as it is.
std::string table(const std::vector<Row>& rows, std::size_t first_number) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      text +=
          i < first_number ? fmt::format("{:<{}}  ", row[i], widths[i]) : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    text += row.back() + '\n';
  }
  return indented(text, "  ") + '\n';
}

std::string render_fault(const Failure& failure, const Palette& palette) {
  const std::string indent(4, ' ');
  std::string text =
      "  " + palette.paint(failure.finding.is_error() ? Style::red : Style::yellow, printable(heading_of(failure))) +
      '\n';
  const bool has_cause = failure.cause().has_value();
  if (has_cause) text += diagnose::explain(*failure.diagnosis, palette, indent);
  text += indented(failure.finding.message, indent);
  // Editors look for these lines at the margin.
  text += printable(source_excerpts(failure.finding));
  if (failure.diagnosis && !has_cause) text += diagnose::explain(*failure.diagnosis, palette, indent);
  if (failure.evidence) {
    std::istringstream map(diagnose::draw_damage(failure.evidence->errors, palette));
    for (std::string line; std::getline(map, line);) text += "  " + line + '\n';
    if (!failure.kernels.empty()) text += indented("Kernels: " + diagnose::joined(failure.kernels, ", "), indent);
  }
  text += indented(where_seen(failure), indent);
  if (!failure.replay.empty()) text += indented("Replay: " + replay_command(failure), indent);
  return text + '\n';
}

std::string render_faults(const TargetReport& report, const Palette& palette) {
  std::string text;
  std::map<std::string, std::size_t> counts;
  for (const Failure& failure : report.failures) {
    const std::string group =
        fmt::format("{} {}", std::string(name_of(failure.finding.kind)), name_of(failure.finding.severity));
    if (++counts[group] <= kMostShownOfAKind) text += render_fault(failure, palette);
  }
  for (const auto& [group, count] : counts) {
    if (count <= kMostShownOfAKind) continue;
    text +=
        indented(fmt::format("... and {}, which --json lists.", counted(count - kMostShownOfAKind, "more " + group)),
                 "  ") +
        '\n';
  }
  return text;
}

std::string render_shapes(const TargetReport& report) {
  std::vector<Row> rows{{"entry", "shape", "result", "what ran"}};
  for (const ShapeResult& result : report.shapes) {
    Row parts = Activity{.launches = result.launches}.kernels();
    for (const std::string& call : result.modelled) parts.push_back(call + " (modelled)");
    rows.push_back(
        {result.entry->symbol, to_string(result.shape), std::string(name_of(result.status)),
         fmt::format("{}{}{}", report.what_ran(result), parts.empty() ? "" : ": ", diagnose::joined(parts, ", "))});
  }
  return table(rows, rows[0].size());
}

/// What holds of all of `shapes`: "M from 4 to 256 in multiples of 4, N ...".
std::string span_of(const Entry& entry, const std::vector<Sizes>& shapes) {
  Row spans;
  for (const Axis& axis : entry.operation().axes) {
    const auto size_of = [&](const Sizes& shape) { return shape[axis.name]; };
    const std::size_t least = size_of(std::ranges::min(shapes, {}, size_of));
    const std::size_t most = size_of(std::ranges::max(shapes, {}, size_of));
    std::size_t divisor = 0;
    for (const Sizes& shape : shapes) divisor = std::gcd(divisor, size_of(shape));
    const std::string name = axis.name.size() == 1 ? diagnose::capitalized(axis.name) : axis.name;
    spans.push_back(least == most
                        ? fmt::format("{} = {}", name, most)
                        : fmt::format("{} from {} to {}{}", name, least, most,
                                      divisor > axis.step ? fmt::format(" in multiples of {}", divisor) : ""));
  }
  return diagnose::joined(spans, ", ");
}

std::string render_span(const TargetReport& report, const Entry& entry, Outcome::Status status) {
  std::vector<Sizes> shapes;
  for (const ShapeResult& result : report.shapes) {
    if (result.entry == entry && result.status == status) shapes.push_back(result.shape);
  }
  if (shapes.empty()) return {};
  return fmt::format("  {} {} on {}: {}\n", entry->symbol, status == Outcome::Status::passed ? "passed" : "failed",
                     counted(shapes.size(), "shape"), span_of(entry, shapes));
}

std::string render_stats(const TargetReport& report) {
  std::vector<Row> rows{{"shape", "workgroups", "wave instructions", "MFMAs", "bytes loaded", "bytes stored", "VGPRs",
                         "AGPRs", "SGPRs", "LDS bytes", "scratch bytes", "spills", "kernel"}};
  for (const ShapeResult& result : report.shapes) {
    for (const LaunchRecord& launch : result.launches) {
      Row& row = rows.emplace_back(Row{to_string(result.shape)});
      for (const std::uint64_t count : std::initializer_list<std::uint64_t>{
               launch.workgroups, launch.instructions, launch.mfmas, launch.bytes_loaded, launch.bytes_stored,
               launch.vgprs, launch.agprs, launch.sgprs, launch.lds_bytes, launch.scratch_bytes, launch.spills}) {
        row.push_back(with_commas(count));
      }
      row.push_back(launch.kernel + (launch.workgroups_run < launch.workgroups ? " (some workgroups only)" : ""));
    }
  }
  if (report.device != DeviceKind::emulator) return "  Only the emulator counts instructions.\n\n";
  return rows.size() == 1 ? "" : table(rows, 1) + "  These are counts from the emulator, not times.\n\n";
}

std::string render_coverage(const KernelListing& listing) {
  constexpr std::size_t kMostListed = 4;
  Coverage coverage = coverage_of(listing);
  std::string text = fmt::format("{}: {} of {} reached", coverage.kernel, with_commas(coverage.reached),
                                 counted(coverage.instructions, "instruction"));
  std::ranges::stable_sort(coverage.unreached, std::greater<>(), &UnreachedRun::count);
  Row places;
  for (const auto& [first, count] : coverage.unreached) {
    if (places.size() == kMostListed) break;
    const std::string source = std::filesystem::path(first.source).filename();
    places.push_back(fmt::format("{} from +{:#x}{}", count, first.offset, source.empty() ? "" : " (" + source + ")"));
  }
  if (coverage.unreached.size() > kMostListed)
    places.push_back(counted(coverage.unreached.size() - kMostListed, "shorter run"));
  if (!places.empty()) text += "; never reached: " + diagnose::listed(places);
  return indented(text, "  ");
}

std::string painted(Verdict verdict, const Palette& palette) {
  if (verdict == Verdict::unchecked) return palette.paint(Style::yellow, "NOT CHECKED");
  return verdict == Verdict::pass ? palette.paint(Style::green, "PASS") : palette.paint(Style::red, "FAIL");
}

}  // namespace

std::string render_text(const TargetReport& report, const TextOptions& options) {
  const std::string name = printable(report.name);
  std::string text = options.palette.paint(Style::bold, name) + '\n' + render_faults(report, options.palette);
  if (report.shapes_were_generated &&
      std::ranges::none_of(report.entries, [](const Entry& entry) { return entry->terms.plan != nullptr; })) {
    for (const Entry& entry : report.entries) {
      text += render_span(report, entry, Outcome::Status::passed) + render_span(report, entry, Outcome::Status::failed);
    }
  } else if (!report.shapes.empty()) {
    text += render_shapes(report);
  }
  if (options.stats) text += render_stats(report);
  if (report.verdict == Verdict::pass) {
    for (const KernelListing& listing : report.listing) text += render_coverage(listing);
  }
  for (const std::string& remark : remarks_of(report)) text += indented(remark, "  ");

  const auto errors =
      std::ranges::count_if(report.failures, [](const Failure& failure) { return failure.finding.is_error(); });
  std::string counts = errors > 0 ? counted(errors, "error") + "; " : "";
  if (const std::size_t warnings = report.failures.size() - errors) counts += counted(warnings, "warning") + "; ";
  return text + fmt::format("{} {}: {}{} ({:.1f} s)\n", painted(report.verdict, options.palette), name, counts,
                            printable(extent_of(report)), report.seconds);
}

std::string render_summary(const std::vector<TargetReport>& reports, const Palette& palette) {
  const auto count = [&](Verdict verdict) { return std::ranges::count(reports, verdict, &TargetReport::verdict); };
  return fmt::format("{}: of {}, {} passed, {} failed and {} could not be checked\n",
                     painted(verdict_of(reports), palette), counted(reports.size(), "target"), count(Verdict::pass),
                     count(Verdict::fail), count(Verdict::unchecked));
}

}  // namespace mxv::report
