#include "check/call.hpp"

#include <fmt/core.h>

#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>

#include "support/threads.hpp"

namespace mxv::check {
namespace {

using operations::Array;
using operations::Operand;
using operations::Role;
using protocol::Window;
using reference::Matrix;

constexpr std::uint64_t kMostKeptBytes = 256 << 20;

/// Where the bytes of a tensor of shape `held` lie in one of shape `full`: along each axis, all or half at each end.
void add_windows(std::span<const std::size_t> held, std::span<const std::size_t> full, std::size_t width,
                 std::size_t offset, std::vector<Window>& windows) {
  const std::size_t step = io::element_count({full.begin() + 1, full.end()}) * width;
  const bool rest_is_whole = std::ranges::equal(held.subspan(1), full.subspan(1));
  const std::size_t count = held[0] == full[0] ? held[0] : held[0] / 2;
  for (const std::size_t first : std::set{std::size_t{0}, full[0] - count}) {
    if (rest_is_whole) windows.push_back({offset + first * step, count * step});
    for (std::size_t index = first; index < first + count && !rest_is_whole; ++index)
      add_windows(held.subspan(1), full.subspan(1), width, offset + index * step, windows);
  }
}

void copy_rows(std::uint8_t* to, std::size_t to_pitch, const std::uint8_t* from, std::size_t from_pitch,
               std::size_t rows, std::size_t row_bytes) {
  for_each_part(rows, row_bytes, [=](std::size_t first, std::size_t count) {
    if (to_pitch == from_pitch && to_pitch == row_bytes)
      return static_cast<void>(std::memcpy(to + first * to_pitch, from + first * from_pitch, count * row_bytes));
    for (std::size_t row = first; row < first + count; ++row)
      std::memcpy(to + row * to_pitch, from + row * from_pitch, row_bytes);
  });
}

bool any_set(std::span<const std::uint8_t> states) {
  std::atomic<bool> found = false;
  for_each_part(states.size(), 1, [&](std::size_t first, std::size_t count) {
    const std::span<const std::uint8_t> part = states.subspan(first, count);
    if (std::reduce(part.begin(), part.end(), std::uint8_t{0}, std::bit_or()) != 0) found = true;
  });
  return found;
}

/// One tensor of a call, on its way to the worker or back.
struct Transfer {
  const Operand& operand;
  std::optional<reference::LayoutMap> map;
  io::Dims shape;
  std::size_t rows = 0;
  std::size_t row_bytes = 0;
  std::size_t pitch = 0;
  protocol::Buffer buffer;
  /// Only the windows of the tensor are sent, since the rest is zeros.
  bool is_in_part = false;

  Transfer(const Call& call, const Operand& operand)
      : operand(operand),
        map(map_of(operand, call.inputs->recipe.sizes)),
        shape(stored_shape(operand, call.inputs->recipe.sizes)) {
    const std::size_t width = size_of(operand.dtype);
    row_bytes = shape.back() * width;
    rows = io::element_count(shape) / shape.back();
    pitch = row_pitch(call, operand);
    const io::Dims full = call.stretched_to ? stored_shape(operand, *call.stretched_to) : shape;
    buffer = {.name = operand.name,
              .is_output = operand.role == Role::output,
              .sparse = call.stretched_to.has_value(),
              .reuse = call.reuses[static_cast<std::size_t>(operand.role)],
              .padding_name = map ? "scale padding" : "the bytes between rows",
              .is_returned = !call.entry.takes(operand.name),
              .dtype = std::string(name_of(operand.dtype)),
              .shape = {full.begin(), full.end()},
              .strides = std::vector<std::uint64_t>(full.size(), 1)};
    // The gaps between rows differ from call to call.
    if (pitch != row_bytes && buffer.reuse == protocol::Reuse::keep) buffer.reuse = protocol::Reuse::rewrite;
    const std::size_t stride = full.back() + (pitch - row_bytes) / width;
    for (std::size_t axis = full.size() - 1; axis-- > 0;)
      buffer.strides[axis] = axis + 2 == full.size() ? stride : buffer.strides[axis + 1] * full[axis + 1];
    const std::size_t multiple = buffer.is_output ? call.entry->row_multiple : 1;
    buffer.size = (io::element_count(full) / full.back() + multiple - 1) / multiple * multiple * stride * width;
    const auto given = call.inputs->arrays.find(operand.name);
    if (call.stretched_to) {
      add_windows(shape, full, width, 0, buffer.windows);
    } else if (!buffer.is_output && given != call.inputs->arrays.end() && !given->second.held.empty() && !is_padded()) {
      hold_only(given->second.held);
    } else {
      buffer.windows.push_back({0, size()});
    }
  }

  void hold_only(const std::vector<std::size_t>& indices) {
    const std::size_t step = size() / shape[0];
    for (const std::size_t index : indices) buffer.windows.push_back({index * step, step});
    rows = rows / shape[0] * indices.size();
    buffer.sparse = is_in_part = true;
  }

