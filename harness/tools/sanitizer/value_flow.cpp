#include "tools/sanitizer/value_flow.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "support/add_once.hpp"

namespace mxv::sanitizer {
namespace {

template <class Visit>
void for_each_successor(const Op& op, Visit visit) {
  const bool branches = op.mnemonic.starts_with("s_cbranch") || op.mnemonic == "s_branch";
  if (branches && op.target != nullptr) visit(*op.target);
  const bool stops = op.mnemonic == "s_branch" || op.mnemonic == "s_endpgm" || op.mnemonic == "s_setpc_b64";
  if (!stops && op.length != 0) visit(*(&op + 1));
}

bool holds_any(const RegisterSet& set, const Operand& operand) {
  for (Register number = operand.first; number < operand.first + operand.count; ++number) {
    if (set.contains(number)) return true;
  }
  return false;
}

/// Follows the result of `source` along every path, calling `visit(op, registers that hold it)` for each memory
/// instruction on the way. Loads and comparisons do not pass it on.
template <class Visit>
void follow(const Op& source, Visit visit) {
  std::unordered_map<const Op*, RegisterSet> arriving;
  std::vector<const Op*> open;
  const auto leave = [&](const Op& op, const RegisterSet& held) {
    for_each_successor(op, [&](const Op& next) {
      if (arriving[&next].add_all(held)) open.push_back(&next);
    });
  };
  RegisterSet first;
  for (unsigned part = 0; part < source.dst.count; ++part) first.insert(source.dst.first + part);
  leave(source, first);
  while (!open.empty()) {
    const Op& op = *open.back();
    open.pop_back();
    RegisterSet held = arriving[&op];
    if (op.action != Action::none) visit(op, held);
    const bool passes = op.action == Action::none && !op.has(compares) &&
                        std::ranges::any_of(op.src, [&](const Operand& each) { return holds_any(held, each); });
    op.use.for_each(&RegisterUse::Word::writes, [&](Register number) {
      if (passes) return held.insert(number);
      if (!op.has(keeps_rest)) held.erase(number);
    });
    leave(op, held);
  }
}

/// The instructions that can follow `from` with no barrier and no memory access between, but for loads like it.
std::set<const Op*> quietly_reachable(const Op& from, const Op& load) {
  constexpr std::size_t kMostInstructions = 96;
  std::set<const Op*> reached;
  std::vector<const Op*> queue{&from};
  for (std::size_t next = 0; next < queue.size() && next < kMostInstructions; ++next) {
    for_each_successor(*queue[next], [&](const Op& op) {
      const bool quiet = op.action == Action::none ? op.mnemonic != "s_barrier" && op.unit != Unit::matrix
                                                   : op.mnemonic == load.mnemonic;
      if (quiet && reached.insert(&op).second) queue.push_back(&op);
    });
  }
  return reached;
}

/// A search or a walk along a list loops too, but moves its address.
bool spins(const Op& load) {
  const std::set<const Op*> after = quietly_reachable(load, load);
  if (!after.contains(&load)) return false;
  std::vector<const Op*> loop;
  for (const Op* op : after) {
    if (quietly_reachable(*op, load).contains(&load)) loop.push_back(op);
  }
  const auto writer_of = [&](const Operand& value) {
    return std::ranges::find_if(loop, [&](const Op* op) { return op != &load && op->dst.overlaps(value); });
  };
  return std::ranges::all_of(std::array{vector_address, scalar_address, scalar_offset}, [&](MemoryOperand part) {
    const auto writer = writer_of(load.src[part]);
    if (writer == loop.end()) return !load.dst.overlaps(load.src[part]);
    const Operand& copied = (*writer)->src[0];
    return (*writer)->mnemonic.starts_with("v_mov_b") && writer_of(copied) == loop.end() && !load.dst.overlaps(copied);
  });
}

// Compilers peel a loop's first pass, so a load that leads straight into a spin counts as part of it.
bool leads_to_spin(const Op& load) {
  if (load.action != Action::load) return false;
  return std::ranges::any_of(quietly_reachable(load, load), [&](const Op* op) {
    return op->mnemonic == load.mnemonic && op->immediate == load.immediate && spins(*op);
  });
}

}  // namespace

bool ValueFlow::polls(const Op& load) {
  const auto [known, is_new] = polls_.try_emplace(load.index);
  if (is_new) known->second = leads_to_spin(program_.ops()[load.index]);
  return known->second;
}

bool ValueFlow::feeds_a_store(const Op& load) {
  const auto [known, is_new] = feeds_a_store_.try_emplace(load.index);
  bool& feeds = known->second;
  if (!is_new) return feeds;
  follow(program_.ops()[load.index], [&](const Op& op, const RegisterSet& held) {
    const bool global = op.unit != Unit::lds && !op.mnemonic.starts_with("scratch_");
    feeds = feeds || (global && op.action != Action::load && holds_any(held, op.src[data]));
  });
  return feeds;
}

// Code finds a variable by adding a constant to the program counter. That constant may include a small offset, so an
// address at or near the edge of a variable may stand for its neighbour too, or for one of the compiler's own tables,
// which have no symbol.
void ValueFlow::find_variables() {
  constexpr uint64_t kLargestFoldedOffset = 64;
  for (const Op& op : program_.ops()) {
    if (op.mnemonic != "s_getpc_b64") continue;
    const Op& sum = *(&op + 1);
    if (sum.mnemonic != "s_add_u32" || sum.src[1].kind != Operand::Kind::constant) continue;
    const uint64_t target = sum.offset + static_cast<int32_t>(sum.src[1].value);
    const bool exact = std::ranges::count(program_.variables(), target, &Variable::offset) != 0;
    std::vector<const Variable*> meant;
    for (const Variable& variable : program_.variables()) {
      const uint64_t reach = exact ? 0 : kLargestFoldedOffset;
      if (target + reach >= variable.offset && target <= variable.offset + variable.size) meant.push_back(&variable);
    }
    std::ranges::sort(meant, {}, [&](const Variable* each) { return target - each->offset >= each->size; });
    if (!exact) meant.push_back(nullptr);
    follow(op, [&](const Op& access, const RegisterSet& held) {
      if (!holds_any(held, access.src[vector_address]) && !holds_any(held, access.src[scalar_address])) return;
      for (const Variable* variable : meant) add_once(variables_[access.index], variable);
    });
  }
}

const std::vector<const Variable*>& ValueFlow::variables_of(const Op& access) {
  if (!std::exchange(has_variables_, true)) find_variables();
  return variables_[access.index];
}

}  // namespace mxv::sanitizer
