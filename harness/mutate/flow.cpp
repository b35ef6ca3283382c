#include "mutate/flow.hpp"

#include <algorithm>
#include <initializer_list>

namespace mxv::mutate {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

Queue queue_of(std::string_view mnemonic) {
  if (starts_with_any(mnemonic, {"global_", "buffer_", "tbuffer_", "scratch_"})) return Queue::global;
  if (mnemonic.starts_with("ds_")) return Queue::lds;
  if (mnemonic.starts_with("flat_")) return Queue::flat;
  const bool scalar = starts_with_any(mnemonic, {"s_load", "s_store", "s_buffer_", "s_scratch_", "s_atomic", "s_dcache",
                                                 "s_memtime", "s_memrealtime", "s_sendmsg"});
  return scalar ? Queue::scalar : Queue::none;
}

Node node_of(std::string_view text) {
  Node node{Assembly(text)};
  const Assembly& assembly = node.assembly;
  node.queue = queue_of(assembly.mnemonic);
  if (node.queue == Queue::none) return node;

  const bool into_lds = contains(assembly.mnemonic, "_load_lds") || assembly.has_modifier("lds");
  const bool stores = contains(assembly.mnemonic, "_store") || assembly.mnemonic.starts_with("ds_write");
  node.touches_lds = into_lds || node.queue == Queue::lds || node.queue == Queue::flat;
  node.writes_global = node.queue != Queue::lds && !contains(assembly.mnemonic, "_load");
  // An atomic that returns nothing is taken to fill its first operand too, which can only prevent a proof.
  if (!into_lds && !stores && !assembly.operands.empty()) node.destination = registers_of(assembly.operands.front());
  return node;
}

/// A branch counts signed words from the instruction after it.
std::optional<std::size_t> branch_target(const KernelListing& listing, std::size_t index, const Assembly& branch) {
  const auto distance = branch.operands.size() == 1 ? integer_of(branch.operands.front()) : std::nullopt;
  if (!distance) return std::nullopt;
  const auto& instructions = listing.instructions;
  const uint64_t offset = instructions[index].offset + 4 * (int64_t{static_cast<int16_t>(*distance)} + 1);
  const auto target = std::ranges::find(instructions, offset, &ListedInstruction::offset);
  if (target == instructions.end()) return std::nullopt;
  return target - instructions.begin();
}

}  // namespace

bool Node::uses(const RegisterRange& registers) const {
  const bool implicit_vcc = starts_with_any(assembly.mnemonic, {"s_cbranch_vcc", "v_div_fmas"});
  if (implicit_vcc && registers.overlaps(*registers_of("vcc"))) return true;
  return std::ranges::any_of(assembly.operands, [&](const std::string& operand) {
    const auto named = registers_of(operand);
    return named && named->overlaps(registers);
  });
}

std::optional<std::vector<Node>> flow_of(const KernelListing& listing) {
  std::vector<Node> nodes;
  nodes.reserve(listing.instructions.size());
  for (const ListedInstruction& instruction : listing.instructions) nodes.push_back(node_of(instruction.text));

  for (std::size_t index = 0; index < nodes.size(); ++index) {
    Node& node = nodes[index];
    const std::string& mnemonic = node.assembly.mnemonic;
    if (starts_with_any(mnemonic, {"s_setpc", "s_swappc", "s_call", "s_set_gpr_idx", "s_movrel"})) return std::nullopt;
    if (starts_with_any(mnemonic, {"s_branch", "s_cbranch"})) {
      const auto target = branch_target(listing, index, node.assembly);
      if (!target) return std::nullopt;
      node.successors.push_back(*target);
    }
    const bool falls_through = mnemonic != "s_branch" && mnemonic != "s_endpgm" && index + 1 < nodes.size();
    if (falls_through) node.successors.push_back(index + 1);
    for (const std::size_t successor : node.successors) nodes[successor].predecessors.push_back(index);
  }
  return nodes;
}

}  // namespace mxv::mutate
