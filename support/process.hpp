#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/descriptor.hpp"

namespace mxv {

struct ProcessOptions {
  /// The program, found on PATH, and its arguments. No shell is involved.
  std::vector<std::string> command;
  /// Entries of the form NAME=value, laid over ours.
  std::vector<std::string> environment;
  /// Where it runs, if not here.
  std::filesystem::path folder;
  /// These become its descriptors 3, 4 and so on.
  std::vector<int> descriptors;
};

struct ExitStatus {
  int code = 0;
  int signal = 0;

  bool succeeded() const { return code == 0 && signal == 0; }
  /// Such as "exited with status 1".
  std::string describe() const;
};

using Deadline = std::chrono::steady_clock::time_point;
Deadline deadline_in(double seconds);

/// A child process with no input. It and all that it starts end with this object, and it ends with the thread that
/// started it, however that dies.
class Process {
 public:
  enum class Event { readable, exited, timed_out, out_of_memory };

  /// Throws std::system_error if the program cannot be started.
  explicit Process(const ProcessOptions& options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { end(); }

  /// Gathers output until `watched` (if not -1) can be read, the process exits, or it passes a limit.
  /// Time spent waiting for a core puts the deadline off, so that a busy machine is not taken for a hang.
  Event wait(int watched, Deadline deadline, uint64_t memory_limit = UINT64_MAX);

  /// The child has handed its work to `deputy`, and lasts as long as that does. The limits and `end` then reach that.
  void follow(pid_t deputy) { deputy_ = deputy; }

  /// Standard output and error since the last call. The middle of a flood is left out.
  std::string take_output();

  /// Kills whatever still runs.
  ExitStatus end();

 private:
  void read_output();
  bool has_exited() const;
  uint64_t resident_bytes() const;
  std::chrono::nanoseconds time_queued() const;

  pid_t id_ = -1;
  /// The child itself, unless `follow` names another.
  pid_t deputy_ = -1;
  Descriptor pipe_;
  std::string output_;
  std::optional<ExitStatus> status_;
};

struct ProcessResult {
  ExitStatus status;
  bool timed_out = false;
  std::string output;
};

ProcessResult run_process(const ProcessOptions& options, double timeout_seconds);

}  // namespace mxv
