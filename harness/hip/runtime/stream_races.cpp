#include "hip/runtime/stream_races.hpp"

#include <fmt/core.h>

namespace mxv::hip {
namespace {

using usage::Use;

// Per allocation. Only a stream that runs this far ahead of every wait loses its oldest uses.
constexpr std::size_t kMostKept = 4096;

const char* verb_for(const Use& use) { return is_write(use.manner) ? "writes" : "reads"; }

bool conflict(const Use& first, const Use& second) {
  return (is_write(first.manner) || is_write(second.manner)) &&
         !(is_indivisible(first.manner) && is_indivisible(second.manner));
}

void add_places(const StreamRaces::Past& past, std::string_view role, Finding& finding) {
  if (const emulator::Place& place = past.use.place) {
    finding.message += fmt::format("\n  {} {}", role, place.describe());
    if (finding.kernel.empty()) finding.kernel = place.kernel->name;
    place.add_lines(role, finding.locations);
  }
  past.actor->add_lines(past.use.place ? "launched at" : role, finding.locations);
}

}  // namespace

void Actor::add_lines(std::string_view role, std::vector<SourceLocation>& to) const {
  if (!line.file.empty()) return to.push_back({line.file, line.line, std::string(role)});
  const std::vector<SourceLocation> lines = call.lines(role);
  to.insert(to.end(), lines.begin(), lines.end());
}

Finding StreamRaces::describe(const Past& now, const Past& earlier, uint64_t offset) {
  if (earlier.stream == kHostStream) return describe(earlier, now, offset);
  const bool by_host = now.stream == kHostStream;
  const bool certain = (now.use.exact && earlier.use.exact) || by_host || earlier.inherited;
  Finding finding{by_host ? FindingKind::host_access : FindingKind::stream_race,
                  certain ? Severity::error : Severity::warning};
  finding.message =
      fmt::format("{} {} {}", now.actor->what, verb_for(now.use), emulator::describe_offset(now.use.name, offset));
  if (by_host) {
    finding.message += fmt::format(" without having waited for {}, which {} it; synchronise with its stream first",
                                   earlier.actor->what, verb_for(earlier.use));
  } else if (earlier.inherited) {
    finding.message += fmt::format(
        ", which can be the memory of {}. That was freed while {} on another stream still {} it; call record_stream on "
        "it, or join the streams before it is freed",
        earlier.use.name, earlier.actor->what, verb_for(earlier.use));
  } else {
    finding.message += fmt::format(
        ", and {} on another stream {} {}, with nothing to order them; one stream must wait for an event of the other",
        earlier.actor->what, verb_for(earlier.use), certain ? "it" : "some of that buffer");
  }
  const auto [first, second] = std::minmax(now.actor->what, earlier.actor->what);
  finding.site = fmt::format("{} {} {} {}", name_of(finding.kind), name_of(finding.severity), first, second);
  add_places(now, "at", finding);
  add_places(earlier, "against", finding);
  return finding;
}

std::vector<Finding> StreamRaces::add(const Stamp& stamp, const Actor& actor, std::vector<Use> uses) {
  std::vector<Finding> findings;
  const auto shared = std::make_shared<const Actor>(actor);
  for (Use& use : uses) {
    std::deque<Past>& pasts = pasts_[use.allocation];
    Past now{stamp.stream, stamp.clock[stamp.stream], shared, std::move(use)};
    for (const Past& earlier : pasts) {
      if (!findings.empty() || earlier.number <= stamp.clock[earlier.stream] || !conflict(earlier.use, now.use))
        continue;
      if (const auto offset = first_common(earlier.use.ranges, now.use.ranges))
        findings.push_back(describe(now, earlier, *offset));
    }
    std::erase_if(pasts, [&](const Past& earlier) {
      return earlier.stream == now.stream && earlier.use.manner == now.use.manner &&
             earlier.use.ranges == now.use.ranges;
    });
    if (pasts.size() == kMostKept) pasts.pop_front();
    pasts.push_back(std::move(now));
  }
  return findings;
}

std::vector<StreamRaces::Past> StreamRaces::unordered(uint64_t allocation, const Clock& clock) const {
  std::vector<Past> found;
  if (const auto pasts = pasts_.find(allocation); pasts != pasts_.end()) {
    std::ranges::copy_if(pasts->second, std::back_inserter(found),
                         [&](const Past& past) { return past.number > clock[past.stream]; });
  }
  return found;
}

void StreamRaces::forget_before(const Clock& clock) {
  const auto drop_known = [&](auto& entry) {
    std::erase_if(entry.second, [&](const Past& past) { return past.number <= clock[past.stream]; });
  };
  const auto is_empty = [](const auto& entry) { return entry.second.empty(); };
  std::ranges::for_each(pasts_, drop_known);
  std::ranges::for_each(pool_, drop_known);
  std::erase_if(pasts_, is_empty);
  std::erase_if(pool_, is_empty);
}

void StreamRaces::give_to_pool(const emulator::Allocation& allocation, std::size_t stream) {
  std::deque<Past> pasts = std::move(pasts_[allocation.id]);
  std::erase_if(pasts, [&](const Past& past) { return past.stream == stream; });
  if (!pasts.empty()) pool_.emplace(std::pair(stream, allocation.size), std::move(pasts));
}

void StreamRaces::take_from_pool(const emulator::Allocation& allocation, std::size_t stream) {
  const auto block = pool_.lower_bound({stream, allocation.size});
  if (block == pool_.end() || block->first.first != stream) return;
  std::deque<Past>& pasts = pasts_[allocation.id] = std::move(pool_.extract(block).mapped());
  for (Past& past : pasts) past.inherited = true;
}

}  // namespace mxv::hip
