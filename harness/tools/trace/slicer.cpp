// A backward slice, bit by bit. A question is "what went into these bits of what this event wrote?". Its answer is a
// node whose children are further questions, and each question is answered once. Memory instructions only move bits;
// matrix and dot instructions give one product for each k; any other instruction is probed. Chains are as long as K,
// so there is a list of open questions and no recursion.
#include "tools/trace/slicer.hpp"

#include <algorithm>
#include <unordered_map>

#include "emulator/isa/matrix_terms.hpp"
#include "emulator/observer.hpp"
#include "tools/trace/arithmetic.hpp"
#include "tools/trace/prober.hpp"

namespace mxv::trace {
namespace {

using namespace emulator;
using Kind = Slice::Kind;
using NodeId = uint32_t;
using Children = std::vector<NodeId>;

constexpr std::size_t kMostNodes = 1'200'000;
constexpr NodeId kNoNode = UINT32_MAX;

struct Question {
  enum class Place : uint8_t {
    in_register,
    stored,  ///< Among the bytes that it wrote to memory; or in an input.
    factor,  ///< An element of a matrix instruction, with its scale.
  };

  Writer writer;
  /// A register's number, or the position of four bytes.
  int32_t position;
  uint32_t bits;
  uint8_t lane;
  Place place;
  bool operator==(const Question&) const = default;
};

struct QuestionHash {
  std::size_t operator()(const Question& question) const {
    const uint64_t where =
        uint64_t{question.writer} << 32 | static_cast<uint32_t>(question.position) << 6 | question.lane;
    return (where * 0x9E3779B97F4A7C15 >> 20) + question.bits * uint64_t{0x85EBCA6B};
  }
};

/// Gathers bits of memory into as few questions as there are dwords.
class StoredBits {
 public:
  void add(Cell cell, unsigned bit) {
    if (cell.writer == kConstant) return;
    const int32_t position = cell.writer < kFirstInput ? 0 : cell.position;
    const auto same = [&](const Question& each) {
      return each.writer == cell.writer && each.position == (position & ~3);
    };
    auto found = std::ranges::find_if(questions, same);
    if (found == questions.end())
      found = questions.insert(found, {cell.writer, position & ~3, 0, 0, Question::Place::stored});
    found->bits |= 1U << ((position & 3) * 8 + bit);
  }

  std::vector<Question> questions;
};

Cell loaded_cell(const Event& event, unsigned staged) {
  for (const Run& run : event.runs) {
    if (staged - run.staged < run.length)
      return {run.from.writer, static_cast<int32_t>(run.from.position + staged - run.staged)};
  }
  return {};
}

bool names(const Operand& operand, Register number) { return operand.overlaps({.first = number, .count = 1}); }

/// Those of the nearest instruction before an access that writes its address.
std::vector<SourceLocation> lines_of_address(const Program& program, const Op& op) {
  constexpr unsigned kFarthest = 64;
  const auto writes = [&](const Op& earlier, MemoryOperand operand) {
    return op.src[operand].count != 0 && earlier.use.writes(op.src[operand].first);
  };
  for (unsigned back = 1; op.action != Action::none && back <= std::min(kFarthest, op.index); ++back) {
    const Op& earlier = program.ops()[op.index - back];
    if (writes(earlier, vector_address) || (!op.has(through_descriptor) && writes(earlier, scalar_address)))
      return program.lines_of(earlier);
  }
  return {};
}

/// An access that the compiler has moved may have no line. That of its address is then the next best.
Slice::Site site_of(const Kernel& kernel, const Event& event) {
  Slice::Site site{kernel.name, event.op->offset - kernel.entry, step_of(event), kernel.program->lines_of(*event.op)};
  const std::vector<SourceLocation> address = lines_of_address(*kernel.program, *event.op);
  site.has_own_line = !site.lines.empty();
  if (!site.has_own_line) site.lines = address;
  if (site.step == Slice::Step::load && !address.empty() && address[0].file == site.lines[0].file)
    site.address_line = address[0].line;
  return site;
}

Kind kind_of(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::add ? Kind::add : arithmetic == Arithmetic::extreme ? Kind::extreme : Kind::other;
}

class Slicer {
 public:
  explicit Slicer(const Recording& recording) : recording_(recording), prober_(recording) {}

  Slice slice(const std::array<Cell, 4>& cells, uint32_t bits) {
    StoredBits wanted;
    for_each_bit(bits, [&](unsigned bit) { wanted.add(cells[bit / 8], bit % 8); });
    const Children roots = ask_all(wanted);
    while (!open_.empty()) {
      if (nodes_.size() > kMostNodes) return {.failure = "too much goes into one output"};
      const auto [question, id] = open_.back();
      open_.pop_back();
      Slice::Node node = answer(question);
      nodes_[id] = std::move(node);
    }
    if (roots.empty()) return {};
    if (std::ranges::count(nodes_, Kind::unwritten, &Slice::Node::kind) != 0) {
      for (const Event& event : recording_.events) {
        if (event.in_lds && event.op->action == Action::store) node_at(event, 0, Kind::other);
      }
    }
    return ordered(roots.size() == 1 ? roots[0] : add_node({.site = nodes_[roots[0]].site, .children = roots}));
  }

