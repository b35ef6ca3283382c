#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "check/case.hpp"
#include "check/worker_process.hpp"

namespace mxv::check {

/// A signalling NaN, which no arithmetic gives.
inline constexpr std::uint16_t kDefaultPoison = 0xFFA5;

/// How each part of a call's inputs relates to the previous call's.
struct Reuses {
  protocol::Reuse a = protocol::Reuse::fresh;
  protocol::Reuse a_scale = protocol::Reuse::fresh;
  protocol::Reuse b = protocol::Reuse::fresh;
  protocol::Reuse b_scale = protocol::Reuse::fresh;
  protocol::Reuse output = protocol::Reuse::fresh;
};

/// One call of an entry point.
struct Call {
  Entry entry = Entry::gemm;
  const fixtures::Problem* problem = nullptr;
  std::optional<Shape> stretched_to;
  /// Fills the scale padding, if not the problem's own bytes.
  std::optional<std::uint8_t> pad_byte;
  /// What the outputs hold before the call.
  std::uint16_t poison = kDefaultPoison;
  Reuses reuses;
  std::optional<int> splits;
};

/// What a call left in one output buffer.
struct Output {
  reference::Matrix<std::uint8_t> bytes;
  /// The MxvByteState bits of each byte. Empty if the sanitizers saw nothing amiss, or were not watching.
  std::vector<std::uint8_t> states;
};

struct CallResult {
  protocol::Status status = protocol::Status::failed;
  bool worker_is_healthy = true;
  bool was_watched = false;
  Activity activity;
  /// C, or the codes and the scales.
  std::vector<Output> outputs;
};

/// The rows of C are allocated in multiples of `c_row_multiple`.
CallResult make_call(WorkerProcess& worker, const Call& call, std::size_t c_row_multiple, const Settings& settings,
                     Limits limits);

/// Calls the entry point on zeros, with nothing copied in or out: enough to see whether it takes the shape.
protocol::Reply make_blank_call(WorkerProcess& worker, Entry entry, Shape shape, const Settings& settings,
                                Limits limits);

/// Whether any scale input of `entry` has padding.
bool has_scale_padding(Entry entry, const fixtures::Problem& problem);

reference::MatrixView<reference::Bf16> as_bf16(const Output& output);

}  // namespace mxv::check
