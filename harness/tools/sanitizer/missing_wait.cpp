#include "tools/sanitizer/missing_wait.hpp"

#include <fmt/core.h>

#include "emulator/program.hpp"

namespace mxv::sanitizer {
namespace {

/// Otherwise some of the old value may survive, and nothing follows it from here on.
bool replaces_whole_registers(const Wave& wave, const Op& op) {
  return wave.exec() == kAllLanes && op.dst.field.whole() &&
         !op.has(keeps_rest | uses_dpp | selects_lane | swaps_lanes);
}

}  // namespace

void MissingWait::workgroup_started(const Workgroup& workgroup) {
  if (waves_.size() < workgroup.waves().size()) waves_.resize(workgroup.waves().size());
  for (WaveLoads& wave : waves_) wave.loading.assign_all(false);
  for (LdsReads& reads : context_.lds_reads) reads.reset();
}

void MissingWait::check_use(const Wave& wave, const Op& op) {
  WaveLoads& state = waves_[wave.index];
  const Counters& counters = context_.counters[wave.index];
  for (const RegisterUse::Word& word : op.use.words()) {
    for_each_bit(state.loading.word(word.index) & (word.reads | word.writes), [&](unsigned bit) {
      const auto number = static_cast<Register>(word.index * 64 + bit);
      const Load& load = state.loads[number];
      if (load.ticket.queue == Queue::lds && ((word.reads >> bit & 1) != 0 || !replaces_whole_registers(wave, op)))
        context_.lds_reads[wave.index].note_use(load.ticket.number, context_.log);
      if (counters.complete(load.ticket) && counters.complete(load.second_ticket)) {
        state.loading.erase(number);
      } else {
        check_register(wave, op, number);
      }
    });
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
  const int lane = is_vector(number) ? std::countr_zero(lanes) : Place::kWholeWave;
  context_.log.add(
      {FindingKind::missing_wait, Severity::error, {wave, op, lane}, {wave, *load.op, lane}, "loaded by", "", true},
      [&] {
        return fmt::format("{} is {} while its load may still be in flight; it needs `{}` first", register_name(number),
                           reads ? "read" : "overwritten", counters.wait_for(ticket));
      });
}

void MissingWait::begin_load(const Wave& wave, const Op& op) {
  WaveLoads& state = waves_[wave.index];
  const Ticket ticket = context_.counters[wave.index].latest(Counters::queue_of(op.unit));
  const LaneMask lanes = op.unit == Unit::scalar_memory ? kAllLanes : wave.exec();
  if (lanes == 0) return;
  const Op* original = &wave.workgroup->dispatch().program->ops()[op.index];
  for (Register number = op.dst.first; number < op.dst.first + op.dst.count; ++number) {
    Load& load = state.loads[number];
    const bool both_pending = state.loading.contains(number);
    // A load on the other counter, into other lanes, has to be waited for as well.
    const Ticket earlier = both_pending && load.ticket.queue != ticket.queue ? load.ticket : Ticket{};
    load = {ticket, earlier, lanes | (both_pending ? load.lanes : 0), original};
    state.loading.insert(number);
  }
}

void MissingWait::await_lds_too(const Wave& wave, const Op& op) {
  for (Register number = op.dst.first; number < op.dst.first + op.dst.count; ++number) {
    waves_[wave.index].loads[number].second_ticket = context_.counters[wave.index].latest(Queue::unordered);
  }
}

}  // namespace mxv::sanitizer