 private:
  NodeId add_node(Slice::Node node) {
    nodes_.push_back(std::move(node));
    return static_cast<NodeId>(nodes_.size() - 1);
  }

  NodeId ask(const Question& question) {
    const auto [entry, added] = asked_.try_emplace(question);
    if (added) open_.emplace_back(question, entry->second = add_node({}));
    return entry->second;
  }

  Children ask_all(const StoredBits& stored) {
    Children children;
    for (const Question& question : stored.questions) children.push_back(ask(question));
    return children;
  }

  /// Adds the question of who wrote bits that `reader` read, unless they are constant.
  void ask_about(const Event& reader, RegisterBits source, Children& children) {
    const Read* read = reader.read_of(source.number);
    if (source.bits == 0 || read == nullptr || !has_lane(read->data, source.lane)) return;
    while (is_vector(source.number) && !has_lane(recording_.at(read->writer).written_lanes(), source.lane))
      read = recording_.at(read->writer).read_of(source.number);
    // Any bit of a sum or a product needs the whole of it, and must lead to the same node.
    const Op& op = *recording_.at(read->writer).op;
    const bool whole_values = op.action == Action::none && arithmetic(op) != Arithmetic::none;
    const bool in_halves = is_packed(op.dst.type) && op.dst.type != Type::pk_f32;
    const bool floats = op.unit == Unit::matrix || op.mnemonic.find("_f") != std::string::npos;
    for (uint32_t part : {source.bits & (in_halves ? 0xFFFFU : ~0U), source.bits & (in_halves ? 0xFFFF0000U : 0)}) {
      if (part == 0) continue;
      if (whole_values && floats && op.dst.field.whole() && !op.has(keeps_rest))
        part = !in_halves ? ~0U : part <= 0xFFFF ? 0xFFFF : 0xFFFF0000;
      const auto lane = static_cast<uint8_t>(is_vector(source.number) ? source.lane : 0);
      children.push_back(ask({read->writer, source.number, part, lane, Question::Place::in_register}));
    }
  }

  Arithmetic arithmetic(const Op& op) {
    const auto [entry, added] = arithmetic_.try_emplace(&op);
    if (added) entry->second = arithmetic_of(op);
    return entry->second;
  }

  Slice::Node node_at(const Event& event, unsigned lane, Kind kind, Children children = {}) {
    const auto [entry, added] = site_of_.try_emplace(event.op, static_cast<uint32_t>(sites_.size()));
    if (added) sites_.push_back(site_of(recording_.kernels[event.kernel], event));
    return {.kind = kind, .lane = static_cast<uint8_t>(lane), .site = entry->second, .children = std::move(children)};
  }

  Slice::Node answer(const Question& question) {
    if (question.writer < kFirstInput)
      return {.kind = question.writer == kUnwritten ? Kind::unwritten
                      : question.writer == kStray   ? Kind::stray
                                                    : Kind::opaque};
    if (question.writer < kFirstEvent)
      return {.kind = Kind::input,
              .input = question.writer - kFirstInput,
              .offset = question.position,
              .bits = question.bits};
    const Event& event = recording_.at(question.writer);
    const Op& op = *event.op;
    if (question.place == Question::Place::stored) return stored(event, question);
    const RegisterBits result{static_cast<Register>(question.position), question.lane, question.bits};
    if (op.action != Action::none) return delivered(event, result);
    if (op.unit == Unit::matrix) return matrix_sum(question.writer, result);
    return arithmetic(op) == Arithmetic::dot ? dot_sum(event, result) : computed(event, result);
  }

  /// The children of some staged bits of a load. One that found only constants looked them up in a table.
  Children loaded(const Event& event, const std::vector<unsigned>& staged_bits) {
    StoredBits found;
    for (const unsigned bit : staged_bits) found.add(loaded_cell(event, bit / 8), bit % 8);
    Children children = ask_all(found);
    if (!children.empty() || staged_bits.empty() || event.op->action != Action::load) return children;
    const auto lane = static_cast<uint8_t>(staged_bits[0] / 8 / lane_stride(*event.op));
    for (const MemoryOperand operand : {vector_address, scalar_address, scalar_offset}) {
      if (const Operand& address = event.op->src[operand]; address.count != 0)
        ask_about(event, {address.first, lane, ~0U}, children);
    }
    return children;
  }

