#include "mutate/redundancy.hpp"

#include <algorithm>
#include <set>

#include "mutate/flow.hpp"

namespace mxv::mutate {
namespace {

using Flow = std::vector<Node>;

/// No wait can name a larger count, so older operations need not be told apart.
constexpr int kOldest = 63;

/// Whether `wait` proves an operation complete after which `younger` more have entered its queue.
bool completes(const Assembly& wait, Queue queue, int younger) {
  if (wait.mnemonic != "s_waitcnt") return false;
  const auto global = wait.wait_count("vmcnt");
  const auto lgkm = wait.wait_count("lgkmcnt");
  switch (queue) {
    case Queue::global:
      return global && *global <= younger && *global < 63;
    case Queue::lds:
      return lgkm && *lgkm <= younger && *lgkm < 15;
    case Queue::scalar:
      return lgkm == 0;
    default:
      return global == 0 && lgkm == 0;
  }
}

/// Whether `later` could tell that `operation` is still in flight, or let another wave tell. No address is known, so
/// any two accesses to one memory are taken to meet.
bool could_notice(const Node& later, const Node& operation) {
  if (operation.destination && later.uses(*operation.destination)) return true;
  if (later.is_barrier() || later.writes_global) return true;
  if (operation.touches_lds && later.touches_lds) return later.queue != Queue::lds || operation.queue != Queue::lds;
  return operation.writes_global && later.queue != Queue::none;
}

enum class Exposure { never_late, harmless, noticed };

/// Follows one operation down every path. It is late from where the original wait would have completed it and the
/// weakened one does not, until some wait does.
Exposure follow(const Flow& flow, std::size_t issued_at, std::size_t weakened_at, const Assembly& weakened) {
  struct State {
    std::size_t index;
    int younger;
    bool late;
    auto operator<=>(const State&) const = default;
  };
  const Node& operation = flow[issued_at];
  std::set<State> seen;
  std::vector<State> open;
  const auto go_on = [&](const State& from) {
    for (const std::size_t successor : flow[from.index].successors) {
      const State next = {successor, from.younger, from.late};
      if (seen.insert(next).second) open.push_back(next);
    }
  };

  Exposure exposure = Exposure::never_late;
  go_on({issued_at, 0, false});
  while (!open.empty()) {
    State state = open.back();
    open.pop_back();
    const Node& node = flow[state.index];
    if (completes(state.index == weakened_at ? weakened : node.assembly, operation.queue, state.younger)) continue;
    if (completes(node.assembly, operation.queue, state.younger)) {
      state.late = true;
      exposure = Exposure::harmless;
    }
    if (state.late && could_notice(node, operation)) return Exposure::noticed;
    if (node.queue == operation.queue) state.younger = std::min(state.younger + 1, kOldest);
    go_on(state);
  }
  return exposure;
}

std::optional<std::string> prove_wait(const Flow& flow, std::size_t index, const Assembly& weakened) {
  Exposure worst = Exposure::never_late;
  for (std::size_t issued_at = 0; issued_at < flow.size(); ++issued_at) {
    if (flow[issued_at].queue != Queue::none) worst = std::max(worst, follow(flow, issued_at, index, weakened));
  }
  if (worst == Exposure::noticed) return std::nullopt;
  return worst == Exposure::never_late ? "on every path, the weaker wait completes the same operations"
                                       : "on every path, nothing depends on the late operation before the next wait";
}

/// Whether some path from `start` along `edges` meets a node that has `property`.
bool reaches(const Flow& flow, std::size_t start, std::vector<std::size_t> Node::* edges, bool Node::* property) {
  std::vector<bool> seen(flow.size());
  std::vector<std::size_t> open = flow[start].*edges;
  while (!open.empty()) {
    const std::size_t index = open.back();
    open.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    if (flow[index].*property) return true;
    open.insert(open.end(), (flow[index].*edges).begin(), (flow[index].*edges).end());
  }
  return false;
}

/// Waves may meet at different barriers, so the search does not stop at the next one: only a barrier that lies
/// outside all use of LDS is proven idle.
std::optional<std::string> prove_barrier(const Flow& flow, std::size_t index) {
  if (reaches(flow, index, &Node::predecessors, &Node::writes_global)) return std::nullopt;
  if (reaches(flow, index, &Node::successors, &Node::touches_lds)) return std::nullopt;
  return "no path writes global memory before it, and none touches LDS after it";
}

}  // namespace

std::optional<std::string> prove_redundant(const KernelListing& listing, const Mutant& mutant) {
  if (!is_synchronization(mutant.kind)) return std::nullopt;
  const auto flow = flow_of(listing);
  if (!flow) return std::nullopt;
  const auto& instructions = listing.instructions;
  const std::size_t index =
      std::ranges::find(instructions, mutant.original.offset, &ListedInstruction::offset) - instructions.begin();
  return mutant.kind == Kind::wait ? prove_wait(*flow, index, Assembly(mutant.text)) : prove_barrier(*flow, index);
}

}  // namespace mxv::mutate
