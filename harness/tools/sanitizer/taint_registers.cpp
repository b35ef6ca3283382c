// The part of TaintTracker that follows taints from register to register.
#include <fmt/core.h>

#include <optional>

#include "tools/sanitizer/taint_tracker.hpp"

namespace mxv::sanitizer {
namespace {

void reset(ShadowMemory& shadow, uint64_t size, Origin::Home home, const char* unwritten) {
  if (shadow.size() != size) shadow = ShadowMemory(size, {.home = home});
  if (unwritten != nullptr) {
    shadow.mark_unwritten(0, size, unwritten);
  } else {
    shadow.tainted().clear(0, size);
  }
}

bool names(const Operand& operand, Register number) { return operand.overlaps({.first = number, .count = 1}); }

}  // namespace

void TaintTracker::workgroup_started(const Workgroup& workgroup) {
  awake_ = false;
  if (taint_ == Taint::undefined) wake(workgroup);
}

void TaintTracker::wake(const Workgroup& workgroup) {
  if (awake_) return;
  awake_ = true;
  staged_ = false;
  const bool unwritten = taint_ == Taint::undefined;
  if (waves_.size() < workgroup.waves().size()) waves_.resize(workgroup.waves().size());
  reset(lds_, workgroup.lds.size(), Origin::Home::lds, unwritten ? "LDS that was never written" : nullptr);
  for (const auto& wave : workgroup.waves()) {
    auto& [registers, scratch] = waves_[wave->index];
    reset(scratch, wave->scratch.size(), Origin::Home::scratch, unwritten ? "a local that was never written" : nullptr);
    registers.reset(unwritten);
    for (unsigned sgpr = 0; sgpr < workgroup.initial_sgprs(); ++sgpr) registers.clear(reg::kFirstScalar + sgpr);
    for (const Register given : {Register{0}, reg::kExec, Register{reg::kExec + 1}}) registers.clear(given);
  }
}

void TaintTracker::report_assumption(const Wave& wave, const Op& op) {
  context_.log.add({FindingKind::unspecified, Severity::warning, {wave, op}}, [&] {
    return fmt::format("no source gives the lane map of {}; the one emulated follows its siblings", op.mnemonic);
  });
}

void TaintTracker::follow_guess(const Wave& wave, const Op& op) {
  wake(*wave.workgroup);
  reexecution_.propagate(wave, op, waves_[wave.index].registers, {.what = context_.guess, .place = {wave, op}}, true);
}

void TaintTracker::follow(const Wave& wave, const Op& op) {
  if (op.action != Action::none) return follow_memory(wave, op);
  if (op.unit == Unit::control) return follow_control(wave, op);
  follow_computation(wave, op);
}

void TaintTracker::clear_results(const Wave& wave, const Op& op) {
  ShadowRegisters& registers = waves_[wave.index].registers;
  const LaneMask lanes = op.has(ignores_exec) ? kAllLanes : wave.exec();
  op.use.for_each(&RegisterUse::Word::writes,
                  [&](Register number) { registers.clear(number, is_vector(number) ? lanes : kAllLanes); });
}

void TaintTracker::follow_computation(const Wave& wave, const Op& op) {
  ShadowRegisters& registers = waves_[wave.index].registers;
  const LaneMask lanes = op.has(cross_lane) ? kAllLanes : wave.exec();
  // A fresh source tells more than an accumulator does.
  std::optional<Register> source;
  for (const RegisterUse::Word& word : op.use.words()) {
    for_each_bit(registers.tainted().word(word.index) & word.reads, [&](unsigned bit) {
      const auto number = static_cast<Register>(word.index * 64 + bit);
      if (is_vector(number) && (registers.lanes(number) & lanes) == 0) return;
      if (!source || op.use.writes(*source)) source = number;
    });
  }
  // Going round again changes no result, so the unwritten neighbour of a narrow atomic decides nothing.
  if (!source || op.has(in_swap_loop)) return clear_results(wave, op);
  const Place here(wave, op,
                   is_vector(*source) ? std::countr_zero(registers.lanes(*source) & lanes) : Place::kWholeWave);
  const bool only_rest = op.has(keeps_rest) && !op.has(uses_dpp) && *source == op.dst.first &&
                         std::ranges::none_of(op.src, [&](const Operand& each) { return names(each, *source); });
  if (only_rest) {
    // Kernels build a dword from four bytes, starting from an undefined register.
    Row bits = registers.row(*source);
    for (uint32_t& each : bits) each &= ~op.dst.field.mask();
    return registers.set(*source, bits, lanes, registers.origin(*source, here));
  }
  context_.course.drop();
  reexecution_.propagate(wave, op, registers, registers.origin(*source, here), false);
  check_exec(wave, op);
}

void TaintTracker::check_exec(const Wave& wave, const Op& op) {
  ShadowRegisters& registers = waves_[wave.index].registers;
  for (const unsigned half : {0, 1}) {
    const auto number = static_cast<Register>(reg::kExec + half);
    if (registers.lanes(number) == 0) continue;
    report(wave, op, number, LaneMask{registers.bits(number, 0)} << 32 * half, false);
    // The saved mask and SCC would only repeat the finding.
    clear_results(wave, op);
  }
}

void TaintTracker::follow_control(const Wave& wave, const Op& op) {
  const ShadowRegisters& registers = waves_[wave.index].registers;
  const Operand& tested = op.src[0];
  std::optional<Register> tainted;
  bool surely_set = false;
  for (Register number = tested.first; number < tested.first + tested.count; ++number) {
    if (registers.lanes(number) != 0) tainted = number;
    surely_set = surely_set || (wave.scalar(number) & ~registers.bits(number, 0)) != 0;
  }
  if (tainted) context_.course.drop();
  if (tainted && !(surely_set && op.mnemonic.starts_with("s_cbranch"))) report(wave, op, *tainted, 0, false);
  clear_results(wave, op);
}

// A stray value that decides a branch may belong to a row that is never stored, so that alone is no error.
void TaintTracker::report(const Wave& wave, const Op& op, Register number, LaneMask lanes, bool is_address) {
  const Place here(wave, op, lanes != 0 ? std::countr_zero(lanes) : Place::kWholeWave);
  const Origin origin = waves_[wave.index].registers.origin(number, here);
  const bool error = taint_ == Taint::undefined || (taint_ == Taint::stray && is_address);
  context_.log.add({kind_for(taint_), error ? Severity::error : Severity::warning, here, origin.place, "first used at"},
                   [&] {
                     return fmt::format("{} depends on {}", is_address ? "an address" : "a branch",
                                        context_.shadows.describe(origin));
                   });
}

}  // namespace mxv::sanitizer
