#include "check/call.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace mxv::check {
namespace {

using Bytes = std::span<const std::uint8_t>;
using protocol::Reuse;
using protocol::Window;

/// One pointer parameter of an entry point.
struct Operand {
  protocol::Buffer buffer;
  /// Empty for an output.
  Bytes content;
  /// Not 0 for each byte of scale padding. Empty if there is none.
  std::vector<std::uint8_t> padding;
  /// The bytes that travel, as a matrix.
  std::size_t rows = 0;
  std::size_t row_bytes = 0;

  std::size_t size() const { return rows * row_bytes; }
};

reference::LayoutMap b_scale_map(const fixtures::Problem& problem) {
  return {reference::find_layout(problem.recipe.scale_layout), {problem.b_q.scale.rows(), problem.b_q.scale.cols()}};
}

bool is_padded(const reference::LayoutMap& map) { return map.size() != map.logical().size(); }

/// Where `count` items lie among `full_count`: all of them, or half at each end.
std::vector<Window> windows_of(std::size_t count, std::size_t full_count) {
  if (count == full_count) return {{0, count}};
  return {{0, count / 2}, {full_count - count / 2, count / 2}};
}

class OperandList {
 public:
  OperandList(const Call& call, std::size_t c_row_multiple)
      : problem_(*call.problem), shape_(problem_.recipe.shape), full_(call.stretched_to.value_or(shape_)) {
    const Reuses& reuse = call.reuses;
    sparse_ = call.stretched_to.has_value();
    if (call.entry == Entry::gemm_a4) {
      add_input("a_q", problem_.a_q.data.view(), Rows::m, reuse.a);
      add_input("a_scale_sh", problem_.a_scale_sh.view(), Rows::m, reuse.a_scale);
      mark_padding(fixtures::a_scale_map(problem_.recipe));
    } else {
      add_input(call.entry == Entry::gemm ? "a" : "x", problem_.a.view(), Rows::m, reuse.a);
    }
    if (call.entry == Entry::quant) {
      const reference::LayoutMap scales = fixtures::a_scale_map(problem_.recipe);
      add("q", shape_.m, shape_.k / 2, Rows::m, reuse.output).buffer.is_output = true;
      add("scale_sh", scales.padded().rows, scales.padded().cols, Rows::m, reuse.output).buffer.is_output = true;
      mark_padding(scales);
      return;
    }
    add_input("b_q", problem_.b_q.data.view(), Rows::n, reuse.b);
    add_input("b_shuffle", problem_.b_shuffle.view(), Rows::n, reuse.b);
    add_input("b_scale_sh", problem_.b_scale_sh.view(), Rows::n, reuse.b_scale);
    mark_padding(b_scale_map(problem_));
    add_c(c_row_multiple, reuse.output);
  }

  std::vector<Operand> take() { return std::move(operands_); }

 private:
  enum class Rows { m, n };

  Operand& add(const char* name, std::size_t rows, std::size_t row_bytes, Rows kind, Reuse reuse) {
    const std::size_t added_rows = kind == Rows::m ? full_.m - shape_.m : full_.n - shape_.n;
    const std::size_t size = (rows + added_rows) * row_bytes;
    const protocol::Buffer buffer{
        .name = name, .size = size, .sparse = sparse_, .reuse = reuse, .windows = windows_of(rows * row_bytes, size)};
    return operands_.emplace_back(Operand{.buffer = buffer, .rows = rows, .row_bytes = row_bytes});
  }

  template <class T>
  void add_input(const char* name, reference::MatrixView<T> matrix, Rows kind, Reuse reuse) {
    add(name, matrix.rows(), matrix.cols() * sizeof(T), kind, reuse).content =
        Bytes(reinterpret_cast<const std::uint8_t*>(matrix.data()), matrix.size() * sizeof(T));
  }

  void mark_padding(const reference::LayoutMap& map) {
    if (is_padded(map)) operands_.back().padding = map.padding_mask();
  }

  void add_c(std::size_t row_multiple, Reuse reuse) {
    constexpr std::size_t kWidth = sizeof(reference::Bf16);
    protocol::Buffer& c = add("c", shape_.m, shape_.n * kWidth, Rows::m, reuse).buffer;
    c.is_output = true;
    c.size = (full_.m + row_multiple - 1) / row_multiple * row_multiple * full_.n * kWidth;
    if (shape_.n == full_.n) return;
    c.windows.clear();
    for (const Window& band : windows_of(shape_.m, full_.m)) {
      for (std::size_t row = band.offset; row < band.offset + band.size; ++row) {
        for (const Window& columns : windows_of(shape_.n, full_.n)) {
          c.windows.push_back({(row * full_.n + columns.offset) * kWidth, columns.size * kWidth});
        }
      }
    }
  }

