#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "check/case.hpp"
#include "worker/worker_process.hpp"

namespace mxv::check {

namespace protocol = worker::protocol;
using operations::Output;
using worker::Limits;
using worker::WorkerProcess;

/// A NaN in bf16, f16 and f32, and one that no arithmetic gives.
inline constexpr std::uint16_t kDefaultPoison = 0xFFA5;

/// How the buffers of each `Role` relate to the previous call's.
using Reuses = std::array<protocol::Reuse, 5>;

/// One call of an entry point.
struct Call {
  Entry entry;
  const Inputs* inputs = nullptr;
  std::optional<Sizes> stretched_to;
  /// Fills the padding, if not the inputs' own bytes.
  std::optional<std::uint8_t> pad_byte;
  /// What the outputs hold before the call.
  std::uint16_t poison = kDefaultPoison;
  Reuses reuses{};
  bool descending = false;
  protocol::TraceQuestion trace;
};

struct CallResult {
  protocol::Status status = protocol::Status::failed;
  bool worker_is_healthy = true;
  bool timed_out = false;
  bool was_watched = false;
  Activity activity;
  /// In the order of the operation's operands.
  std::vector<Output> outputs;
  /// The answer to `Call::trace`.
  std::string slice;
  protocol::Closeness closeness{};
  /// As in `protocol::Reply`.
  bool left_nothing = false;
  Reached reached;
};

CallResult make_call(WorkerProcess& worker, const Call& call, const Settings& settings, Limits limits);

/// Calls the entry point on zeros, with nothing copied in or out: enough to see whether it takes the shape.
protocol::Reply make_blank_call(WorkerProcess& worker, const Entry& entry, const Sizes& shape, const Settings& settings,
                                Limits limits);

/// The bytes from one row of a tensor to the next, which exceed the row's own if the entry point asks for its stride.
std::size_t row_pitch(const Call& call, const operations::Operand& operand);

/// Whether any input of the call has padding, in its layout or between its rows.
bool has_padding(const Call& call);

}  // namespace mxv::check