  std::size_t size() const { return rows * pitch; }
  bool is_padded() const { return pitch != row_bytes || (map && map->size() != map->logical().size()); }

  std::vector<std::uint8_t> padding_mask() const {
    if (map) return map->padding_mask();
    std::vector<std::uint8_t> mask(size(), 1);
    for (std::size_t row = 0; row < rows; ++row) std::fill_n(&mask[row * pitch], row_bytes, 0);
    return mask;
  }

  /// Without the gaps between rows.
  Matrix<std::uint8_t> rows_at(const std::uint8_t* place) const {
    auto bytes = Matrix<std::uint8_t>::uninitialized(rows, row_bytes);
    copy_rows(bytes.data(), row_bytes, place, pitch, rows, row_bytes);
    return bytes;
  }
};

std::vector<Transfer> transfers_of(const Call& call) {
  std::vector<Transfer> transfers;
  for (const Operand& operand : call.entry.operation().operands) {
    if (call.entry.takes(operand.name) || operand.role == Role::output) transfers.emplace_back(call, operand);
  }
  return transfers;
}

protocol::Request request_for(const Call& call, const std::vector<Transfer>& transfers, const Settings& settings) {
  using Kind = protocol::Argument::Kind;
  const Sizes sizes = call.stretched_to.value_or(call.inputs->recipe.sizes);
  protocol::Request request{.symbol = call.entry->symbol,
                            .returns_status = call.entry->is_fixed,
                            .sizes = {sizes.begin(), sizes.end()},
                            .settings = settings};
  request.trace = call.trace;
  request.settings.descending = call.descending;
  request.settings.supervised = true;
  for (const std::string& name : call.entry->parameters) {
    protocol::Argument argument{
        name, name == "stream" ? Kind::stream : (name == "null" ? Kind::null : Kind::integer),
        sizes[name] != 0 ? static_cast<std::int64_t>(sizes[name]) : std::strtoll(name.c_str(), nullptr, 10)};
    for (const Transfer& each : transfers) {
      const auto& [shape, strides] = std::tie(each.buffer.shape, each.buffer.strides);
      if (name == each.operand.name) argument = {name, Kind::buffer, &each - transfers.data()};
      if (name == each.operand.name + "_stride")
        argument.value = static_cast<std::int64_t>(shape.size() > 1 ? strides.end()[-2] : 1);
    }
    request.arguments.push_back(argument);
  }
  return request;
}

/// Gives each tensor its places in shared memory.
void assign_places(std::vector<Transfer>& transfers, protocol::Request& request) {
  const auto take = [](std::uint64_t& used, std::size_t size) {
    return std::exchange(used, used + (size + 63) / 64 * 64);
  };
  request.inputs_size = 64;  // A place of 0 means none.
  for (Transfer& each : transfers) {
    protocol::Buffer& buffer = each.buffer;
    buffer.data_at = take(buffer.is_output ? request.outputs_size : request.inputs_size, each.size());
    if (buffer.is_output) buffer.states_at = take(request.outputs_size, each.size());
    if (each.is_padded()) buffer.padding_at = take(request.inputs_size, each.size());
    request.buffers.push_back(buffer);
  }
}

void stage(const Transfer& transfer, const Call& call, std::uint8_t* inputs, std::uint8_t* outputs) {
  const protocol::Buffer& buffer = transfer.buffer;
  const std::vector<std::uint8_t> padding =
      transfer.is_padded() ? transfer.padding_mask() : std::vector<std::uint8_t>();
  std::ranges::copy(padding, inputs + buffer.padding_at);
  if (buffer.is_output) {
    auto* halves = reinterpret_cast<std::uint16_t*>(outputs + buffer.data_at);
    return for_each_part((transfer.size() + 1) / 2, 2, [&](std::size_t first, std::size_t count) {
      std::fill_n(halves + first, count, std::uint16_t{call.poison});
    });
  }
  std::uint8_t* place = inputs + buffer.data_at;
  const std::uint8_t* content = (*call.inputs)[transfer.operand.name].bytes.data();
  if (transfer.is_in_part) {
    for (const Window& window : buffer.windows) place = std::copy_n(content + window.offset, window.size, place);
    return;
  }
  copy_rows(place, transfer.pitch, content, transfer.row_bytes, transfer.rows, transfer.row_bytes);
  if (transfer.map && !call.pad_byte) return;
  for (std::size_t i = 0; i < padding.size(); ++i) place[i] = padding[i] != 0 ? call.pad_byte.value_or(0xFF) : place[i];
}

std::uint8_t poison_at(std::uint16_t poison, std::size_t offset) { return poison >> (offset % 2 * 8); }

Output collect(const Transfer& transfer, const Call& call, const std::uint8_t* outputs, bool has_states) {
  const auto array_of = [&](Matrix<std::uint8_t> bytes, io::Dims shape) {
    Array array = Array::of(transfer.operand.dtype, std::move(bytes));
    array.shape = std::move(shape);
    return array;
  };
  const auto& map = transfer.map;
  Output output{.stored = array_of(transfer.rows_at(outputs + transfer.buffer.data_at), transfer.shape)};
  output.plain = map ? array_of(map->inverse(output.stored.bytes), transfer.operand.shape(call.inputs->recipe.sizes))
                     : output.stored;
  if (has_states && any_set({outputs + transfer.buffer.states_at, transfer.size()})) {
    Matrix<std::uint8_t> states = transfer.rows_at(outputs + transfer.buffer.states_at);
    if (map) states = map->inverse(states.flat());
    if (any_set(states.flat())) output.states.assign(states.flat().begin(), states.flat().end());
  }
  output.holds_poison = [plain = output.plain, map, pitch = transfer.pitch, poison = call.poison](std::size_t first,
                                                                                                  std::size_t count) {
    const std::size_t cols = plain.matrix().cols();
    for (std::size_t at = first; at < first + count; ++at) {
      const std::size_t offset = map ? map->offset_of({at / cols, at % cols}) : at / cols * pitch + at % cols;
      if (plain.bytes[at] != poison_at(poison, offset)) return false;
    }
    return true;
  };
  return output;
}

/// The bytes between an output's rows belong to someone else.
void check_gaps(const Transfer& transfer, const Call& call, const std::uint8_t* outputs, Activity& activity) {
  for (std::size_t row = 0; row < transfer.rows; ++row) {
    for (std::size_t at = row * transfer.pitch + transfer.row_bytes; at < (row + 1) * transfer.pitch; ++at) {
      if (outputs[transfer.buffer.data_at + at] == poison_at(call.poison, at)) continue;
      return activity.findings.push_back(
          {FindingKind::out_of_bounds, Severity::error,
           fmt::format("the call wrote between the rows of {0}, at byte {1} of row {2}: a row has {3} bytes, and "
                       "{0}_stride puts the next {4} bytes on",
                       transfer.operand.name, at % transfer.pitch, row, transfer.row_bytes, transfer.pitch),
           "between rows"});
    }
  }
}

}  // namespace

// Each tensor gets another gap, so that one's stride cannot stand in for another's. Gaps keep rows 16-byte aligned.
std::size_t row_pitch(const Call& call, const Operand& operand) {
  const operations::Recipe& recipe = call.inputs->recipe;
  const io::Dims shape = stored_shape(operand, recipe.sizes);
  const bool is_wide = call.entry.takes(operand.name + "_stride") && shape.size() > 1 && !operand.layout &&
                       !call.stretched_to && recipe.seed % 4 != 0;
  const std::size_t index = &operand - call.entry.operation().operands.data();
  return shape.back() * size_of(operand.dtype) + (is_wide ? 16 * (index + 1) : 0);
}

CallResult make_call(WorkerProcess& worker, const Call& call, const Settings& settings, Limits limits) {
  std::vector<Transfer> transfers = transfers_of(call);
  protocol::Request request = request_for(call, transfers, settings);
  request.wants_residue = true;
  assign_places(transfers, request);
  std::uint8_t* inputs = worker.inputs().map(request.inputs_size);
  std::uint8_t* outputs = worker.outputs().map(request.outputs_size);
  for (const Transfer& each : transfers) stage(each, call, inputs, outputs);

  protocol::Reply reply = worker.ask(request, limits);
  // The next inputs are made while these are still held, so a third copy of large ones must go.
  if (request.inputs_size > kMostKeptBytes) worker.inputs().clear();
  CallResult result{reply.status, reply.healthy, reply.timed_out, reply.has_states, std::move(reply.activity)};
  result.slice = std::move(reply.slice);
  result.closeness = reply.closeness;
  result.left_nothing = reply.left_nothing;
  result.reached = std::move(reply.reached);
  for (const Transfer& each : transfers) {
    if (!each.buffer.is_output || reply.status != protocol::Status::finished) continue;
    result.outputs.push_back(collect(each, call, outputs, reply.has_states));
    check_gaps(each, call, outputs, result.activity);
  }
  return result;
}

protocol::Reply make_blank_call(WorkerProcess& worker, const Entry& entry, const Sizes& shape, const Settings& settings,
                                Limits limits) {
  // One generous size lets a run of these calls keep its buffers.
  constexpr std::uint64_t kUsualSize = 64 << 20;
  const Inputs nothing{{shape}};
  const std::vector<Transfer> transfers = transfers_of({entry, &nothing});
  protocol::Request request = request_for({entry, &nothing}, transfers, settings);
  std::uint64_t size = kUsualSize;
  for (const Transfer& each : transfers) size = std::max(size, std::bit_ceil(each.buffer.size + 256 * each.pitch));
  request.buffers.assign(
      transfers.size(),
      {.name = "blank", .size = size, .is_output = true, .sparse = true, .reuse = protocol::Reuse::keep});
  return worker.ask(request, limits);
}

bool has_padding(const Call& call) {
  return std::ranges::any_of(transfers_of(call),
                             [](const Transfer& each) { return !each.buffer.is_output && each.is_padded(); });
}

}  // namespace mxv::check
