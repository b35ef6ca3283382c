#include "tools/sanitizer/watcher.hpp"

#include "emulator/program.hpp"
#include "tools/sanitizer/bounds.hpp"

namespace mxv::sanitizer {
namespace {

using Kind = Course::Step::Kind;

Course::Step step_of(Kind kind, const Wave& wave, const Op& op, uint64_t detail) {
  return {kind, static_cast<uint8_t>(wave.index), &op, detail};
}

/// What the sanitizers' first state depends on.
uint64_t layout_of(const Workgroup& workgroup) {
  return workgroup.lds.size() << 32 | workgroup.initial_sgprs() << 16 | workgroup.waves().size();
}

}  // namespace

void Watcher::pass_started(Pass pass, const Program& program) {
  context_.pass = pass;
  context_.log.clear();
  context_.stored = {};
  clean_ = {};
  context_.flow = &flows_.try_emplace(&program, program).first->second;
  for (; !run_starts_.empty(); run_starts_.pop_back()) run_lengths_[run_starts_.back()] = 0;
  run_lengths_.resize(std::max(run_lengths_.size(), program.ops().size()));
}

void Watcher::add_reached(std::vector<bool>& reached) const {
  for (const uint32_t first : run_starts_) {
    std::fill_n(reached.begin() + static_cast<ptrdiff_t>(first), run_lengths_[first], true);
  }
}

void Watcher::start_sanitizers(const Workgroup& workgroup) {
  std::fill_n(context_.counters.begin(), workgroup.waves().size(), Counters{});
  sanitizers_.tell([&](auto& each) { each.workgroup_started(workgroup); });
}

bool Watcher::tell_stretch(const Wave& wave, const Stretch& stretch) {
  // If the stretch is then entered, its wait is noted again, which changes nothing.
  context_.counters[wave.index].note(*stretch.first);
  return sanitizers_.all_skip(wave, stretch);
}

void Watcher::tell_instruction(const Wave& wave, const Op& op) {
  context_.counters[wave.index].note(op);
  sanitizers_.tell([&](auto& each) __attribute__((always_inline)) { each.before(wave, op); });
}

void Watcher::tell_access(const Wave& wave, const Op& op, const Access& access) {
  sanitizers_.tell([&](auto& each) { each.access(wave, op, access); });
}

void Watcher::tell_run(const Wave& wave, const Op& first, const Op& last) {
  sanitizers_.tell([&](auto& each) { each.ran(wave, first, last); });
}

void Watcher::tell_barrier(const Workgroup& workgroup, uint32_t ended_waves) {
  context_.ended_waves = ended_waves;
  sanitizers_.tell([&](auto& each) { each.barrier_released(workgroup); });
}

[[gnu::always_inline]] inline bool Watcher::keeps_course(const Workgroup& workgroup, const Step& step) {
  Course& course = context_.course;
  if (course.is_followed()) {
    if (course.follow(step)) return true;
    leave_course(workgroup);
  }
  course.record(step);
  return false;
}

[[gnu::noinline]] void Watcher::leave_course(const Workgroup& workgroup) {
  Course& course = context_.course;
  if (!course.is_followed()) return;
  course.branch_off();
  if (!past_wave_) past_wave_ = std::make_unique<Wave>();
  Wave& wave = *past_wave_;
  wave.workgroup = workgroup.waves().front()->workgroup;
  context_.guess = nullptr;
  auto footprint = course.footprints().begin();
  for (const auto& [kind, index, op, detail] : course.steps()) {
    wave.index = index;
    switch (kind) {
      case Kind::start:
        start_sanitizers(workgroup);
        break;
      case Kind::skipped_stretch:
      case Kind::entered_stretch:
        wave.set_pair(reg::kExec, detail);
        tell_stretch(wave, *op->stretch);
        break;
      case Kind::instruction:
        wave.set_pair(reg::kExec, detail);
        tell_instruction(wave, *op);
        break;
      case Kind::lds_access:
        context_.footprint = *footprint++;
        tell_access(wave, *op, {.space = Space::lds, .action = static_cast<Action>(detail)});
        break;
      case Kind::run:
        tell_run(wave, *op, op[detail]);
        break;
      case Kind::barrier:
        tell_barrier(workgroup, detail);
        break;
    }
  }
}

void Watcher::give_up_course(const Workgroup& workgroup) {
  leave_course(workgroup);
  context_.course.drop();
}

bool Watcher::loads_taint(const Access& access) {
  const Allocation*& clean = clean_[access.allocation->id % clean_.size()];
  if (clean == access.allocation) return false;
  bool has_shadow = false;
  for (const Taint taint : kAllTaints) {
    const ShadowMemory* shadow = context_.shadows.find(taint, *access.allocation);
    if (shadow != nullptr && shadow->meets(access)) return true;
    has_shadow = has_shadow || shadow != nullptr;
  }
  if (!has_shadow) clean = access.allocation;
  return false;
}

void Watcher::workgroup_started(const Workgroup& workgroup) {
  if (!sanitize_) return;
  ended_waves_ = 0;
  log_attempts_at_start_ = context_.log.attempts();
  context_.pass == Pass::apart ? context_.course.rewind() : context_.course.drop();
  if (!keeps_course(workgroup, {Kind::start, 0, workgroup.dispatch().entry, layout_of(workgroup)}))
    start_sanitizers(workgroup);
}

bool Watcher::skips(const Wave& wave, const Stretch& stretch) {
  Course& course = context_.course;
  const auto step = [&](bool is_skipped) {
    return step_of(is_skipped ? Kind::skipped_stretch : Kind::entered_stretch, wave, *stretch.first, wave.exec());
  };
  if (std::ranges::any_of(stretch.guessers, [&](const Op* op) { return op->unspecified(wave, *op) != nullptr; })) {
    give_up_course(*wave.workgroup);
    return false;
  }
  if (course.is_followed()) {
    if (course.follow(step(true))) return true;
    if (course.follow(step(false))) return false;
    leave_course(*wave.workgroup);
  }
  const bool is_skipped = tell_stretch(wave, stretch);
  course.record(step(is_skipped));
  return is_skipped;
}

void Watcher::before(const Wave& wave, const Op& op) {
  const char* guess = op.unit == Unit::vector_alu && op.unspecified != nullptr ? op.unspecified(wave, op) : nullptr;
  if (guess != nullptr) give_up_course(*wave.workgroup);
  if (keeps_course(*wave.workgroup, step_of(Kind::instruction, wave, op, wave.exec()))) return;
  context_.guess = guess;
  tell_instruction(wave, op);
}

void Watcher::access(const Wave& wave, const Op& op, const Access& access) {
  if (access.stray || access.writes_global_memory()) check_bounds(context_.log, wave, op, access);
  if (access.action == Action::atomic || op.has(cross_lane)) check_alignment(context_.log, wave, op, access);
  if (!access.stray && access.allocation != nullptr &&
      access.allocation->address() == wave.workgroup->dispatch().program->base())
    check_variable(context_, wave, op, access);
  if (!sanitize_) return;
  Course& course = context_.course;
  if (access.space == Space::lds && !access.stray) {
    const Step step = step_of(Kind::lds_access, wave, op, static_cast<uint64_t>(access.action));
    if (course.is_followed() && course.follow(step, access)) return;
    leave_course(*wave.workgroup);
    context_.footprint = footprints_.of(access, wave.workgroup->lds.size());
    course.record(step, context_.footprint);
    return tell_access(wave, op, access);
  }
  if (access.space == Space::global && !access.stray && context_.pass == Pass::apart) {
    // A store of a tainted value has dropped the course by now.
    if (access.action == Action::store) return course.is_followed() ? void() : tell_access(wave, op, access);
    if (!loads_taint(access)) return;
  }
  give_up_course(*wave.workgroup);
  tell_access(wave, op, access);
}

void Watcher::after_memory(const Wave& wave, const Op& op) {
  if (!context_.course.is_followed()) sanitizers_.tell([&](auto& each) { each.after_memory(wave, op); });
}

void Watcher::ran(const Wave& wave, const Op& first, const Op& last) {
  uint32_t& length = run_lengths_[first.index];
  if (length == 0) run_starts_.push_back(first.index);
  length = std::max<uint32_t>(length, &last - &first + 1);
  if (!sanitize_) return;
  Course& course = context_.course;
  if (!keeps_course(*wave.workgroup, step_of(Kind::run, wave, first, &last - &first))) tell_run(wave, first, last);
  // Values then decide what an instruction is.
  if (mode::is_special(wave.mode)) give_up_course(*wave.workgroup);
  if (wave.state != Wave::State::ended) return;
  ended_waves_ |= 1U << wave.index;
  if (std::cmp_less(std::popcount(ended_waves_), wave.workgroup->waves().size()) || course.is_followed()) return;
  if (context_.log.attempts() != log_attempts_at_start_) course.drop();
  course.finish();
}

void Watcher::barrier_released(const Workgroup& workgroup) {
  if (sanitize_ && !keeps_course(workgroup, {Kind::barrier, 0, nullptr, ended_waves_}))
    tell_barrier(workgroup, ended_waves_);
}

void Watcher::faulted(const Wave& wave, const Op& op, const Fault& fault) {
  context_.log.add({fault.kind, Severity::error, {wave, op}}, [&] { return fault.what(); });
}

}  // namespace mxv::sanitizer
