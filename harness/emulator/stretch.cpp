#include "emulator/stretch.hpp"

#include <algorithm>
#include <tuple>

#include "emulator/isa/vector_direct.hpp"
#include "emulator/workgroup.hpp"
#include "support/cpu_path.hpp"

namespace mxv::emulator {
namespace {

bool only_computes(const Op& op) {
  return op.unit < Unit::scalar_memory && !op.has(ends_run | assumed) && op.refusal.empty();
}

const Operand& last_source(const Op& op) { return op.src[op.sources - 1]; }

bool can_join(const Stretch& stretch, const Op& op) {
  if (op.has(waits) || stretch.use.writes(reg::kExec) || stretch.use.writes(reg::kExec + 1)) return false;
  if (op.unspecified == nullptr) return true;
  const Operand& source = last_source(op);
  for (Register number = source.first; number < source.first + source.count; ++number) {
    if (stretch.use.writes(number)) return false;
  }
  return true;
}

bool guess_alike(const Op& first, const Op& second) {
  const auto facts = [](const Op& op) {
    const Operand& source = last_source(op);
    return std::tuple(op.unspecified, source.kind, source.first, source.count, source.value);
  };
  return facts(first) == facts(second);
}

void append(Stretch& stretch, const Op& op) {
  stretch.end = &op + 1;
  stretch.passes_exec = stretch.passes_exec || op.has(cross_lane | ignores_exec);
  if (op.unit != Unit::control || !op.use.words().empty()) stretch.work.push_back(&op);
  const auto stands_for_it = [&](const Op* other) { return guess_alike(*other, op); };
  if (op.unspecified != nullptr && std::ranges::none_of(stretch.guessers, stands_for_it))
    stretch.guessers.push_back(&op);
  op.use.for_each(&RegisterUse::Word::reads, [&](Register number) {
    if (!stretch.use.writes(number)) stretch.use.add(number, 1, false);
  });
  op.use.for_each(&RegisterUse::Word::writes, [&](Register number) {
    if (is_vector(number) && !stretch.use.writes(number)) stretch.written_rows.push_back(number);
    stretch.use.add(number, 1, true);
  });
}

void save_rows(Wave& wave, std::span<const Register> numbers) {
  for (Row* spare = wave.workgroup->spare_rows.data(); const Register number : numbers) *spare++ = wave.rows[number];
}

void restore_rows(Wave& wave, std::span<const Register> numbers, LaneMask lanes) {
  for (const Row* spare = wave.workgroup->spare_rows.data(); const Register number : numbers)
    merge(wave.rows[number], *spare++, lanes);
}

}  // namespace

void Stretch::run(Wave& wave, const Op*& current) const {
  const LaneMask exec = wave.exec();
  // Where no lane looks at another, the inactive ones may compute too, and get their old values back at the end.
  const bool restores = exec != kAllLanes && !passes_exec;
  if (restores) PerCpuPath<save_rows>::select()(wave, written_rows);
  const uint32_t tested =
      exec != kAllLanes && !restores ? 0 : is_direct | (mode::is_plain(wave.mode) ? 0U : obeys_mode);
  for (const Op* op : work) {
    if ((op->traits & tested) == is_direct) {
      isa::execute_directly(wave, *op, exec);
    } else {
      current = op;
      op->execute(wave, *op);
    }
  }
  if (restores) PerCpuPath<restore_rows>::select()(wave, written_rows, ~exec);
}

std::deque<Stretch> find_stretches(std::span<Op> ops) {
  std::vector<bool> is_target(ops.size());
  for (const Op& op : ops) {
    if (op.target != nullptr) is_target[op.target->index] = true;
  }
  std::deque<Stretch> stretches;
  for (Op& op : ops) {
    op.stretch = nullptr;
    if (!only_computes(op)) continue;
    if (stretches.empty() || stretches.back().end != &op || is_target[op.index] || !can_join(stretches.back(), op))
      op.stretch = &stretches.emplace_back(Stretch{.first = &op});
    append(stretches.back(), op);
  }
  return stretches;
}

}  // namespace mxv::emulator
