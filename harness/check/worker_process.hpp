#pragma once

#include <optional>
#include <string>
#include <variant>

#include "check/protocol/channel.hpp"
#include "check/protocol/messages.hpp"
#include "check/protocol/shared_memory.hpp"
#include "check/target.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace mxv::check {

struct Limits {
  double seconds = 0;
  uint64_t memory = 0;
};

/// The checker's end of one worker. Nothing that the worker does is trusted: silence, death and nonsense all come back
/// as findings.
class WorkerProcess {
 public:
  /// Starts it and loads the target. Throws CannotCheck if there is no device.
  WorkerProcess(const Target& target, Limits limits, bool show_output);

  const std::string& device_name() const { return device_name_; }
  const protocol::Loaded& loaded() const { return loaded_; }

  SharedMemory& inputs() { return inputs_; }
  SharedMemory& outputs() { return outputs_; }

  /// Unless the reply is `healthy`, this worker is of no further use.
  protocol::Reply ask(const protocol::Request& request, Limits limits);

 private:
  /// `during` words a finding: "the call".
  template <class Message>
  std::variant<Message, Finding> receive(Limits limits, const std::string& during);
  Finding death(const std::string& during);
  void collect_output();

  SharedMemory inputs_;
  SharedMemory outputs_;
  std::optional<ScratchFolder> scratch_;
  std::optional<Channel> channel_;
  std::optional<Process> process_;
  /// How much more of its output is passed on.
  std::size_t output_allowance_;
  std::string latest_output_;
  std::string device_name_;
  protocol::Loaded loaded_;
};

/// The `site` of a hang that the clock found, not the emulator's count of steps.
inline constexpr const char* kTimeoutSite = "timeout";

}  // namespace mxv::check
