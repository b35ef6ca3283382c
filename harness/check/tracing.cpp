#include "check/tracing.hpp"

#include "operations/moe.hpp"

namespace mxv::check {
namespace {

using operations::Operand;
using reference::kBlockSize;
using reference::Position;
using trace::Tensor;

/// Past this, recording would fill its memory before it got anywhere.
constexpr double kMostWork = 4e9;

/// Routing indices are no data, and so have no part.
std::optional<Tensor> part_of(const std::string& name) {
  const bool is_scale = name.find("_scale") != std::string::npos;
  if (name == "topk_ids") return std::nullopt;
  if (name == "topk_weights") return Tensor::routing_weight;
  if (name.ends_with("bias")) return name.starts_with("w2") ? Tensor::w2_bias : Tensor::bias;
  if (name.starts_with("w2")) return is_scale ? Tensor::w2_scale : Tensor::w2;
  if (name.starts_with('a') || name == "x") return is_scale ? Tensor::a_scale : Tensor::a;
  return is_scale ? Tensor::b_scale : Tensor::b;
}

class Tracer {
 public:
  Tracer(Session& session, const Case& test, const Evidence& evidence)
      : session_(session),
        evidence_(evidence),
        inputs_(*evidence.expected->inputs),
        operation_(test.entry.operation()),
        call_{test.entry, &inputs_},
        m_(test.shape["m"]) {
    for (const Operand& operand : operation_.operands) {
      const std::optional<Tensor> part = part_of(operand.name);
      if (operand.role == operations::Role::output || !test.entry.takes(operand.name) || !part) continue;
      call_.trace.inputs.push_back(operand.name);
      traced_.push_back(input_of(operand, *part));
    }
  }

  /// None if the run cannot be repeated.
  std::optional<trace::Trace> trace(std::size_t row, std::size_t col) {
    return operation_.name == "quant" ? trace_code(row, col) : trace_value(row, col);
  }

 private:
  trace::Input input_of(const Operand& operand, Tensor part) const {
    const operations::Contract& contract = operation_.contract;
    const bool holds_codes = operand.name.ends_with("_q") || operand.name.ends_with("_shuffle");
    const std::size_t bits =
        !holds_codes ? 8 * size_of(operand.dtype) : (part == Tensor::a ? contract.a() : contract.b()).bits();
    const io::Dims shape = stored_shape(operand, inputs_.recipe.sizes);
    const std::size_t pitch = row_pitch(call_, operand);
    const auto position_of = [=, map = map_of(operand, inputs_.recipe.sizes),
                              row_bytes = shape.back() *
                                          size_of(operand.dtype)](std::size_t offset) -> std::optional<Position> {
      if (map)
        return map->is_padding(map->position_at(offset)) ? std::nullopt : std::optional(map->position_at(offset));
      if (offset % pitch >= row_bytes) return std::nullopt;
      const std::size_t rows = shape.size() > 1 ? shape.end()[-2] : 1;
      return Position{offset / pitch % rows, offset % pitch, offset / pitch / rows};
    };
    return {operand.name, part, static_cast<unsigned>(bits), io::element_count(shape) / shape.back() * pitch,
            position_of};
  }

  /// Of element `col`, which has `width` bits, in output number `index`.
  std::optional<Slice> slice(std::size_t index, std::size_t row, std::size_t col, std::size_t width) {
    const Operand& output = operation_.operands[operation_.operands.size() - evidence_.outputs.size() + index];
    const auto map = map_of(output, inputs_.recipe.sizes);
    const std::size_t byte = col * width / 8;
    call_.trace.output = output.name;
    call_.trace.offset = map ? map->offset_of({row, byte}) : row * row_pitch(call_, output) + byte;
    call_.trace.bits = static_cast<std::uint32_t>(((std::uint64_t{1} << width) - 1) << col * width % 8);
    const CallResult result = session_.run(call_);
    const auto is_same = [](const Output& left, const Output& right) {
      return std::ranges::equal(left.plain.bytes, right.plain.bytes);
    };
    if (!std::ranges::equal(result.outputs, evidence_.outputs, is_same)) return std::nullopt;
    return slice_from_json_text(result.slice);
  }

  bool is_right(std::size_t row, std::size_t col) const {
    const diagnose::ErrorMap& errors = evidence_.errors;
    return row < errors.rows() && col < errors.cols() && errors(row, col) == diagnose::Cell::right;
  }