  Slice::Node delivered(const Event& event, RegisterBits result) {
    const Op& op = *event.op;
    std::vector<unsigned> staged;
    for_each_bit(result.bits, [&](unsigned bit) {
      const int from = is_vector(result.number) ? prober_.staged_bits(op, result.number, result.lane)[bit]
                                                : static_cast<int>(32 * (result.number - op.dst.first) + bit);
      if (from >= 0) staged.push_back(from);
    });
    return node_at(event, result.lane, Kind::other, loaded(event, staged));
  }

  Slice::Node stored(const Event& event, const Question& question) {
    const Op& op = *event.op;
    const auto lane = static_cast<uint8_t>(question.position / lane_stride(op));
    const unsigned part = question.position % lane_stride(op) / 4;
    const bool swaps = op.mnemonic.find("swap") != std::string::npos ||
                       op.mnemonic.find("cmpst") != std::string::npos || op.mnemonic.find("xchg") != std::string::npos;
    Children children;
    if (op.action != Action::store && !swaps) {
      std::vector<unsigned> staged;
      for_each_bit(question.bits, [&](unsigned bit) {
        if (bit < 8U * op.size) staged.push_back(8 * question.position + bit);
      });
      children = loaded(event, staged);
    }
    if (op.action != Action::load) {
      // ds_cmpst takes the value to compare with first.
      const bool second = part >= op.src[data].count || (op.unit == Unit::lds && swaps && op.src[second_data]);
      const Operand& source = op.src[second ? second_data : data];
      ask_about(event,
                {static_cast<Register>(source.first + part % source.count), lane, question.bits << source.field.shift},
                children);
    }
    return node_at(event, lane, kind_of(arithmetic(op)), std::move(children));
  }

  std::optional<float> float_result(const Event& event, RegisterBits result) {
    const Type type = event.op->dst.type;
    if (type != Type::f32 && type != Type::pk_f32) return std::nullopt;
    return std::bit_cast<float>(prober_.result(event, result.number, result.lane));
  }

  /// The value of a source of a float32 instruction, as it is multiplied.
  std::optional<float> float_source(const Event& event, const Operand& source, RegisterBits result) {
    if ((source.type != Type::f32 && source.type != Type::pk_f32) || source.widen || event.op->has(uses_dpp) ||
        !source.field.whole() || source.abs)
      return std::nullopt;
    const bool high = result.number != event.op->dst.first;
    const bool from_high = source.type == Type::pk_f32 && (high ? source.high_from_high : source.low_from_high);
    const auto value = std::bit_cast<float>(prober_.before(event).read(source, result.lane, from_high ? 1 : 0));
    return (high ? source.neg_high : source.neg) ? -value : value;
  }

  Slice::Node computed(const Event& event, RegisterBits result) {
    const Op& op = *event.op;
    Children children;
    if (event.read_of(reg::kExec) != nullptr && op.unit == Unit::vector_alu &&
        op.src[0].kind == Operand::Kind::constant && op.sources == 1) {
      ask_about(event, {static_cast<Register>(reg::kExec + result.lane / 32), 0, 1U << result.lane % 32}, children);
      return node_at(event, result.lane, Kind::other, children);
    }
    const std::vector<RegisterBits>& sources = prober_.sources(event, result);
    const auto from = [&](const Operand& operand) {
      Children found;
      for (const RegisterBits& source : sources) {
        if (names(operand, source.number)) ask_about(event, source, found);
      }
      return found;
    };
    const Arithmetic kind = arithmetic(op);
    const bool has_two_factors = (kind == Arithmetic::multiply || kind == Arithmetic::multiply_add) &&
                                 !op.has(keeps_rest | uses_dpp) && !op.src[0].overlaps(op.src[1]);
    if (!has_two_factors) {
      for (const RegisterBits& source : sources) ask_about(event, source, children);
      if (kind != Arithmetic::add) return node_at(event, result.lane, kind_of(kind), std::move(children));
    } else {
      Slice::Node product = node_at(event, result.lane, Kind::multiply);
      bool muted = false;
      for (const Operand& operand : {op.src[0], op.src[1]}) {
        Slice::Node factor = node_at(event, result.lane, Kind::other, from(operand));
        factor.value = float_source(event, operand, result);
        muted = muted || (factor.children.empty() && factor.value == 0.0F);
        product.children.push_back(add_node(std::move(factor)));
      }
      if (muted) product.children.clear();
      if (kind == Arithmetic::multiply) return product;
      children = from(op.src[2]);
      children.push_back(add_node(std::move(product)));
    }
    const bool floats = op.mnemonic.find("_f") != std::string::npos;
    Slice::Node sum = node_at(event, result.lane, floats ? Kind::add : Kind::other, std::move(children));
    sum.value = float_result(event, result);
    return sum;
  }

