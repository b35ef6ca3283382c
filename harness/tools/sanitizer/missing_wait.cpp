#include "tools/sanitizer/missing_wait.hpp"

#include <fmt/core.h>

#include "emulator/program.hpp"

namespace mxv::sanitizer {

void MissingWait::workgroup_started(const Workgroup& workgroup) {
  if (waves_.size() < workgroup.waves().size()) waves_.resize(workgroup.waves().size());
  for (std::size_t wave = 0; wave < workgroup.waves().size(); ++wave) {
    waves_[wave].loading.assign_all(false);
    context_.lds_reads[wave].reset();
  }
}

bool MissingWait::retire(const Wave& wave, const RegisterUse& use, bool replaces) {
  WaveLoads& state = waves_[wave.index];
  const Counters& counters = context_.counters[wave.index];
  uint64_t in_flight = 0;
  for (const RegisterUse::Word& word : use.words()) {
    const uint64_t touched = state.loading.word(word.index) & (word.reads | word.writes);
    const uint64_t used = replaces ? word.reads : touched;
    uint64_t complete = 0;
    for_each_bit(touched, [&](unsigned bit) {
      const Load& load = state.loads[word.index * 64 + bit];
      if (load.ticket.queue == Queue::lds && (used >> bit & 1) != 0)
        context_.lds_reads[wave.index].note_use(load.ticket.number, context_.log);
      complete |= uint64_t{counters.complete(load.ticket) && counters.complete(load.second_ticket)} << bit;
    });
    state.loading.erase_in_word(word.index, complete);
    in_flight |= touched & ~complete;
  }
  return in_flight == 0;
}

void MissingWait::check_use(const Wave& wave, const Op& op) {
  // An ALU instruction that keeps part of its destination counts as reading it. A load of a half does not.
  if (retire(wave, op.use, wave.exec() == kAllLanes && (op.action == Action::none || op.dst.field.whole()))) return;
  for (const RegisterUse::Word& word : op.use.words()) {
    for_each_bit(waves_[wave.index].loading.word(word.index) & (word.reads | word.writes),
                 [&](unsigned bit) { check_register(wave, op, static_cast<Register>(word.index * 64 + bit)); });
  }
}

void MissingWait::check_register(const Wave& wave, const Op& op, Register number) {
  const Load& load = waves_[wave.index].loads[number];
  const Counters& counters = context_.counters[wave.index];
  const bool reads = op.use.reads(number);
  const Ticket ticket = counters.complete(load.ticket) ? load.second_ticket : load.ticket;
  const bool queued_behind = !reads && op.unit >= Unit::scalar_memory && ticket.queue != Queue::unordered &&
                             Counters::queue_of(op.unit) == ticket.queue;
  const LaneMask lanes = load.lanes & (is_vector(number) && !op.has(cross_lane) ? wave.exec() : kAllLanes);
  if (queued_behind || lanes == 0) return;
  const Op& loader = wave.workgroup->dispatch().program->ops()[load.op];
  const int lane = is_vector(number) ? std::countr_zero(lanes) : Place::kWholeWave;
  context_.log.add(
      {FindingKind::missing_wait, Severity::error, {wave, op, lane}, {wave, loader, lane}, "loaded by", "", true}, [&] {
        return fmt::format("{} is {} while its load may still be in flight; it needs `{}` first", register_name(number),
                           reads ? "read" : "overwritten", counters.wait_for(ticket));
      });
}

void MissingWait::begin_load(const Wave& wave, const Op& op) {
  WaveLoads& state = waves_[wave.index];
  const Ticket ticket = context_.counters[wave.index].latest(Counters::queue_of(op.unit));
  const LaneMask lanes = op.unit == Unit::scalar_memory ? kAllLanes : wave.exec();
  if (lanes == 0) return;
  const Load alone{ticket, {}, lanes, op.index};
  const auto end = static_cast<Register>(op.dst.first + op.dst.count);
  for (Register number = op.dst.first; number < end; ++number) {
    Load& load = state.loads[number];
    if (!state.loading.contains(number)) [[likely]] {
      load = alone;
      continue;
    }
    // A load on the other counter, into other lanes, has to be waited for as well.
    load = {ticket, load.ticket.queue != ticket.queue ? load.ticket : Ticket{}, lanes | load.lanes, op.index};
  }
  for (const RegisterUse::Word& word : op.use.words()) state.loading.insert_in_word(word.index, word.writes);
}

void MissingWait::await_lds_too(const Wave& wave, const Op& op) {
  for (Register number = op.dst.first; number < op.dst.first + op.dst.count; ++number) {
    waves_[wave.index].loads[number].second_ticket = context_.counters[wave.index].latest(Queue::unordered);
  }
}

}  // namespace mxv::sanitizer
