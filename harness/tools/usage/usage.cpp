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
  for (const Extent& extent : access.extents) entry.bytes.add(extent.offset, extent.size);
  if (access.extents.empty())
    for_each_bit(access.lanes, [&](unsigned lane) { entry.bytes.add(access.offsets[lane], access.size); });
}

void UsageTool::pass_ended(bool stands) {
  if (!stands) return;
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
  for (const auto& [key, used] : all)
    uses_.push_back({key.first, used.allocation->name, key.second, used.bytes.ranges(), true, used.first});
  for (const auto& each : memory_.live()) {
    if (!exact_reads_ && (each->use & Allocation::kLoaded) != 0 && !each->reservation.empty())
      uses_.push_back({each->id, each->name, Manner::reads, {{0, each->size}}, false});
  }
}

}  // namespace mxv::usage
