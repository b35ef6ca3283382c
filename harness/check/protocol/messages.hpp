#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "check/entry.hpp"
#include "check/options.hpp"
#include "findings/activity.hpp"

// What the checker and its worker say to each other: one line of JSON each, with bulk data in shared memory.
//
//   checker: Start      worker: Opened, then Loaded
//   checker: Request    worker: Reply                  (any number of times)
//
// The worker never sees an expected result, so nothing that happens in it can turn a wrong output into a right one.

namespace mxv::check::protocol {

/// The descriptors that a worker inherits. It maps the inputs read-only.
inline constexpr int kSocketDescriptor = 3;
inline constexpr int kInputsDescriptor = 4;
inline constexpr int kOutputsDescriptor = 5;

struct Start {
  DeviceKind device = DeviceKind::emulator;
};

/// Sent before any code under test runs.
struct Opened {
  std::string device_name;
  /// Why there is no device; empty if there is one.
  std::string failure;
};

struct Loaded {
  std::vector<Entry> entries;
  Activity activity;
  /// Why nothing can be checked, if the activity does not say.
  std::string failure;
};

/// A range of a device buffer.
struct Window {
  uint64_t offset = 0;
  uint64_t size = 0;
};

enum class Reuse {
  fresh,    ///< A new allocation.
  rewrite,  ///< The previous call's, filled again.
  keep,     ///< The previous call's, untouched.
};

struct Buffer {
  std::string name;
  uint64_t size = 0;
  bool is_output = false;
  bool sparse = false;
  Reuse reuse = Reuse::fresh;
  /// The ranges that are filled before the call and read after it.
  std::vector<Window> windows;
  /// Where their bytes lie, end to end: among the outputs for an output, and otherwise among the inputs.
  uint64_t data_at = 0;
  /// Among the inputs: one byte for each of those, not 0 for scale padding. 0 if there is no padding.
  uint64_t padding_at = 0;
  /// Among the outputs: where an output's MxvByteState bits go.
  uint64_t states_at = 0;
};

struct Request {
  /// If set, nothing is called and the reply holds the listing.
  bool wants_listing = false;
  Entry entry = Entry::gemm;
  int m = 0;
  int n = 0;
  int k = 0;
  /// Negative for the plain entry point.
  int splits = -1;
  Settings settings;
  std::vector<Buffer> buffers;
  uint64_t inputs_size = 0;
  uint64_t outputs_size = 0;
};

enum class Status { finished, declined, failed };

struct Reply {
  Status status = Status::failed;
  bool has_states = false;
  /// False if the worker must be replaced.
  bool healthy = true;
  Activity activity;
  std::vector<KernelListing> listing;
};

template <class Message>
std::string encode(const Message& message);

/// Throws ProtocolError. The emulator's report is an `Activity`, and its listing a vector of `KernelListing`.
template <class Message>
Message decode(std::string_view text);

}  // namespace mxv::check::protocol