  const fixtures::Problem& problem_;
  Shape shape_;
  Shape full_;
  bool sparse_ = false;
  std::vector<Operand> operands_;
};

protocol::Request request_for(Entry entry, Shape shape, const Settings& settings) {
  return {.entry = entry,
          .m = static_cast<int>(shape.m),
          .n = static_cast<int>(shape.n),
          .k = static_cast<int>(shape.k),
          .settings = settings};
}

/// Gives each operand its places in shared memory.
void assign_places(std::vector<Operand>& operands, protocol::Request& request) {
  const auto take = [](std::uint64_t& used, std::size_t size) {
    return std::exchange(used, used + (size + 63) / 64 * 64);
  };
  for (Operand& operand : operands) {
    protocol::Buffer& buffer = operand.buffer;
    buffer.data_at = take(buffer.is_output ? request.outputs_size : request.inputs_size, operand.size());
    if (buffer.is_output) buffer.states_at = take(request.outputs_size, operand.size());
    if (!operand.padding.empty()) buffer.padding_at = take(request.inputs_size, operand.size());
    request.buffers.push_back(buffer);
  }
}

void stage(const Operand& operand, const Call& call, std::uint8_t* inputs, std::uint8_t* outputs) {
  const protocol::Buffer& buffer = operand.buffer;
  std::ranges::copy(operand.padding, inputs + buffer.padding_at);
  if (buffer.is_output) {
    std::fill_n(reinterpret_cast<std::uint16_t*>(outputs + buffer.data_at), (operand.size() + 1) / 2, call.poison);
    return;
  }
  std::uint8_t* place = inputs + buffer.data_at;
  std::memcpy(place, operand.content.data(), operand.content.size());
  if (!call.pad_byte) return;
  for (std::size_t i = 0; i < operand.padding.size(); ++i) {
    if (operand.padding[i] != 0) place[i] = *call.pad_byte;
  }
}

Output collect(const Operand& operand, const std::uint8_t* outputs, bool has_states) {
  Output output{reference::Matrix<std::uint8_t>({outputs + operand.buffer.data_at, operand.rows, operand.row_bytes})};
  const Bytes states(outputs + operand.buffer.states_at, operand.size());
  std::uint8_t any = 0;
  if (has_states) {
    for (const std::uint8_t state : states) any |= state;
  }
  if (any != 0) output.states.assign(states.begin(), states.end());
  return output;
}

}  // namespace

CallResult make_call(WorkerProcess& worker, const Call& call, std::size_t c_row_multiple, const Settings& settings,
                     Limits limits) {
  std::vector<Operand> operands = OperandList(call, c_row_multiple).take();
  protocol::Request request = request_for(call.entry, call.stretched_to.value_or(call.problem->recipe.shape), settings);
  request.splits = call.splits.value_or(-1);
  assign_places(operands, request);
  std::uint8_t* inputs = worker.inputs().map(request.inputs_size);
  std::uint8_t* outputs = worker.outputs().map(request.outputs_size);
  for (const Operand& operand : operands) stage(operand, call, inputs, outputs);

  protocol::Reply reply = worker.ask(request, limits);
  CallResult result{reply.status, reply.healthy, reply.has_states, std::move(reply.activity)};
  if (reply.status != protocol::Status::finished) return result;
  for (const Operand& operand : operands) {
    if (operand.buffer.is_output) result.outputs.push_back(collect(operand, outputs, reply.has_states));
  }
  return result;
}

protocol::Reply make_blank_call(WorkerProcess& worker, Entry entry, Shape shape, const Settings& settings,
                                Limits limits) {
  // One generous size lets a run of these calls keep its buffers.
  constexpr std::size_t kUsualSize = 64 << 20;
  const std::size_t rows = std::max(shape.m, shape.n) + 256;
  const std::size_t size = std::bit_ceil(std::max({kUsualSize, 2 * rows * shape.k, 2 * (shape.m + 256) * shape.n}));
  protocol::Request request = request_for(entry, shape, settings);
  const int count = entry == Entry::quant ? 3 : entry == Entry::gemm ? 5 : 6;
  request.buffers.assign(count,
                         {.name = "blank", .size = size, .is_output = true, .sparse = true, .reuse = Reuse::keep});
  return worker.ask(request, limits);
}

bool has_scale_padding(Entry entry, const fixtures::Problem& problem) {
  if (entry == Entry::quant) return false;
  return is_padded(b_scale_map(problem)) ||
         (entry == Entry::gemm_a4 && is_padded(fixtures::a_scale_map(problem.recipe)));
}

reference::MatrixView<reference::Bf16> as_bf16(const Output& output) {
  return {reinterpret_cast<const reference::Bf16*>(output.bytes.data()), output.bytes.rows(), output.bytes.cols() / 2};
}

}  // namespace mxv::check
