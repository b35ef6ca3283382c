#include "tools/usage/usage.hpp"

namespace mxv::usage {

using namespace emulator;

void UsageTool::pass_started(Pass /*pass*/) { slots_.clear(); }

Observer& UsageTool::observer_for(unsigned /*slot*/) { return slots_.emplace_back(exact_reads_); }

void UsageTool::Slot::access(const Wave& wave, const Op& op, const Access& access) {
  // The launch's own arguments lie in the host's memory, and are gone with it.
  if (access.space != Space::global || access.stray || access.allocation->reservation.empty()) return;
  const bool indivisible = access.action == Action::atomic || (op.has(coherent | seeds_swap) && access.size <= 8);
  const auto manner = static_cast<Manner>((access.action != Action::load ? 1 : 0) + (indivisible ? 2 : 0));
  Used& entry = used[{access.allocation->id, manner}];
  if (entry.allocation == nullptr) {
    entry.allocation = access.allocation;
    entry.first = {wave, op, std::countr_zero(access.lanes)};
    entry.workgroup = wave.workgroup->index();
  }
  // A pass apart lists what it writes.
  if (manner == Manner::writes && wave.workgroup->dispatch().pass == Pass::apart) return;
  for_each_word(access.offsets, access.lanes, access.size,
                [&](uint64_t word, uint64_t mask) { entry.bytes.add_in_word(word, mask); });
}

void UsageTool::pass_stood(std::span<const Writes::Page* const> written) {
  std::map<uint64_t, Ranges> listed;
  for (const Writes::Page* page : written) {
    Ranges& ranges = listed[page->allocation->id];
    for (uint64_t word = 0; word < Writes::kPageWords; ++word)
      append(ranges, page->number * Writes::kPageWords + word, page->written[word]);
  }
  std::map<Key, Used> all;
  for (const Slot& slot : slots_) {
    for (const auto& [key, part] : slot.used) {
      Used& whole = all[key];
      whole.bytes.add(part.bytes);
      if (part.workgroup < whole.workgroup)
        std::tie(whole.allocation, whole.first, whole.workgroup) =
            std::tie(part.allocation, part.first, part.workgroup);
    }
  }
  for (const auto& [key, used] : all) {
    const auto [id, manner] = key;
    Ranges ranges = used.bytes.ranges();
    if (manner == Manner::writes && listed.contains(id)) {
      const auto others = all.find({id, Manner::writes_indivisibly});
      ranges = others != all.end() ? without(listed[id], others->second.bytes.ranges()) : std::move(listed[id]);
    }
    uses_.push_back({id, used.allocation->name, manner, std::move(ranges), true, used.first});
  }
  for (const auto& each : memory_.live()) {
    if (!exact_reads_ && (each->use & Allocation::kLoaded) != 0 && !each->reservation.empty())
      uses_.push_back({each->id, each->name, Manner::reads, {{0, each->size}}, false});
  }
}

}  // namespace mxv::usage
