#include "tools/sanitizer/lds_race.hpp"

#include <fmt/core.h>

#include "emulator/program.hpp"

namespace mxv::sanitizer {
namespace {

constexpr std::size_t kMostUnjoined = 32;
constexpr std::size_t kLdsWords = 160 * 1024 / 64;

Queue queue_of_lds_access(const Op& op) {
  return op.unit == Unit::flat_memory ? Queue::unordered : Counters::queue_of(op.unit);
}

}  // namespace

bool LdsRace::Live::may_meet(const Footprint& footprint) const {
  return (footprint.outline & outline_) != 0 && (joined_.empty() || footprint.meets(joined_.data()));
}

bool LdsRace::Live::contains(uint64_t byte) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.footprint->contains(byte); });
}

void LdsRace::Live::cover(const Footprint& footprint) {
  outline_ |= footprint.outline;
  if (joined_.empty()) return;
  for (std::size_t word = 0; word < footprint.words.size(); ++word)
    joined_[footprint.first_word + word] |= footprint.words[word];
}

void LdsRace::Live::add(Entry&& entry, uint32_t& position) {
  if (position < entries_.size() && entries_[position].footprint == entry.footprint) {
    Entry& last = entries_[position];
    last.op = entry.op;
    last.ticket = entry.ticket;
    last.overdue = false;
    last.is_repeated = true;
    last.loads_done = entry.loads_done;
    last.past = std::move(entry.past);
    return;
  }
  position = static_cast<uint32_t>(entries_.size());
  entries_.push_back(std::move(entry));
  if (entries_.size() <= kMostUnjoined || !joined_.empty()) return cover(*entries_.back().footprint);
  joined_.resize(kLdsWords);
  for (const Entry& each : entries_) cover(*each.footprint);
}

void LdsRace::Live::drop_complete(const Counters* counters) {
  if (entries_.empty()) return;
  std::erase_if(entries_, [&](const Entry& entry) { return counters == nullptr || counters->complete(entry.ticket); });
  outline_ = 0;
  joined_.clear();
  for (Entry& entry : entries_) {
    entry.overdue = true;
    cover(*entry.footprint);
  }
}

void LdsRace::workgroup_started(const Workgroup& workgroup) {
  for (std::size_t wave = 0; wave < workgroup.waves().size(); ++wave) {
    past_[wave] = {};
    for (Live& accesses : live_[wave]) accesses.drop_complete(nullptr);
  }
}

// Ending waits for every counter.
void LdsRace::barrier_released(const Workgroup& workgroup) {
  for (const auto& wave : workgroup.waves()) {
    const Counters* counters = wave->state == Wave::State::ended ? nullptr : &context_.counters[wave->index];
    for (Live& accesses : live_[wave->index]) accesses.drop_complete(counters);
  }
}

void LdsRace::check_and_record(const Wave& wave, const Op& op, const Access& access) {
  const Counters& counters = context_.counters[wave.index];
  Entry entry{*context_.footprint,
              (*context_.footprint)->outline,
              op.index,
              counters.latest(queue_of_lds_access(op)),
              false,
              counters.done(Queue::vector_memory),
              past_[wave.index]};
  Footprint& footprint = *entry.footprint;
  const auto waves = wave.workgroup->waves();
  const Action kind = op.has(seeds_swap) ? Action::atomic : access.action;
  const std::span<const Op> ops = wave.workgroup->dispatch().program->ops();
  if (access.action == Action::atomic && op.dst) read_flag(wave, footprint);
  for (const Action action : {Action::load, Action::store, Action::atomic}) {
    if (action == kind && action != Action::store) continue;
    for (unsigned other = 0; other < waves.size(); ++other) {
      const Live& accesses = live(other, action);
      if (!accesses.may_meet(footprint)) continue;
      const bool own = other == wave.index;
      if (own && !entry.from_memory() && (action != Action::store || counters.idle(Queue::vector_memory))) continue;
      for (const Entry& earlier : accesses.entries()) {
        if ((earlier.outline & entry.outline) == 0) continue;
        if (own && (earlier.from_memory() == entry.from_memory() || counters.complete(earlier.ticket))) continue;
        if (!footprint.meets(*earlier.footprint)) continue;
        const Counted<Past>& past = past_[wave.index];
        if (!own && past && earlier.ticket.number <= (*past)[other][static_cast<std::size_t>(earlier.ticket.queue)])
          continue;
        if (!own && !earlier.from_memory() && context_.flow->polls(op)) {
          read_flag(wave, footprint);
        } else if (own || entry.from_memory() || !context_.flow->polls(ops[earlier.op])) {
          examine(op, access, {wave, kind, entry}, {*waves[other], action, earlier});
        }
      }
    }
  }
  live(wave.index, kind).add(std::move(entry), footprint.position[wave.index][static_cast<std::size_t>(kind)]);
}

// A wave's LDS instructions take effect in order, so all that it issued before the flag needs no wait.
void LdsRace::read_flag(const Wave& wave, const Footprint& flag) {
  Past past = past_[wave.index] ? *past_[wave.index] : Past{};
  const auto reach = [&](std::size_t other, std::size_t queue, uint32_t number) {
    past[other][queue] = std::max(past[other][queue], number);
  };
  for (unsigned other = 0; other < wave.workgroup->waves().size(); ++other) {
    for (const Action action : {Action::store, Action::atomic}) {
      if (other == wave.index || !live(other, action).may_meet(flag)) continue;
      for (const Entry& write : live(other, action).entries()) {
        if (write.from_memory() || !flag.meets(*write.footprint)) continue;
        context_.flags_read |= 1U << other;
        reach(other, static_cast<std::size_t>(write.ticket.queue), write.ticket.number);
        reach(other, static_cast<std::size_t>(Queue::vector_memory), write.loads_done);
        for (std::size_t third = 0; write.past && third < kMostWaves; ++third) {
          for (std::size_t queue = 0; queue < 3; ++queue) reach(third, queue, (*write.past)[third][queue]);
        }
      }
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
  const Live* own_stores =
      two_waves && reader.action == Action::load ? &live(reader.wave.index, Action::store) : nullptr;
  for (LaneMask lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes);
    for (unsigned each = 0; each < access.size; ++each) {
      const uint64_t byte = access.offsets[lane] + each;
      if (!earlier.entry.footprint->contains(byte) || (own_stores != nullptr && own_stores->contains(byte))) continue;
      if (!two_waves || !two_stores || staged_byte(op, access, lane, each) != access.memory[byte])
        return report(now, earlier, byte);
    }
  }
}

void LdsRace::report(const Party& now, const Party& earlier, uint64_t byte) {
  const auto place = [&](const Party& party) {
    const Op& op = party.wave.workgroup->dispatch().program->ops()[party.entry.op];
    return Place(party.wave, op, static_cast<int>(party.entry.footprint->lane_at(byte)));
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
