#include "tools/sanitizer/lds_race.hpp"

#include <fmt/core.h>

#include "emulator/program.hpp"

namespace mxv::sanitizer {
namespace {

constexpr std::array kActions{Action::load, Action::store, Action::atomic};

Queue queue_of_lds_access(const Op& op) {
  return op.unit == Unit::flat_memory ? Queue::unordered : Counters::queue_of(op.unit);
}

}  // namespace

void LdsRace::drop_complete(unsigned wave, const Counters* counters) {
  for (const Action action : kActions) {
    if (outline(wave, action) == 0) continue;
    live(wave, action).drop_complete(counters);
    outline(wave, action) = live(wave, action).outline();
  }
}

void LdsRace::workgroup_started(const Workgroup& workgroup) {
  for (const auto& wave : workgroup.waves()) {
    past_[wave->index] = {};
    drop_complete(wave->index, nullptr);
  }
}

// Ending waits for every counter.
void LdsRace::barrier_released(const Workgroup& workgroup) {
  for (unsigned wave = 0; wave < workgroup.waves().size(); ++wave)
    drop_complete(wave, (context_.ended_waves >> wave & 1) != 0 ? nullptr : &context_.counters[wave]);
}

void LdsRace::check_and_record(const Wave& wave, const Op& op, const Access& access) {
  const Counters& counters = context_.counters[wave.index];
  Entry entry{context_.footprint, op.index, counters.latest(queue_of_lds_access(op)),
              counters.done(Queue::vector_memory), past_[wave.index]};
  const uint64_t own_outline = entry.footprint.outline();
  const auto waves = wave.workgroup->waves();
  const Action kind = op.has(seeds_swap) ? Action::atomic : access.action;
  if (access.action == Action::atomic && op.dst) read_flag(wave, entry.footprint);
#pragma GCC unroll 3
  for (const Action action : kActions) {
    if (action == kind && action != Action::store) continue;
    for (unsigned other = 0; other < waves.size(); ++other) {
      if ((outline(other, action) & own_outline) == 0) continue;
      const bool own = other == wave.index;
      if (own && !entry.from_memory() && (action != Action::store || counters.idle(Queue::vector_memory))) continue;
      live(other, action).for_each_near(entry.footprint, [&](const Entry& earlier) {
        if (own && (earlier.from_memory() == entry.from_memory() || counters.complete(earlier.ticket))) return;
        if (entry.footprint.meets(earlier.footprint))
          compare(op, access, {wave, kind, entry}, {*waves[other], action, earlier});
      });
    }
  }
  outline(wave.index, kind) |= own_outline;
  live(wave.index, kind).add(std::move(entry));
}

/// The two meet, and no barrier or wait lies between them. A flag may yet order them, or one of them may be a flag.
void LdsRace::compare(const Op& op, const Access& access, const Party& now, const Party& earlier) {
  context_.course.drop();
  if (&now.wave == &earlier.wave) return examine(op, access, now, earlier);
  const Ticket ticket = earlier.entry.ticket;
  const Counted<Past>& past = past_[now.wave.index];
  if (past && ticket.number <= (*past)[earlier.wave.index][static_cast<std::size_t>(ticket.queue)]) return;
  if (!earlier.entry.from_memory() && context_.flow->polls(op)) return read_flag(now.wave, now.entry.footprint);
  const Op& earlier_op = now.wave.workgroup->dispatch().program->ops()[earlier.entry.op];
  if (now.entry.from_memory() || !context_.flow->polls(earlier_op)) examine(op, access, now, earlier);
}

// A wave's LDS instructions take effect in order, so all that it issued before the flag needs no wait.
void LdsRace::read_flag(const Wave& wave, const Footprint& flag) {
  Past past = past_[wave.index] ? *past_[wave.index] : Past{};
  const auto reach = [&](std::size_t other, std::size_t queue, uint32_t number) {
    past[other][queue] = std::max(past[other][queue], number);
  };
  for (unsigned other = 0; other < wave.workgroup->waves().size(); ++other) {
    for (const Action action : {Action::store, Action::atomic}) {
      if (other == wave.index) continue;
      live(other, action).for_each_near(flag, [&](const Entry& write) {
        if (write.from_memory() || !flag.meets(write.footprint)) return;
        context_.flags_read |= 1U << other;
        reach(other, static_cast<std::size_t>(write.ticket.queue), write.ticket.number);
        reach(other, static_cast<std::size_t>(Queue::vector_memory), write.loads_done);
        for (std::size_t third = 0; write.past && third < kMostWaves; ++third) {
          for (std::size_t queue = 0; queue < 3; ++queue) reach(third, queue, (*write.past)[third][queue]);
        }
      });
    }
  }
  if (context_.flags_read != 0) past_[wave.index] = Counted(past);
}

// Waves that all write a value and then read it back cannot disagree. Whether they all wrote the same one is judged
// where their writes meet.
void LdsRace::examine(const Op& op, const Access& access, const Party& now, const Party& earlier) {
  const bool two_waves = &now.wave != &earlier.wave;
  const bool two_stores = now.action == Action::store && earlier.action == Action::store;
  const Party& reader = now.action == Action::load ? now : earlier;
  const LdsAccesses* own_stores =
      two_waves && reader.action == Action::load ? &live(reader.wave.index, Action::store) : nullptr;
  for (LaneMask lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes);
    for (unsigned each = 0; each < access.size; ++each) {
      const uint64_t byte = access.offsets[lane] + each;
      if (!earlier.entry.footprint.contains(byte) || (own_stores != nullptr && own_stores->contains(byte))) continue;
      if (!two_waves || !two_stores || staged_byte(op, access, lane, each) != access.memory[byte])
        return report(now, earlier, byte);
    }
  }
}

