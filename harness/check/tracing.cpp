#include "check/tracing.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mxv::check {
namespace {

using operations::Operand;
using operations::trace::Trace;
using reference::Position;

/// Past this, recording would fill its memory before it got anywhere.
constexpr double kMostTracedWork = 4e9;
/// Keeps a second look, at a larger case, to a fraction of a second.
constexpr double kMostRoomyWork = 4e6;

/// Records one call with a wrong output, as often as there are questions about it.
class Tracer {
 public:
  /// `blames_loads` says that another case has shown the stores to be right.
  Tracer(Session& session, const Entry& entry, const Evidence& evidence, bool blames_loads = false)
      : session_(session),
        evidence_(evidence),
        inputs_(*evidence.expected->inputs),
        operation_(entry.operation()),
        call_{entry, &inputs_},
        blames_loads_(blames_loads) {
    for (const Operand& operand : operation_.operands) {
      const auto part = operation_.parts.find(operand.laid_out_from.empty() ? operand.name : operand.laid_out_from);
      if (part == operation_.parts.end() || !entry.takes(operand.name)) continue;
      call_.trace.inputs.push_back(operand.name);
      buffers_.push_back(buffer_of(operand, part->second));
    }
  }

  /// Of the first wrong output, or of the last if that tells more: at the far edge a wrong load often leaves its
  /// buffer, which a wrong store does not explain. None if no output was written wrongly.
  std::optional<Trace> best_trace(bool must_decide = true) {
    const std::span<const diagnose::Cell> cells = evidence_.errors.flat();
    const auto is_wrong = [](auto cell) { return cell != diagnose::Cell::right && cell != diagnose::Cell::unwritten; };
    const std::size_t first = std::ranges::find_if(cells, is_wrong) - cells.begin();
    if (first == cells.size()) return std::nullopt;
    const std::size_t last = cells.rend() - std::find_if(cells.rbegin(), cells.rend(), is_wrong) - 1;
    const auto rank_of = [](const Trace& each) { return each.operand.empty() ? 2 : each.is_ambiguous ? 1 : 0; };
    Trace best = trace(first);
    if (last == first || rank_of(best) == 0 || (best.operand.empty() && !must_decide)) return best;
    return std::ranges::min(best, trace(last), {}, rank_of);
  }

 private:
  operations::trace::Input buffer_of(const Operand& operand, operations::trace::Part part) const {
    const io::Dims shape = stored_shape(operand, inputs_.recipe.sizes);
    const std::size_t pitch = row_pitch(call_, operand);
    const std::size_t width = size_of(operand.dtype);
    const auto map = map_of(operand, inputs_.recipe.sizes);
    const auto position_of = [=](std::size_t offset) -> std::optional<Position> {
      if (map)
        return map->is_padding(map->position_at(offset)) ? std::nullopt : std::optional(map->position_at(offset));
      if (offset % pitch >= shape.back() * width) return std::nullopt;
      const std::size_t rows = shape.size() > 1 ? shape.end()[-2] : 1;
      return Position{offset / pitch % rows, offset % pitch, offset / pitch / rows};
    };
    return {operand.name, part.tensor, static_cast<unsigned>(part.code_bits != 0 ? part.code_bits : 8 * width),
            io::element_count(shape) / shape.back() * pitch, position_of};
  }

  Slice slice(std::size_t row, std::size_t index, std::size_t col, std::size_t bits) {
    const Operand& output = operation_.operands[operation_.operands.size() - evidence_.outputs.size() + index];
    const auto map = map_of(output, inputs_.recipe.sizes);
    const std::size_t byte = col * bits / 8;
    call_.trace.output = output.name;
    call_.trace.offset = map ? map->offset_of({row, byte}) : row * row_pitch(call_, output) + byte;
    call_.trace.bits = static_cast<std::uint32_t>(((std::uint64_t{1} << bits) - 1) << col * bits % 8);
    const CallResult result = session_.run(call_);
    const auto is_same = [](const Output& left, const Output& right) {
      return std::ranges::equal(left.plain.bytes, right.plain.bytes);
    };
    if (!std::ranges::equal(result.outputs, evidence_.outputs, is_same))
      return {.failure = "run again, the case gave other outputs"};
    return slice_from_json_text(result.slice);
  }

  Trace trace(std::size_t index) {
    const diagnose::ErrorMap& errors = evidence_.errors;
    const std::size_t row = index / errors.cols();
    const std::size_t col = index % errors.cols();
    // A misplaced sum is missing from its own place. That proves nothing of the last row or column, which kernels
    // compute again for the part of a tile that lies past the edge.
    const auto clears_store = [&](std::size_t home_row, std::size_t home_col) {
      return blames_loads_ ||
             ((home_row + 1 < errors.rows() || home_row == row) && (home_col + 1 < errors.cols() || home_col == col) &&
              errors(home_row, home_col) == diagnose::Cell::right);
    };
    return operation_.trace(
        {inputs_, evidence_.outputs, buffers_, row, col, clears_store, std::bind_front(&Tracer::slice, this, row)});
  }

