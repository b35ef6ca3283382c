#pragma once

#include <optional>
#include <string>
#include <variant>

#include "support/process.hpp"
#include "support/scratch_folder.hpp"
#include "worker/protocol/channel.hpp"
#include "worker/protocol/messages.hpp"
#include "worker/protocol/shared_memory.hpp"

namespace mxv::worker {

struct Limits {
  double seconds = 0;
  uint64_t memory = 0;
};

/// How to start a worker.
struct Program {
  /// It calls `serve`.
  std::vector<std::string> command;
  /// Entries of the form NAME=value, laid over ours.
  std::vector<std::string> environment;
  protocol::Start start;
  /// MXVERIFY_SCRATCH_DIR then names one, which goes when the worker does.
  bool needs_scratch_folder = false;
};

/// The checker's end of one worker. Nothing that the worker does is trusted: silence, death and nonsense all come back
/// as findings.
class WorkerProcess {
 public:
  /// Starts it and loads the target. Throws CannotCheck if there is no device.
  WorkerProcess(const Program& program, Limits limits, bool show_output);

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
  bool timed_out_ = false;
};

}  // namespace mxv::worker
