#include "tools/sanitizer/global_order.hpp"

namespace mxv::sanitizer {

/// What the wave has done so far is now in its past.
void GlobalOrder::tick(unsigned wave) {
  WaveOrder& order = waves_[wave];
  if (!order.busy) return;
  order.progress[wave].issued = order.time++;
  order.busy = false;
  order.visits.clear();
}

void GlobalOrder::note_waits(unsigned wave) {
  WaveOrder& order = waves_[wave];
  const Counters& counters = context_.counters[wave];
  order.progress[wave].waited = counters.done(Queue::vector_memory);
  if (order.write_back.number != 0 && counters.complete(order.write_back)) {
    for (unsigned each = 0; each < waves_.size(); ++each)
      order.progress[each].join({.flushed = order.being_flushed[each]});
    order.write_back = {};
  }
  std::erase_if(order.arriving, [&](const std::pair<Ticket, News>& read) {
    if (!counters.complete(read.first)) return false;
    const News heard = context_.history.combine(order.heard, read.second);
    // A record says what its wave had heard, so earlier ones cannot stand for what follows.
    if (std::exchange(order.heard, heard) != heard) order.visits.clear();
    return true;
  });
}

void GlobalOrder::release(unsigned wave) {
  note_waits(wave);
  tick(wave);
  WaveOrder& order = waves_[wave];
  order.write_back = context_.counters[wave].latest(Queue::vector_memory);
  for (unsigned each = 0; each < waves_.size(); ++each)
    order.being_flushed[each] = order.progress[each].released = order.progress[each].issued;
}

void GlobalOrder::invalidate(unsigned wave) {
  note_waits(wave);
  waves_[wave].acquired = waves_[wave].heard;
}

void GlobalOrder::absorb(WaveOrder& order, const WaveOrder& other) {
  for (unsigned each = 0; each < waves_.size(); ++each) order.progress[each].join(other.progress[each]);
  order.heard = context_.history.combine(order.heard, other.heard);
  order.acquired = context_.history.combine(order.acquired, other.acquired);
}

void GlobalOrder::pass_barrier() {
  WaveOrder& first = waves_.front();
  for (unsigned wave = 0; wave < waves_.size(); ++wave) {
    note_waits(wave);
    tick(wave);
    absorb(first, waves_[wave]);
  }
  for (WaveOrder& order : waves_)
    std::tie(order.progress, order.heard, order.acquired) = std::tie(first.progress, first.heard, first.acquired);
}

void GlobalOrder::follow(unsigned wave, unsigned other) {
  note_waits(other);
  tick(other);
  absorb(waves_[wave], waves_[other]);
}

GlobalOrder::Visit GlobalOrder::record(const Wave& wave, const Op& op, const Access& access) {
  WaveOrder& order = waves_[wave.index];
  if (!order.arriving.empty()) note_waits(wave.index);
  Visit& visit = order.visits[op.index];
  // A counted wait may prove one device-scope write complete and not the next.
  const bool is_coherent = access.action == Action::atomic || op.has(coherent);
  if (visit != 0 && !(is_coherent && access.action != Action::load)) return visit;
  const bool scoped = op.has(coherent | workgroup_scope | seeds_swap) && access.size <= 8;
  const Ticket ticket = context_.counters[wave.index].latest(Queue::vector_memory);
  order.busy = true;
  return visit = context_.history.add({.place = {wave, op},
                                       .workgroup = wave.workgroup->index(),
                                       .time = order.time,
                                       .ticket = op.unit == Unit::scalar_memory ? 0 : ticket.number,
                                       .heard = order.heard,
                                       .action = access.action,
                                       .coherent = is_coherent,
                                       .indivisible = access.action == Action::atomic || scoped});
}

void GlobalOrder::exchange_news(const Wave& wave, const Op& op, const Access& access, Visit visit) {
  GlobalHistory& history = context_.history;
  WaveOrder& order = waves_[wave.index];
  News told = 0;
  if (access.action != Action::load) {
    note_waits(wave.index);
    tick(wave.index);
    told = history.announce(wave.workgroup->index(), std::span(order.progress).first(waves_.size()), order.heard);
    history.record(visit).told = told;
  }
  News found = 0;
  for_each_bit(access.lanes, [&](unsigned lane) {
    const GlobalHistory::Grain grain = history.grain(access.allocation->address() + access.offsets[lane], access.size);
    GlobalHistory::Cell cell = grain.get();
    if (op.dst) found = history.combine(found, cell.news);
    if (told == 0) return;
    cell.news = history.combine(cell.news, told);
    grain.set(cell);
  });
  if (found != 0) order.arriving.emplace_back(context_.counters[wave.index].latest(Counters::queue_of(op.unit)), found);
}

Handover GlobalOrder::judge(const Record& earlier, const Record& now, uint64_t address) {
  WaveOrder& order = waves_[now.place.wave];
  const bool together = earlier.workgroup == now.workgroup;
  if (together && (earlier.place.wave == now.place.wave || earlier.time <= order.progress[earlier.place.wave].issued))
    return Handover::sound;
  const GlobalHistory::Knowledge& knowledge = context_.history.learn(order.heard, order.knowledge);
  const Progress known = knowledge.of(earlier);
  if (earlier.time > known.issued) return Handover::unordered;
  if (together || earlier.action == Action::load) return Handover::sound;

  // To have heard a write's own announcement is to have seen its value.
  const bool arrived =
      earlier.coherent && (earlier.ticket <= known.waited || knowledge.included.contains(earlier.told));
  Handover writer = Handover::sound;
  if (!arrived && earlier.time > known.flushed) {
    writer = earlier.time <= known.released ? Handover::write_back_unawaited
                                            : (earlier.coherent ? Handover::write_unawaited : Handover::unordered);
  }
  return now.action != Action::load || now.coherent ? writer : std::max(writer, judge_read(earlier, now, address));
}

Handover GlobalOrder::judge_read(const Record& write, const Record& read, uint64_t address) {
  GlobalHistory& history = context_.history;
  WaveOrder& order = waves_[read.place.wave];
  // The scalar cache is not among those that buffer_inv invalidates.
  if (read.op().unit != Unit::scalar_memory &&
      write.time <= history.learn(order.acquired, order.acquired_knowledge).of(write).issued) {
    return Handover::sound;
  }
  for (const Visit visit : history.line(address)) {
    if (visit == 0) continue;
    const Record& touch = history.record(visit);
    if (touch.workgroup == write.workgroup || touch.heard == order.heard) continue;
    if (touch.heard != toucher_news_) toucher_knowledge_ = {};
    toucher_news_ = touch.heard;
    if (write.time > history.learn(touch.heard, toucher_knowledge_).of(write).issued) return Handover::stale_line;
  }
  return Handover::not_invalidated;
}

}  // namespace mxv::sanitizer