  std::optional<trace::Trace> trace_code(std::size_t row, std::size_t col) {
    const reference::ElementFormat& format = operation_.contract.a();
    const reference::Quantized expected =
        quantize(inputs_["x"].matrix<reference::Bf16>(), operation_.contract.rules(), format);
    const auto has_right_scale = [&](Position at) {
      return evidence_.outputs[1].plain.matrix()(at.row, at.col) == expected.scale(at.row, at.col);
    };
    const bool of_scale = !has_right_scale({row, col / kBlockSize});
    const Position place{row, of_scale ? col / kBlockSize : col};
    const std::optional<Slice> found = slice(of_scale ? 1 : 0, row, place.col, of_scale ? 8 : format.bits());
    if (!found) return std::nullopt;
    // Neighbouring scales are often equal, so only a block that is right throughout counts.
    return trace::trace_quant({*found, traced_, place,
                               [&](Position at) {
                                 return of_scale ? has_right_scale(at) && is_right(at.row, at.col * kBlockSize)
                                                 : is_right(at.row, at.col);
                               }},
                              of_scale);
  }

  std::optional<trace::Trace> trace_value(std::size_t row, std::size_t col) {
    const operations::Contract& contract = operation_.contract;
    const std::optional<Slice> found = slice(0, row, col, contract.output().bits());
    if (!found) return std::nullopt;
    const trace::Subject subject{*found,
                                 traced_,
                                 {row % m_, col, row / m_},
                                 [&](Position at) { return is_right(at.expert * m_ + at.row, at.col); },
                                 evidence_.errors.rows() > m_};
    if (operation_.name == "moe") return trace_moe(subject, moe_layer(inputs_), moe_rules(contract));

    const reference::MatrixView<std::uint8_t> a = inputs_[contract.a().scaled ? "a_q" : "a"].matrix();
    const reference::Matrix<float> bias = inputs_.arrays.contains("bias")
                                              ? unpack_values(contract.output(), inputs_["bias"].matrix())
                                              : reference::Matrix<float>();
    const auto c = evidence_.outputs[0].plain.matrix().row_range(row, 1);
    return trace_gemm(
        subject, {{a, contract.a().scaled ? inputs_["a_scale"].matrix() : reference::MatrixView(a.data(), a.rows(), 0),
                   &contract.a()},
                  {inputs_["b_q"].matrix(), inputs_["b_scale"].matrix(), &contract.b()},
                  a.rows() / m_,
                  bias.flat(),
                  call_.entry.takes("a") && contract.a().scaled,
                  unpack_values(contract.output(), c)(0, col)});
  }

  Session& session_;
  const Evidence& evidence_;
  const Inputs& inputs_;
  const operations::Operation& operation_;
  Call call_;
  std::size_t m_;
  std::vector<trace::Input> traced_;
};

/// Lower is better.
int rank_of(const trace::Trace& trace) { return trace.operand.empty() ? 2 : trace.is_ambiguous ? 1 : 0; }

}  // namespace

void trace_mismatch(Session& session, Failure& failure, bool is_explained) {
  if (failure.finding.kind != FindingKind::mismatch || !failure.evidence) return;
  const Case& test = failure.reproduction->test;
  if (session.target().device != DeviceKind::emulator || test.stretched_to || test.work() > kMostWork) return;
  const diagnose::ErrorMap& errors = failure.evidence->errors;
  std::vector<std::size_t> wrong;
  for (std::size_t index = 0; index < errors.size(); ++index) {
    const diagnose::Cell cell = errors.data()[index];
    if (cell != diagnose::Cell::right && cell != diagnose::Cell::unwritten) wrong.push_back(index);
  }
  if (wrong.empty()) return;

  Tracer tracer(session, test, *failure.evidence);
  std::optional<trace::Trace> best;
  // At the far edge a wrong load often leaves its buffer, which a wrong store does not explain.
  for (const std::size_t index : std::set{wrong.front(), wrong.back()}) {
    if (best && (rank_of(*best) == 0 || (rank_of(*best) == 2 && failure.cause()))) break;
    std::optional<trace::Trace> next = tracer.trace(index / errors.cols(), index % errors.cols());
    if (next && (!best || rank_of(*next) < rank_of(*best))) best = std::move(next);
  }
  if (!best) {
    failure.finding.message += "\nIt could not be traced: run again, the case gave other outputs.";
    return;
  }
  if (!best->operand.empty() || !is_explained) failure.finding.message += '\n' + best->text;
  if (best->operand.empty()) return;
  failure.finding.kernel = best->kernel;
  failure.finding.locations = best->locations;
  if (failure.diagnosis) failure.diagnosis->cause_known_elsewhere = true;
  failure.trace = std::move(best);
}

}  // namespace mxv::check
