#include "emulator/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/isa/table.hpp"
#include "emulator/launch.hpp"
#include "emulator/wave.hpp"

namespace mxv::emulator {
namespace {

// The compiler turns an atomic that the hardware lacks into a plain load and a loop round a compare-and-swap.
Op* swap_after(const Op& load, std::span<Op> following) {
  constexpr std::size_t kReach = 64;
  for (Op& op : following.first(std::min(kReach, following.size()))) {
    if (op.mnemonic == "s_barrier" || op.mnemonic == "s_endpgm") break;
    if (op.action == Action::none || op.unit == Unit::scalar_memory || op.mnemonic.starts_with("scratch_")) continue;
    const bool swaps = op.mnemonic.find("_cmpswap") != std::string::npos || op.mnemonic.starts_with("ds_cmpst_rtn");
    return swaps && op.unit == load.unit && op.size == load.size ? &op : nullptr;
  }
  return nullptr;
}

/// The comparison of what a swap found with the guess that it was given.
Op* test_of(const Op& swap, std::span<Op> following) {
  constexpr std::size_t kReach = 12;
  for (Op& op : following.first(std::min(kReach, following.size()))) {
    const bool of_registers = op.src[0].kind == Operand::Kind::vector && op.src[1].kind == Operand::Kind::vector;
    if (op.has(compares) && (op.src[0].overlaps(swap.dst) || op.src[1].overlaps(swap.dst)))
      return of_registers ? &op : nullptr;
  }
  return nullptr;
}

}  // namespace

Program::Program(std::vector<DisassembledLine> lines, uint64_t base, SourceLookup source,
                 std::vector<Variable> variables)
    : base_(base),
      source_(std::move(source)),
      variables_(std::move(variables)),
      ops_(lines.size() + 1),
      registers_(ops_.size()) {
  uint64_t end = 0;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    DisassembledLine& line = lines[index];
    offsets_.push_back(line.offset);
    end = line.offset + line.length;
    place(index, line.offset, line.length, std::move(line.text));
  }
  place(lines.size(), end, 0, "");
  ops_.back().text = "(the end of the code)";
  ops_.back().execute = [](Wave&, const Op&) {
    throw Fault(FindingKind::crash, "the wave runs past its last instruction");
  };
  for (Op& op : ops_) link(op);
  stretches_ = find_stretches(ops_);
}

void Program::place(std::size_t index, uint64_t offset, uint32_t length, std::string text) {
  Op& op = ops_[index];
  op = isa::decode(std::move(text));
  op.offset = offset;
  op.length = length;
  op.index = static_cast<uint32_t>(index);
  registers_[index] = {};
  for (const Operand& operand : {op.dst, op.src[0], op.src[1], op.src[2], op.src[3], op.src[4]}) {
    if (operand.kind != Operand::Kind::vector) continue;
    uint16_t& count = registers_[index][operand.first / reg::kFirstAgpr];
    count = std::max<uint16_t>(count, operand.first % reg::kFirstAgpr + operand.count);
  }
}

void Program::link(Op& op) {
  const auto after = [&](const Op& each) { return std::span(ops_).subspan(each.index + 1); };
  if (Op* swap = op.action == Action::load ? swap_after(op, after(op)) : nullptr) {
    op.traits |= seeds_swap;
    if (Op* test = test_of(*swap, after(*swap))) {
      for (Op* part : {&op, swap, test}) part->traits |= in_swap_loop;
    }
  }
  for (const std::string_view family :
       {"v_min_", "v_pk_min_", "v_min3_", "v_med3_", "v_cndmask_", "s_min_", "s_cselect_"}) {
    if (op.mnemonic.starts_with(family)) op.traits |= limits_range;
  }
  if (op.has(ends_run)) op.target = at(op.offset + op.length + int64_t{op.immediate[0]} * 4);
}

std::size_t Program::first_from(uint64_t offset) const {
  return std::ranges::lower_bound(offsets_, offset) - offsets_.begin();
}

const Op* Program::at(uint64_t offset) const {
  const std::size_t index = first_from(offset);
  return index < offsets_.size() && offsets_[index] == offset ? &ops_[index] : nullptr;
}

std::span<const Op> Program::ops_of(const KernelInfo& kernel) const {
  const std::size_t first = first_from(kernel.start());
  return ops().subspan(first, std::max(first, first_from(kernel.end)) - first);
}

const Op* Program::first_outside(const KernelInfo& kernel, uint32_t vgprs, uint32_t agprs) const {
  for (std::size_t index = first_from(kernel.start()), end = first_from(kernel.end); index < end; ++index) {
    if (registers_[index][0] > vgprs || registers_[index][1] > agprs) return &ops_[index];
  }
  return nullptr;
}

void Program::patch(std::span<const Patch> patches, std::span<const KernelInfo> kernels) {
  std::vector<std::pair<std::size_t, std::string>> changes;
  for (const Patch& patch : patches) {
    for (const KernelInfo& kernel : kernels) {
      if (kernel.name != patch.kernel && kernel.symbol != patch.kernel) continue;
      const Op* op = at(kernel.entry + patch.offset);
      if (op == nullptr) throw LaunchError(fmt::format("no instruction starts at {}+{:#x}", kernel.name, patch.offset));
      // `s_nop n` counts as n + 1 wait states, so this one is as good as absent.
      changes.emplace_back(op->index, patch.text.empty() ? "s_nop -1" : patch.text);
    }
  }
  const auto rewrite = [&](std::size_t index, std::string text) {
    place(index, ops_[index].offset, ops_[index].length, std::move(text));
    link(ops_[index]);
  };
  for (; !replaced_.empty(); replaced_.pop_back()) rewrite(replaced_.back().first, replaced_.back().second);
  for (auto& [index, text] : changes) {
    replaced_.emplace_back(index, ops_[index].text);
    rewrite(index, std::move(text));
  }
  stretches_ = find_stretches(ops_);
}

}  // namespace mxv::emulator
