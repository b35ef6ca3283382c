#include "emulator/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/isa/table.hpp"
#include "emulator/launch.hpp"
#include "emulator/wave.hpp"

namespace mxv::emulator {
namespace {

// The compiler turns an atomic that the hardware lacks into a plain load and a loop round a compare-and-swap.
bool precedes_swap(const Op& load, std::span<const Op> following) {
  constexpr std::size_t kReach = 64;
  for (const Op& op : following.first(std::min(kReach, following.size()))) {
    if (op.mnemonic == "s_barrier" || op.mnemonic == "s_endpgm") break;
    if (op.action == Action::none || op.unit == Unit::scalar_memory || op.mnemonic.starts_with("scratch_")) continue;
    const bool swaps = op.mnemonic.find("_cmpswap") != std::string::npos || op.mnemonic.starts_with("ds_cmpst_rtn");
    return swaps && op.unit == load.unit && op.size == load.size;
  }
  return false;
}

}  // namespace

Program::Program(std::vector<DisassembledLine> lines, uint64_t base, SourceLookup source)
    : base_(base), source_(std::move(source)), ops_(lines.size() + 1) {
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
}

void Program::place(std::size_t index, uint64_t offset, uint32_t length, std::string text) {
  Op& op = ops_[index];
  op = isa::decode(std::move(text));
  op.offset = offset;
  op.length = length;
  op.index = static_cast<uint32_t>(index);
}

void Program::link(Op& op) const {
  if (op.action == Action::load && precedes_swap(op, ops().subspan(op.index + 1))) op.traits |= seeds_swap;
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

void Program::patch(std::span<const Patch> patches, std::span<const KernelInfo> kernels) {
  const auto rewrite = [&](std::size_t index, std::string text) {
    place(index, ops_[index].offset, ops_[index].length, std::move(text));
    link(ops_[index]);
  };
  for (; !replaced_.empty(); replaced_.pop_back()) rewrite(replaced_.back().first, replaced_.back().second);
  for (const Patch& patch : patches) {
    for (const KernelInfo& kernel : kernels) {
      if (kernel.name != patch.kernel && kernel.symbol != patch.kernel) continue;
      const Op* op = at(kernel.entry + patch.offset);
      if (op == nullptr) throw LaunchError(fmt::format("no instruction starts at {}+{:#x}", kernel.name, patch.offset));
      replaced_.emplace_back(op->index, op->text);
      // `s_nop n` counts as n + 1 wait states, so this one is as good as absent.
      rewrite(op->index, patch.text.empty() ? "s_nop -1" : patch.text);
    }
  }
}

}  // namespace mxv::emulator
