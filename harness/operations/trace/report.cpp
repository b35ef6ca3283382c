#include "operations/trace/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace mxv::operations::trace {
namespace {

using Step = Slice::Step;

constexpr std::size_t kMostLocations = 8;
constexpr unsigned kNearLines = 2;

/// An instruction on a route. One without a verb only passes the value on.
struct Stop {
  const Slice::Site* site;
  std::string verb;
};

std::string verb_of(const Slice::Site& site, const Slice::Node& node) {
  switch (site.step) {
    case Step::load:
      return "loaded";
    case Step::lds_store:
      return "stored to LDS";
    case Step::lds_load:
      return "loaded from LDS";
    case Step::store:
      return "stored";
    case Step::lane_move:
      return "moved between lanes";
    case Step::narrow_sum:
      return "rounded";
    default:
      return node.kind == Slice::Kind::add ? "added" : node.kind == Slice::Kind::extreme ? "compared" : "";
  }
}

std::vector<Stop> stops_of(const Slice& slice, const Route& route) {
  const auto root = static_cast<NodeId>(slice.nodes.size() - 1);
  std::vector<NodeId> path = route.to == kNoNode ? std::vector<NodeId>() : path_between(slice, route.from, route.to);
  const bool ends_in_product = !path.empty();
  if (path.empty()) path = path_between(slice, route.from, root);
  std::vector<Stop> stops;
  for (const NodeId id : path) {
    const Slice::Node& node = slice.nodes[id];
    if (node.kind < Slice::Kind::other) continue;
    const Slice::Site& site = slice.sites[node.site];
    const std::string verb = ends_in_product && id == path.back() ? "multiplied" : verb_of(site, node);
    const auto same = [&](const Stop& stop) {
      return (site.lines.empty() ? stop.verb == verb && stop.site->kernel == site.kernel && site.step != Step::load
                                 : stop.site->lines == site.lines && (stop.verb == verb || verb.empty()));
    };
    if (std::ranges::none_of(stops, same)) stops.push_back({&site, verb});
  }
  return stops;
}

/// The stores to LDS from which nothing reaches the output. One of them should have filled what was never written.
std::vector<Stop> idle_lds_stores(const Slice& slice) {
  std::vector<bool> is_used(slice.sites.size());
  for (const Slice::Node& node : slice.nodes) {
    if (node.kind >= Slice::Kind::other) is_used[node.site] = true;
  }
  std::vector<Stop> stops;
  for (std::size_t index = 0; index < slice.sites.size(); ++index) {
    const Slice::Site& site = slice.sites[index];
    bool is_new = site.step == Step::lds_store && !is_used[index] && stops.size() < kMostLocations / 2;
    for (std::size_t other = 0; is_new && other < slice.sites.size(); ++other) {
      const Slice::Site& twin = slice.sites[other];
      is_new = !(twin.step == Step::lds_store && twin.lines == site.lines && (is_used[other] || other < index));
    }
    if (is_new) stops.push_back({&site, "stored to LDS"});
  }
  return stops;
}

std::string describe(const std::vector<Stop>& stops) {
  std::vector<std::string> parts;
  std::string file;
  for (const auto& [site, verb] : stops) {
    if (verb.empty()) continue;
    const auto place = [&](const SourceLocation& line) {
      return std::exchange(file, line.file) == line.file ? fmt::format(":{}", line.line) : line.brief();
    };
    std::string where =
        site->lines.empty() ? fmt::format("{}+{:#x}", site->kernel, site->offset) : place(site->lines[0]);
    if (site->lines.size() > 1) where += fmt::format(" (from {})", place(site->lines.back()));
    parts.push_back(fmt::format("{} at {}", verb, where));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// Where there are too many, accesses go before arithmetic, and an instruction's own line before its callers'.
std::vector<SourceLocation> locations_of(const std::vector<Stop>& stops) {
  struct Candidate {
    SourceLocation location;
    std::size_t rank;
    std::size_t order;
  };
  std::vector<Candidate> candidates;
  for (const auto& [site, verb] : stops) {
    const bool is_access = site->step >= Step::lane_move;
    for (std::size_t depth = 0; depth < site->lines.size(); ++depth) {
      SourceLocation location = site->lines[depth];
      location.what = depth > 0 ? "called from" : verb.empty() ? "passed on at" : verb + " at";
      const std::size_t base = is_access ? 0 : verb == "multiplied" ? 1 : verb.empty() ? 4 : 3;
      const std::size_t rank = base + (depth == 0 ? 0 : depth + 1 == site->lines.size() || is_access ? 2 : 4);
      candidates.push_back({location, rank, candidates.size()});
    }
    // LLVM gives loads that it joins the line of the statement after them.
    if (site->address_line != 0 && site->lines[0].line - site->address_line <= kNearLines)
      candidates.push_back({{site->lines[0].file, site->address_line, "addressed at"}, 2, candidates.size()});
  }
  std::ranges::sort(candidates, {}, [](const Candidate& each) { return std::pair(each.rank, each.order); });
  std::vector<Candidate> kept;
  for (const Candidate& candidate : candidates) {
    const auto same_line = [&](const Candidate& other) {
      return other.location.file == candidate.location.file && other.location.line == candidate.location.line;
    };
    if (kept.size() < kMostLocations && std::ranges::none_of(kept, same_line)) kept.push_back(candidate);
  }
  std::ranges::sort(kept, {}, &Candidate::order);
  std::vector<SourceLocation> locations;
  std::ranges::transform(kept, std::back_inserter(locations), &Candidate::location);
  return locations;
}

}  // namespace

Trace report(const Subject& subject, const std::string& output_name, const std::function<Flaw(const Formula&)>& find) {
  Trace trace{subject.output.row, subject.output.col};
  Flaw flaw;
  try {
    flaw = find(Formula(subject));
  } catch (const Undecided& reason) {
    trace.text = fmt::format("The trace of {} points at no line: {}.", output_name, reason.what());
    trace.blames_arithmetic = dynamic_cast<const WrongArithmetic*>(&reason) != nullptr;
    return trace;
  }
  trace.operand = flaw.operand;
  trace.expected = flaw.expected;
  trace.actual = flaw.actual;
  trace.is_ambiguous = flaw.is_ambiguous;
  trace.text = fmt::format("{} {}", output_name, flaw.sentence);
  std::vector<Stop> all;
  std::size_t longest = 0;
  for (const Route& route : flaw.routes) {
    const std::vector<Stop> stops = stops_of(subject.slice, route);
    // Of routes that have no names, one for each place where they start is enough.
    const auto starts_alike = [&](const Stop& stop) { return stop.site->lines == stops[0].site->lines; };
    if (stops.empty() || (route.what.empty() && std::ranges::any_of(all, starts_alike) && stops.size() <= longest))
      continue;
    longest = std::max(longest, stops.size());
    if (const std::string line = describe(stops); !line.empty())
      trace.text += fmt::format("\n  {}{}{}", route.what, route.what.empty() ? "" : ": ", line);
    all.insert(all.end(), stops.begin(), stops.end());
  }
  if (!flaw.routes.empty() && flaw.routes[0].from < subject.slice.nodes.size() &&
      subject.slice.nodes[flaw.routes[0].from].kind == Slice::Kind::unwritten) {
    const std::vector<Stop> idle = idle_lds_stores(subject.slice);
    if (!idle.empty()) trace.text += "\n  what should have filled it: " + describe(idle);
    all.insert(all.end(), idle.begin(), idle.end());
  }
  if (!all.empty()) trace.kernel = all.front().site->kernel;
  trace.lacks_a_line = std::ranges::any_of(
      all, [](const Stop& stop) { return stop.site->step == Step::load && !stop.site->has_own_line; });
  trace.locations = locations_of(all);
  return trace;
}

}  // namespace mxv::operations::trace
