#include "tools/sanitizer/watcher.hpp"

#include "emulator/program.hpp"
#include "tools/sanitizer/bounds.hpp"

namespace mxv::sanitizer {

void Watcher::pass_started(Pass pass, const Program& program) {
  context_.pass = pass;
  context_.log.clear();
  context_.stored = {};
  context_.flow = &flows_.try_emplace(&program, program).first->second;
  run_lengths_.assign(program.ops().size(), 0);
  sanitizers_.tell([](auto& each) { each.pass_started(); });
}

void Watcher::add_reached(std::vector<bool>& reached) const {
  for (std::size_t first = 0; first < run_lengths_.size(); ++first) {
    std::fill_n(reached.begin() + static_cast<ptrdiff_t>(first), run_lengths_[first], true);
  }
}

void Watcher::workgroup_started(const Workgroup& workgroup) {
  if (!sanitize_) return;
  std::fill_n(context_.counters.begin(), workgroup.waves().size(), Counters{});
  sanitizers_.tell([&](auto& each) { each.workgroup_started(workgroup); });
}

bool Watcher::skips(const Wave& wave, const Stretch& stretch) {
  // Noting a wait twice does no harm.
  context_.counters[wave.index].note(*stretch.first);
  return sanitizers_.all_skip(wave, stretch);
}

void Watcher::before(const Wave& wave, const Op& op) {
  context_.counters[wave.index].note(op);
  sanitizers_.tell([&](auto& each) __attribute__((always_inline)) { each.before(wave, op); });
}

void Watcher::access(const Wave& wave, const Op& op, const Access& access) {
  if (access.stray || access.writes_global_memory()) check_bounds(context_.log, wave, op, access);
  if (access.action == Action::atomic || op.has(cross_lane)) check_alignment(context_.log, wave, op, access);
  if (!access.stray && access.allocation != nullptr &&
      access.allocation->address() == wave.workgroup->dispatch().program->base())
    check_variable(context_, wave, op, access);
  if (!sanitize_) return;
  if (access.space == Space::lds && !access.stray)
    context_.footprint = footprints_.of(access, wave.workgroup->lds.size());
  sanitizers_.tell([&](auto& each) { each.access(wave, op, access); });
}

void Watcher::after_memory(const Wave& wave, const Op& op) {
  sanitizers_.tell([&](auto& each) { each.after_memory(wave, op); });
}

void Watcher::ran(const Wave& wave, const Op& first, const Op& last) {
  run_lengths_[first.index] = std::max(run_lengths_[first.index], last.index - first.index + 1);
  if (sanitize_) sanitizers_.tell([&](auto& each) { each.ran(wave, first, last); });
}

void Watcher::barrier_released(const Workgroup& workgroup) {
  if (sanitize_) sanitizers_.tell([&](auto& each) { each.barrier_released(workgroup); });
}

void Watcher::faulted(const Wave& wave, const Op& op, const Fault& fault) {
  context_.log.add({fault.kind, Severity::error, {wave, op}}, [&] { return fault.what(); });
}

}  // namespace mxv::sanitizer