  Session& session_;
  const Evidence& evidence_;
  const Inputs& inputs_;
  const operations::Operation& operation_;
  Call call_;
  bool blames_loads_;
  std::vector<operations::trace::Input> buffers_;
};

/// Runs `test`, and traces it if it goes wrong.
std::optional<Trace> trace_case(Session& session, const Case& test, bool blames_loads = false) {
  const auto evidence = session.check(test).evidence;
  return evidence ? Tracer(session, test.entry, *evidence, blames_loads).best_trace(false) : std::nullopt;
}

/// Of the other cases that failed in the same way, the one that `room_in` ranks highest, if it is above the shrunk one.
template <class Room>
std::optional<Case> roomiest_case(const Failure& failure, Room room_in) {
  const Case& shrunk = failure.reproduction->test;
  Sizes best = shrunk.shape;
  for (const Sizes& shape : failure.seen_on) {
    if (work_of(shrunk.entry.operation(), shape) <= kMostRoomyWork && room_in(shape) > room_in(best)) best = shape;
  }
  return best == shrunk.shape ? std::nullopt : std::optional(Case{shrunk.entry, best, shrunk.values, shrunk.seed});
}

/// The least shape leaves little room to tell a wrong load from a wrong store.
bool larger_case_blames_loads(Session& session, const Failure& failure) {
  const std::optional<Case> larger = roomiest_case(failure, [&](const Sizes& shape) {
    const io::Dims output = failure.reproduction->test.entry.operation().operands.back().shape(shape);
    return std::min(output.back(), io::element_count(output) / output.back());
  });
  const std::optional<Trace> trace = larger ? trace_case(session, *larger) : std::nullopt;
  return trace && !trace->is_ambiguous && !trace->operand.empty() && trace->operand != "c";
}

/// On the least shape a loop may not run at all, and a wrong index may find nothing but undefined bytes.
std::optional<Trace> trace_larger_case(Session& session, const Failure& failure) {
  const Case& shrunk = failure.reproduction->test;
  const std::optional<Case> larger = roomiest_case(failure, [&](const Sizes& shape) {
    const auto is_longer = [&](const Sizes::Named& axis) { return axis.second > shrunk.shape[axis.first]; };
    return std::pair(std::ranges::count_if(shape, is_longer), -work_of(shrunk.entry.operation(), shape));
  });
  std::optional<Trace> trace = larger ? trace_case(session, *larger) : std::nullopt;
  if (!trace || trace->operand.empty()) return std::nullopt;
  trace->text = fmt::format("At {}, which shows more, {}", to_string(larger->shape), trace->text);
  return trace;
}

/// LLVM drops the line of a load that it moves out of its loop, and an index that never advances lets it do just that.
std::optional<Trace> trace_without_hoisting(const Session& session, const Case& test, bool blames_loads) {
  TargetOptions options = session.target().options;
  options.cflags += " -mllvm=-opt-disable=licm,loop-rotate";
  const Target target = prepare_target(session.target().name, options);
  if (target.program.command.empty()) return std::nullopt;
  Session rebuilt(target, session.options());
  return trace_case(rebuilt, test, blames_loads);
}

}  // namespace

void trace_mismatch(Session& session, Failure& failure, bool is_explained) {
  if (failure.finding.kind != FindingKind::mismatch || !failure.evidence) return;
  const Case& test = failure.reproduction->test;
  if (session.target().device != DeviceKind::emulator || !test.entry.operation().trace || test.stretched_to ||
      test.work() > kMostTracedWork)
    return;
  std::optional<Trace> best = Tracer(session, test.entry, *failure.evidence).best_trace(!failure.cause());
  if (!best) return;
  const bool blames_loads = best->is_ambiguous && larger_case_blames_loads(session, failure);
  if (blames_loads) best = Tracer(session, test.entry, *failure.evidence, true).best_trace();
  if (best->lacks_a_line && session.target().file.extension() == ".hip") {
    const std::optional<Trace> other = trace_without_hoisting(session, test, blames_loads);
    if (other && other->operand == best->operand && other->actual == best->actual) best = other;
  }
  if (best->operand.empty() && !best->blames_arithmetic) best = trace_larger_case(session, failure).value_or(*best);
  if (!best->operand.empty() || !is_explained) failure.finding.message += '\n' + best->text;
  if (best->operand.empty()) return;
  failure.finding.kernel = best->kernel;
  failure.finding.locations = best->locations;
  if (failure.diagnosis) failure.diagnosis->cause_known_elsewhere = true;
  failure.trace = std::move(best);
}

}  // namespace mxv::check
