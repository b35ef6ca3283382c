#include "tools/sanitizer/global_race.hpp"

#include <fmt/core.h>

namespace mxv::sanitizer {
namespace {

using Record = GlobalHistory::Record;

bool same_wave(const Record& first, const Record& second) {
  return first.workgroup == second.workgroup && first.place.wave == second.place.wave;
}

bool swaps_blindly(const Op& op) { return !op.dst && op.mnemonic.find("atomic_swap") != std::string::npos; }

/// It replaces the value without a look at it.
bool overwrites(const Record& write) { return write.action == Action::store || swaps_blindly(write.op()); }

/// It takes a lock or claims a slot, and so expects to meet the write that frees one.
bool tries_a_swap(const Record& write) {
  return write.op().dst && write.op().mnemonic.find("swap") != std::string::npos;
}

uint64_t operand_of(const Wave& wave, const Operand& operand, unsigned lane) {
  return wave.read(operand, lane) | (operand.count == 2 ? uint64_t{wave.read(operand, lane, 1)} << 32 : 0);
}

/// An atomic that adds or ors zero is a load.
bool only_reads(const Wave& wave, const Op& op, const Access& access) {
  if (access.action != Action::atomic || !op.dst || op.src[second_data]) return false;
  const uint64_t value = operand_of(wave, op.src[data], std::countr_zero(access.lanes));
  return std::has_single_bit(access.lanes) && value == 0 && op.atomic(1, 0, 0, ~0U) == 1 &&
         op.mnemonic.find("_f") == std::string::npos && op.mnemonic.find("max") == std::string::npos;
}

std::string advice(Handover handover) {
  constexpr std::string_view kWait = "`asm volatile(\"s_waitcnt vmcnt(0)\" ::: \"memory\")`";
  switch (handover) {
    case Handover::write_back_unawaited:
      return fmt::format(
          "the writer sets its flag without waiting for its fence's `buffer_wbl2`. clang 22 leaves that "
          "wait out of correct source (llvm#178316); {} after the fence puts it back",
          kWait);
    case Handover::write_unawaited:
      return fmt::format(
          "the flag can arrive before the write, which nothing waits for; each writing wave needs {} "
          "before the flag, or before the barrier that precedes it",
          kWait);
    case Handover::stale_line:
      return "the reader does not invalidate its cache after the flag, and the line was in use before, so it can read "
             "stale data; it needs an acquire fence at device scope, such as `__threadfence()`";
    default:
      return "the reader does not invalidate its cache after the flag. That works only while no other workgroup "
             "touches "
             "the line first, which no source promises; an acquire fence, such as `__threadfence()`, makes it safe";
  }
}

}  // namespace

unsigned GlobalRace::Touch::first_change() const {
  if (access.action == Action::load) return size;
  const auto changes = [&](unsigned byte) {
    if (access.action == Action::store)
      return staged_byte(op, access, lane(), byte) != access.memory[access.offsets[lane()] + byte];
    if (swaps_blindly(op))
      return std::byte(operand_of(wave, op.src[data], lane()) >> 8 * byte) !=
             access.memory[access.offsets[lane()] + byte];
    // A narrow atomic swaps its neighbours' bytes for themselves.
    const uint64_t difference = operand_of(wave, op.src[data], lane()) ^ operand_of(wave, op.src[second_data], lane());
    return !op.has(in_swap_loop) || (difference >> 8 * byte & 0xFF) != 0;
  };
  unsigned byte = 0;
  while (byte < size && !changes(first_byte + byte)) ++byte;
  return byte;
}

void GlobalRace::check_and_record(const Wave& wave, const Op& op, const Access& access) {
  // The swap checks the guess that such a load gives it.
  if (access.action == Action::load && op.has(in_swap_loop)) return;
  GlobalHistory& history = context_.history;
  const Visit first_lane = order_.record(wave, op, access);
  if (only_reads(wave, op, access)) history.record(first_lane).action = Action::load;
  const unsigned longest = op.has(in_swap_loop) ? 1 : access.size;
  for_each_bit(access.lanes, [&](unsigned lane) {
    const uint64_t address = access.allocation->address() + access.offsets[lane];
    for (unsigned byte = 0; byte < access.size;) {
      const GlobalHistory::Grain grain = history.grain(address + byte, std::min(longest, access.size - byte));
      const Touch touch{wave, op, access, first_lane + lane, byte, grain.size()};
      if (!op.has(in_swap_loop) || touch.first_change() < touch.size) visit_grain(touch, grain);
      byte += grain.size();
    }
  });
  if (!history.record(first_lane).coherent) note_lines(access, first_lane);
  if (history.record(first_lane).indivisible) order_.exchange_news(wave, op, access, first_lane);
}

void GlobalRace::note_lines(const Access& access, Visit visit) {
  GlobalHistory& history = context_.history;
  const uint64_t workgroup = history.record(visit).workgroup;
  uint64_t last = 0;
  for_each_bit(access.lanes, [&](unsigned lane) {
    const uint64_t address = access.allocation->address() + access.offsets[lane];
    if (std::exchange(last, address / GlobalHistory::kLineBytes) == address / GlobalHistory::kLineBytes) return;
    GlobalHistory::Line& line = history.line(address);
    for (Visit& kept : line) {
      if (kept != 0 && history.record(kept).workgroup == workgroup) return;
      if (kept != 0 && &kept != &line.back()) continue;
      kept = visit;
      return;
    }
  });
}

void GlobalRace::visit_grain(const Touch& touch, GlobalHistory::Grain grain) {
  GlobalHistory::Cell cell = grain.get();
  GlobalHistory& history = context_.history;
  const Record& now = history.record(touch.visit);
  for (const Visit write : {cell.write, cell.updates[0], cell.updates[1]}) {
    if (write != 0) check(touch, write, overwrites(history.record(write)));
  }
  for (const Visit read : cell.reads) {
    if (read != 0 && now.action != Action::load) check(touch, read, cell.write != 0 || cell.updates[0] != 0);
  }
  if (now.action == Action::store && !now.indivisible) return grain.set({.write = touch.visit});
  std::array<Visit, 2>& kept = now.action == Action::load ? cell.reads : cell.updates;
  if (kept[0] != 0 && !same_wave(history.record(kept[0]), now)) kept[1] = kept[0];
  kept[0] = touch.visit;
  grain.set(cell);
}

// Two indivisible accesses cannot tear, but their order may still decide a result. It does not for a read that only
// steers, such as that of a flag, nor for updates that commute.
bool GlobalRace::may_race(const Record& first, const Record& second) {
  const auto reaches = [&](const Record& each) {
    return each.indivisible && (each.coherent || each.op().has(seeds_swap) || first.workgroup == second.workgroup);
  };
  if (!reaches(first) || !reaches(second)) return false;
  for (const Record* each : {&first, &second}) {
    if (each->action != Action::load) continue;
    const Op& op = each->op();
    return op.action == Action::atomic || op.has(seeds_swap) || !context_.flow->feeds_a_store(op) ||
           context_.flow->polls(op);
  }
  if (first.place.op == second.place.op && first.action == Action::atomic) return !overwrites(first);
  return tries_a_swap(first) || tries_a_swap(second) || (!overwrites(first) && !overwrites(second));
}

// A store of the value that is already there, and that this launch put there, leaves nothing to race for.
void GlobalRace::check(const Touch& touch, Visit earlier, bool same_value_excuses) {
  const Record& first = context_.history.record(earlier);
  const Record& now = context_.history.record(touch.visit);
  if (same_wave(first, now)) return;
  const bool allowed = may_race(first, now);
  // A read that steers needs no order, but one that comes after a flag counts on the write having arrived.
  const bool counts_on_it = now.action == Action::load && first.action != Action::load;
  if (allowed && (!counts_on_it || touch.op.action != Action::load || touch.op.has(seeds_swap) ||
                  context_.flow->polls(touch.op))) {
    return;
  }
  const Handover handover = order_.judge(first, now, touch.access.allocation->address() + touch.offset());
  if (handover == Handover::sound || (allowed && handover == Handover::unordered)) return;
  const bool compares_values = overwrites(now) && same_value_excuses;
  const unsigned byte = compares_values ? touch.first_change() : 0;
  if (byte < touch.size) report(touch, touch.offset() + byte, earlier, handover);
}

void GlobalRace::report(const Touch& touch, uint64_t offset, Visit earlier, Handover handover) {
  const Record& second = context_.history.record(touch.visit);
  const Record& first = context_.history.record(earlier);
  const Note note{FindingKind::global_race, handover <= Handover::not_invalidated ? Severity::warning : Severity::error,
                  second.place.in_lane(touch.lane()), first.place.in_lane(earlier % kWaveSize), "against"};
  context_.log.add(note, [&] {
    const bool together = first.workgroup == second.workgroup;
    const std::string what =
        fmt::format("one {} {} {} and another {} it", together ? "wave" : "workgroup", verb_for(second.action),
                    describe_offset(touch.access.allocation->name, offset), verb_for(first.action));
    if (handover != Handover::unordered) return fmt::format("{}, but {}", what, advice(handover));
    return fmt::format("{}, with no {} between them{}", what, together ? "barrier" : "fence and atomic",
                       first.indivisible && second.indivisible
                           ? "; each access is indivisible, but the result depends on which comes first"
                           : "");
  });
}

}  // namespace mxv::sanitizer
