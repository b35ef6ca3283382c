#pragma once

#include <map>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "findings/activity.hpp"
#include "findings/settings.hpp"
#include "worker/devices/device_kind.hpp"

// What the checker and its worker say to each other: one line of JSON each, with bulk data in shared memory.
//
//   checker: Start      worker: Opened, then Loaded
//   checker: Request    worker: Reply                  (any number of times)
//
// The worker never sees an expected result, so nothing that happens in it can turn a wrong output into a right one.

namespace mxv::worker::protocol {

/// The descriptors that a worker inherits. It maps the inputs read-only.
inline constexpr int kSocketDescriptor = 3;
inline constexpr int kInputsDescriptor = 4;
inline constexpr int kOutputsDescriptor = 5;

struct Start {
  DeviceKind device = DeviceKind::emulator;
  /// The functions to look for.
  std::vector<std::string> symbols;
};

/// Sent before any code under test runs.
struct Opened {
  std::string device_name;
  /// Why there is no device; empty if there is one.
  std::string failure;
};

/// A function that can be called.
struct Export {
  std::string symbol;
  /// The names of its parameters, if the adapter knows them.
  std::vector<std::string> parameters;
  /// With those that may be left out. 0 if it is not known.
  std::size_t most_parameters = 0;
  /// A letter for the type of each parameter, if the adapter knows them: see adapters/function_stub.h.
  std::string types;
  /// It gives back the outputs that it does not take.
  bool returns_outputs = false;
  /// The contest task that it is an entry to, if any.
  std::string task;
  /// It adds up to this many partial sums in bf16.
  unsigned bf16_partials = 0;
  /// It needs the rows of an output allocated in multiples of this.
  uint64_t row_multiple = 1;
  /// Its task's quantiser and its operation's flags, where the user names none.
  std::string convention;
  std::map<std::string, std::string> choices;
};

struct Loaded {
  std::vector<Export> exports;
  Activity activity;
  /// Why nothing can be checked, if the activity does not say.
  std::string failure;
  /// The failure is in how the user named the target.
  bool is_bad_input = false;
  /// The worker can tell whether a call leaves anything behind.
  bool can_show_state = false;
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
  recycle,  ///< A new tensor, at the previous call's address unless the code under test still holds that.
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
  /// What the padding is, for findings.
  std::string padding_name;
  /// The function allocates it, and gives it back.
  bool is_returned = false;
  /// As a tensor. Strides are in elements.
  std::string dtype;
  std::vector<uint64_t> shape;
  std::vector<uint64_t> strides;
};

struct Argument {
  enum class Kind { buffer, integer, stream, null };

  std::string name;
  Kind kind = Kind::null;
  /// The integer, or the buffer's index.
  int64_t value = 0;
};

/// Asks what went into some bits of the four bytes at `offset` in an output. Buffers go by name.
struct TraceQuestion {
  /// Empty if nothing is asked.
  std::vector<std::string> inputs;
  std::string output;
  uint64_t offset = 0;
  uint32_t bits = 0;
};

struct Request {
  /// If set, nothing is called and the reply holds the listing.
  bool wants_listing = false;
  bool lists_in_full = false;
  bool wants_residue = false;
  std::string symbol;
  std::vector<Argument> arguments;
  /// It returns 0 if it launched, 1 to decline the shape, and otherwise an error.
  bool returns_status = false;
  /// By name, whether or not the function takes them.
  std::map<std::string, uint64_t> sizes;
  Settings settings;
  std::vector<Buffer> buffers;
  uint64_t inputs_size = 0;
  uint64_t outputs_size = 0;
  TraceQuestion trace;
};

enum class Status { finished, declined, failed };

/// Whether the output is close to that of a reference which ran beside it, where that is not the model's.
enum class Closeness { as_to_the_model, unknown, close, far };

struct Reply {
  Status status = Status::failed;
  bool has_states = false;
  /// False if the worker must be replaced.
  bool healthy = true;
  /// The clock found a hang, not the emulator's count of steps.
  bool timed_out = false;
  Activity activity;
  std::vector<KernelListing> listing;
  /// The answer to `Request::trace`, as `mxv_emu_trace` gives it.
  std::string slice;
  Closeness closeness = Closeness::as_to_the_model;
  /// The process is shown to be as it was when it had loaded, and the call printed nothing.
  bool left_nothing = false;
  /// Of all its calls, if it `left_nothing`.
  Reached reached;
};

template <class Message>
std::string encode(const Message& message);

/// Throws ProtocolError. The emulator's report is an `Activity`, and its listing a vector of `KernelListing`.
template <class Message>
Message decode(std::string_view text);

}  // namespace mxv::worker::protocol