void LdsRace::report(const Party& now, const Party& earlier, uint64_t byte) {
  const auto place = [&](const Party& party) {
    const Op& op = party.wave.workgroup->dispatch().program->ops()[party.entry.op];
    return Place(party.wave, op, static_cast<int>(party.entry.footprint.lane_at(byte)));
  };
  const bool two_waves = &now.wave != &earlier.wave;
  const bool unwaited = !two_waves || earlier.entry.overdue;
  const FindingKind kind =
      !two_waves || (unwaited && earlier.entry.from_memory()) ? FindingKind::missing_wait : FindingKind::lds_race;
  Note note{kind, Severity::error, place(now), place(earlier), "against", "", unwaited};
  if (context_.log.has(note)) return;
  note.text = [&] {
    const std::string first =
        fmt::format("wave {} {} {}", now.wave.index, verb_for(now.action), describe_offset("LDS", byte));
    const char* pending =
        earlier.entry.from_memory() ? "load into it" : (earlier.action == Action::load ? "read" : "write");
    std::string text;
    if (!two_waves) {
      text = fmt::format("{} while its own {} may still be in flight; it needs `{}` first", first, pending,
                         context_.counters[now.wave.index].wait_for(earlier.entry.ticket));
    } else if (unwaited) {
      text =
          fmt::format("{}, but wave {} did not wait for its {} before the barrier", first, earlier.wave.index, pending);
    } else {
      text = fmt::format("{}, which wave {} {} with no barrier between them", first, earlier.wave.index,
                         verb_for(earlier.action));
    }
    if (unwaited && now.entry.from_memory() && !earlier.entry.from_memory())
      text += "; a load into LDS can overtake an earlier LDS instruction";
    return text;
  }();
  const Party& reader = now.action == Action::load ? now : earlier;
  const Op& read = reader.wave.workgroup->dispatch().program->ops()[reader.entry.op];
  if (unwaited || reader.action != Action::load || read.unit != Unit::lds || reader.entry.is_repeated)
    return context_.log.add(note);
  context_.lds_reads[reader.wave.index].report_if_used(read, reader.entry.ticket.number, note, context_.log);
}

}  // namespace mxv::sanitizer
