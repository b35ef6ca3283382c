#include "tools/sanitizer/global_race.hpp"

#include <fmt/core.h>

namespace mxv::sanitizer {

using Record = GlobalHistory::Record;

void GlobalRace::workgroup_started(const Workgroup& workgroup) {
  if (context_.pass == Pass::in_order) waves_.assign(workgroup.waves().size(), {});
}

/// What the wave has done so far is now in its past.
void GlobalRace::tick(unsigned wave) {
  WaveOrder& order = waves_[wave];
  if (!order.busy) return;
  order.progress.seen[wave] = order.time++;
  order.busy = false;
  order.announced = 0;
  order.visits.clear();
}

void GlobalRace::release(const Wave& wave) {
  tick(wave.index);
  WaveOrder& order = waves_[wave.index];
  if (order.progress.released != order.progress.seen) order.announced = 0;
  order.progress.released = order.progress.seen;
}

void GlobalRace::barrier_released(const Workgroup& /*workgroup*/) {
  if (context_.pass != Pass::in_order) return;
  Progress progress;
  GlobalHistory::News heard = 0;
  for (unsigned wave = 0; wave < waves_.size(); ++wave) {
    tick(wave);
    progress.join(waves_[wave].progress);
    heard = context_.history.combine(heard, waves_[wave].heard);
  }
  for (WaveOrder& order : waves_) {
    order.progress = progress;
    order.heard = heard;
    order.announced = 0;
  }
}

bool GlobalRace::comes_before(Visit earlier, Visit now) {
  if (earlier == 0) return true;
  const Record& first = context_.history.record(earlier);
  const Record& second = context_.history.record(now);
  WaveOrder& order = waves_[second.place.wave];
  const unsigned wave = first.place.wave;
  const bool same_workgroup = first.workgroup == second.workgroup;
  if (same_workgroup && (wave == second.place.wave || first.time <= order.progress.seen[wave])) return true;
  context_.history.learn(order.heard, order.knowledge);
  const auto known = order.knowledge.workgroups.find(first.workgroup);
  if (known == order.knowledge.workgroups.end()) return false;
  const bool needs_fence = first.action == Action::store && !first.coherent && !same_workgroup;
  return first.time <= (needs_fence ? known->second.released : known->second.seen)[wave];
}

void GlobalRace::check_and_record(const Wave& wave, const Op& op, const Access& access) {
  GlobalHistory& history = context_.history;
  WaveOrder& order = waves_[wave.index];
  const bool indivisible = access.action == Action::atomic || (op.has(coherent | seeds_swap) && access.size <= 8);
  Visit& first_lane = order.visits[op.index];
  if (first_lane == 0) {
    first_lane =
        history.add({{wave, op}, wave.workgroup->index(), order.time, access.action, op.has(coherent), indivisible});
    order.busy = true;
  }
  for_each_bit(access.lanes, [&](unsigned lane) {
    const uint64_t address = access.allocation->address() + access.offsets[lane];
    for (unsigned byte = 0; byte < access.size;) {
      const GlobalHistory::Grain grain = history.grain(address + byte, access.size - byte);
      visit_grain(op, access, first_lane + lane, byte, grain);
      byte += grain.size();
    }
  });
  if (indivisible) exchange_news(wave, op, access);
}

void GlobalRace::visit_grain(const Op& op, const Access& access, Visit visit, unsigned first_byte,
                             GlobalHistory::Grain grain) {
  Cell cell = grain.get();
  const GlobalHistory& history = context_.history;
  const Record& now = history.record(visit);
  const unsigned lane = visit % kWaveSize;
  const auto same_wave = [&](Visit first, Visit second) {
    return first != 0 && second != 0 && history.record(first).workgroup == history.record(second).workgroup &&
           history.record(first).place.wave == history.record(second).place.wave;
  };
  const auto conflicts = [&](Visit earlier) {
    return earlier != 0 && !(now.indivisible && history.record(earlier).indivisible) && !comes_before(earlier, visit);
  };
  const auto report_bytes = [&](Visit earlier, bool excusable) {
    for (unsigned byte = first_byte; byte < first_byte + grain.size(); ++byte) {
      const uint64_t offset = access.offsets[lane] + byte;
      const bool unchanged =
          access.action == Action::store && staged_byte(op, access, lane, byte) == access.memory[offset];
      report(access, offset, visit, earlier, unchanged && excusable);
    }
  };
  for (const Visit write : {cell.write, cell.updates[0], cell.updates[1]}) {
    if (conflicts(write)) report_bytes(write, history.record(write).action == Action::store);
  }
  for (const Visit read : cell.reads) {
    if (access.action != Action::load && conflicts(read)) report_bytes(read, same_wave(read, cell.write));
  }
  if (access.action == Action::store && !now.indivisible) return grain.set({.write = visit});
  std::array<Visit, 2>& kept = access.action == Action::load ? cell.reads : cell.updates;
  if (kept[0] != 0 && !same_wave(kept[0], visit)) kept[1] = kept[0];
  kept[0] = visit;
  grain.set(cell);
}

void GlobalRace::exchange_news(const Wave& wave, const Op& op, const Access& access) {
  GlobalHistory& history = context_.history;
  WaveOrder& order = waves_[wave.index];
  const bool tells = access.action != Action::load;
  if (tells) tick(wave.index);
  if (tells && order.announced == 0)
    order.announced = history.announce(wave.workgroup->index(), order.progress, order.heard);
  for_each_bit(access.lanes, [&](unsigned lane) {
    const GlobalHistory::Grain grain = history.grain(access.allocation->address() + access.offsets[lane], access.size);
    Cell cell = grain.get();
    if (op.dst) order.heard = history.combine(order.heard, cell.news);
    if (tells) cell.news = history.combine(cell.news, order.announced);
    grain.set(cell);
  });
}

void GlobalRace::report(const Access& access, uint64_t offset, Visit now, Visit earlier, bool same_value) {
  const Record& second = context_.history.record(now);
  const Record& first = context_.history.record(earlier);
  const Note note{FindingKind::global_race, same_value ? Severity::warning : Severity::error,
                  second.place.in_lane(now % kWaveSize), first.place.in_lane(earlier % kWaveSize), "against"};
  context_.log.add(note, [&] {
    const bool together = first.workgroup == second.workgroup;
    return fmt::format(
        "one {0} {1} {2} and another {3} it, with no {4} between them{5}", together ? "wave" : "workgroup",
        verb_for(second.action), describe_offset(access.allocation->name, offset), verb_for(first.action),
        together ? "barrier" : "fence and atomic", same_value ? "; both wrote the same value in this run" : "");
  });
}

}  // namespace mxv::sanitizer