  Slice::Node dot_sum(const Event& event, RegisterBits result) {
    const Op& op = *event.op;
    Slice::Node sum = node_at(event, result.lane, Kind::add);
    const unsigned width = dot_width(op);
    for (unsigned shift = 0; shift < 32; shift += width) {
      Slice::Node product = node_at(event, result.lane, Kind::multiply);
      for (const Operand& operand : {op.src[0], op.src[1]}) {
        if (operand.count != 0)
          ask_about(event, {operand.first, result.lane, ((1U << width) - 1) << shift}, product.children);
      }
      sum.children.push_back(add_node(std::move(product)));
    }
    if (op.src[2].count != 0) ask_about(event, {op.src[2].first, result.lane, ~0U}, sum.children);
    sum.value = float_result(event, result);
    return sum;
  }

  NodeId matrix_factor(Writer writer, unsigned side, const isa::MatrixFactor& factor) {
    const Question question{writer, static_cast<int32_t>(side), factor.first_bit, factor.lane, Question::Place::factor};
    if (const auto known = asked_.find(question); known != asked_.end()) return known->second;
    const Event& event = recording_.at(writer);
    Slice::Node element = node_at(event, factor.lane, Kind::other);
    const auto first = static_cast<Register>(event.op->src[side].first + factor.first_bit / 32);
    const uint64_t bits = ((uint64_t{1} << factor.width) - 1) << factor.first_bit % 32;
    ask_about(event, {first, factor.lane, static_cast<uint32_t>(bits)}, element.children);
    ask_about(event, {static_cast<Register>(first + 1), factor.lane, static_cast<uint32_t>(bits >> 32)},
              element.children);
    if (const Operand& scale = event.op->src[3 + side]; scale.count != 0) {
      const uint32_t scale_bits = scale.kind == Operand::Kind::vector ? scale.field.mask() : 0xFFU << 23;
      ask_about(event, {scale.first, factor.scale_lane, scale_bits}, element.children);
    }
    element.value = factor.value;
    return asked_[question] = add_node(std::move(element));
  }

  Slice::Node matrix_sum(Writer writer, RegisterBits result) {
    const Event& event = recording_.at(writer);
    const Op& op = *event.op;
    const unsigned part = result.number - op.dst.first;
    const std::vector<isa::MatrixTerm> terms = isa::matrix_terms(prober_.before(event), op, part, result.lane);
    if (terms.empty()) return {.kind = Kind::opaque};
    Slice::Node sum = node_at(event, result.lane, Kind::add);
    double total =
        std::bit_cast<float>(prober_.before(event).read(op.src[2], result.lane, op.src[2].count != 0 ? part : 0));
    if (op.src[2].count != 0)
      ask_about(event, {static_cast<Register>(op.src[2].first + part), result.lane, ~0U}, sum.children);
    for (const isa::MatrixTerm& term : terms) {
      const Children factors{matrix_factor(writer, 0, term[0]), matrix_factor(writer, 1, term[1])};
      sum.children.push_back(add_node(node_at(event, result.lane, Kind::multiply, factors)));
      total += double{term[0].value} * term[1].value;
    }
    if (op.mnemonic.find("_i8") == std::string::npos) sum.value = static_cast<float>(total);
    return sum;
  }

  /// Puts children first, and drops what turned out to depend on no input.
  Slice ordered(NodeId root) {
    Slice slice{.sites = std::move(sites_)};
    std::vector<NodeId> place(nodes_.size(), kNoNode);
    std::vector<uint32_t> visited_children(nodes_.size());
    std::vector<bool> seen(nodes_.size());
    for (std::vector<NodeId> path{root}; !path.empty();) {
      const NodeId id = path.back();
      Slice::Node& node = nodes_[id];
      if (visited_children[id] < node.children.size()) {
        const NodeId child = node.children[visited_children[id]++];
        if (!seen[child]) path.push_back(child);
        seen[child] = true;
        continue;
      }
      path.pop_back();
      for (NodeId& child : node.children) child = place[child];
      std::erase(node.children, kNoNode);
      if (node.children.empty() && node.kind >= Kind::other) continue;
      place[id] = static_cast<NodeId>(slice.nodes.size());
      slice.nodes.push_back(std::move(node));
    }
    return slice;
  }

  const Recording& recording_;
  Prober prober_;
  std::vector<Slice::Node> nodes_;
  std::vector<Slice::Site> sites_;
  std::unordered_map<const Op*, uint32_t> site_of_;
  std::unordered_map<const Op*, Arithmetic> arithmetic_;
  std::unordered_map<Question, NodeId, QuestionHash> asked_;
  std::vector<std::pair<Question, NodeId>> open_;
};

}  // namespace

Slice slice_back(const Recording& recording, const std::array<Cell, 4>& cells, uint32_t bits) {
  return Slicer(recording).slice(cells, bits);
}

}  // namespace mxv::trace
