#include "worker/worker_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "support/cannot_check.hpp"
#include "support/terminal.hpp"

namespace mxv::worker {
namespace {

constexpr std::size_t kMostOutputShown = 32 << 10;
constexpr std::size_t kMostOutputQuoted = 3000;
/// None of the code under test runs while the device opens, so the user's limit does not apply.
constexpr double kSecondsToOpen = 300;

Finding crash(std::string message, std::string site) {
  return {FindingKind::crash, Severity::error, std::move(message), std::move(site)};
}

}  // namespace

WorkerProcess::WorkerProcess(const Program& program, Limits limits, bool show_output)
    : output_allowance_(show_output ? kMostOutputShown : 0) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot make a socket");
  channel_.emplace(Descriptor(ends[0]));
  std::vector<std::string> environment = program.environment;
  if (program.needs_scratch_folder) environment.push_back("MXVERIFY_SCRATCH_DIR=" + scratch_.emplace().path().string());
  {
    const Descriptor theirs(ends[1]);
    process_.emplace(ProcessOptions{
        program.command, environment, {}, {theirs.number(), inputs_.descriptor(), outputs_.descriptor()}});
  }

  channel_->send(protocol::encode(program.start));
  auto opened = receive<protocol::Opened>({kSecondsToOpen, limits.memory}, "start-up");
  if (const auto* failure = std::get_if<Finding>(&opened)) throw CannotCheck(failure->message);
  const auto& device = std::get<protocol::Opened>(opened);
  if (!device.failure.empty()) throw CannotCheck(device.failure);
  device_name_ = device.device_name;
  if (const pid_t serving = fcntl(inputs_.descriptor(), F_GETOWN); serving > 1) process_->follow(serving);

  auto loaded = receive<protocol::Loaded>(limits, "loading");
  if (const auto* failure = std::get_if<Finding>(&loaded)) {
    loaded_.activity.findings.push_back(*failure);
  } else {
    loaded_ = std::get<protocol::Loaded>(std::move(loaded));
  }
}

protocol::Reply WorkerProcess::ask(const protocol::Request& request, Limits limits) {
  channel_->send(protocol::encode(request));
  auto reply = receive<protocol::Reply>(limits, "the call");
  if (const auto* failure = std::get_if<Finding>(&reply)) {
    return {.status = protocol::Status::failed,
            .healthy = false,
            .timed_out = timed_out_,
            .activity = {.findings = {*failure}}};
  }
  std::get<protocol::Reply>(reply).left_nothing &= latest_output_.empty();
  return std::get<protocol::Reply>(std::move(reply));
}

template <class Message>
std::variant<Message, Finding> WorkerProcess::receive(Limits limits, const std::string& during) {
  const Deadline deadline = deadline_in(limits.seconds);
  try {
    while (true) {
      if (const auto line = channel_->take_line()) {
        collect_output();
        return protocol::decode<Message>(*line);
      }
      switch (process_->wait(channel_->descriptor(), deadline, limits.memory)) {
        case Process::Event::readable:
          channel_->read_some();
          break;
        case Process::Event::exited:
          return death(during);
        case Process::Event::timed_out:
          collect_output();
          timed_out_ = true;
          return Finding{
              FindingKind::hang, Severity::error,
              fmt::format("{} did not end within {:.3g} s (--timeout sets the limit)", during, limits.seconds),
              "timeout"};
        case Process::Event::out_of_memory:
          return crash(fmt::format("{} took more than {} MiB of memory (--memory-limit sets the limit)", during,
                                   limits.memory >> 20),
                       "memory");
      }
    }
  } catch (const ProtocolError&) {
    return crash(fmt::format("the worker's reply was overwritten during {}", during), "protocol");
  }
}

Finding WorkerProcess::death(const std::string& during) {
  const ExitStatus status = process_->end();
  collect_output();
  std::string message = fmt::format("the process {} during {}", status.describe(), during);
  if (status.signal == SIGKILL) message += "; something else killed it, perhaps for want of memory";
  if (const std::size_t end = latest_output_.find_last_not_of('\n'); end != std::string::npos) {
    const std::size_t start = end - std::min(end, kMostOutputQuoted);
    message += "\nIts last output:\n" + latest_output_.substr(start, end + 1 - start);
  }
  return crash(message, status.describe());
}

void WorkerProcess::collect_output() {
  latest_output_ = process_->take_output();
  if (output_allowance_ == 0 || latest_output_.empty()) return;
  std::string shown = printable(std::string_view(latest_output_).substr(0, output_allowance_));
  output_allowance_ -= std::min(output_allowance_, latest_output_.size());
  if (!shown.ends_with('\n')) shown += '\n';
  if (output_allowance_ == 0) shown += "[the rest of what it prints is left out]\n";
  // On a terminal, this takes the place of the line of progress.
  if (is_terminal(stderr)) shown.insert(0, "\033[K");
  std::fputs(shown.c_str(), stderr);
}

}  // namespace mxv::worker
