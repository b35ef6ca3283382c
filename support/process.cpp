#include "support/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>

#include "support/interrupt.hpp"
#include "support/shell.hpp"

namespace mxv {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kKeptOutputBytes = 64 << 10;
constexpr std::chrono::milliseconds kTick{50};

std::vector<std::string> environment_with(std::vector<std::string> entries) {
  const auto name_of = [](std::string_view entry) { return entry.substr(0, entry.find('=')); };
  for (char** own = environ; *own != nullptr; ++own) {
    if (std::ranges::find(entries, name_of(*own), name_of) == entries.end()) entries.emplace_back(*own);
  }
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// Runs between fork and exec, so it must not allocate. `descriptors[i]` becomes descriptor i.
void prepare_child(pid_t parent, std::vector<int>& descriptors, const std::filesystem::path& folder) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(127);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // Each is first moved clear of the numbers that are about to be overwritten.
  const int count = static_cast<int>(descriptors.size());
  for (int& descriptor : descriptors) descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, count);
  for (int number = 0; number < count; ++number) dup2(descriptors[number], number);
  if (!folder.empty() && chdir(folder.c_str()) != 0) _exit(127);
}

}  // namespace

std::string ExitStatus::describe() const {
  if (signal == 0) return fmt::format("exited with status {}", code);
  return fmt::format("died of signal {} ({})", signal, strsignal(signal));
}

Deadline deadline_in(double seconds) {
  constexpr double kAYear = 3.2e7;
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(std::min(seconds, kAYear)));
}

Process::Process(const ProcessOptions& options) {
  const auto program = find_program(options.command.at(0));
  if (!program) throw std::system_error(ENOENT, std::generic_category(), "cannot run " + options.command[0]);
  const std::vector<std::string> environment = environment_with(options.environment);
  const std::vector<char*> argv = pointers_to(options.command);
  const std::vector<char*> envp = pointers_to(environment);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  pipe_ = Descriptor(ends[0]);
  const Descriptor writing(ends[1]);
  fcntl(pipe_.number(), F_SETFL, O_NONBLOCK);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::vector<int> descriptors{nothing.number(), writing.number(), writing.number()};
  descriptors.insert(descriptors.end(), options.descriptors.begin(), options.descriptors.end());

  const pid_t parent = getpid();
  deputy_ = id_ = fork();
  if (id_ < 0) throw_errno("cannot start " + options.command[0]);
  if (id_ == 0) {
    prepare_child(parent, descriptors, options.folder);
    execve(program->c_str(), argv.data(), envp.data());
    _exit(127);
  }
  setpgid(id_, id_);
}

Process::Event Process::wait(int watched, Deadline deadline, uint64_t memory_limit) {
  auto next_memory_check = Clock::now() + kTick;
  const auto queued_before = time_queued();
  while (true) {
    throw_if_interrupted();
    std::array<pollfd, 2> waits{{{watched, POLLIN, 0}, {pipe_.number(), POLLIN, 0}}};
    // The pipe closes just before the process is seen to exit.
    poll(waits.data(), waits.size(), pipe_.is_open() ? static_cast<int>(kTick.count()) : 1);
    if (waits[1].revents != 0) read_output();
    if (waits[0].revents != 0) return Event::readable;
    if (has_exited()) return Event::exited;
    const auto now = Clock::now();
    if (now > deadline && now > deadline + (time_queued() - queued_before)) return Event::timed_out;
    if (now > next_memory_check) {
      if (resident_bytes() > memory_limit) return Event::out_of_memory;
      next_memory_check = now + kTick;
    }
  }
}

void Process::read_output() {
  std::array<char, kKeptOutputBytes> chunk;
  const ssize_t count = pipe_.is_open() ? read(pipe_.number(), chunk.data(), chunk.size()) : 0;
  if (count == 0) pipe_ = Descriptor();
  if (count <= 0) return;
  output_.append(chunk.data(), count);
  if (output_.size() > 2 * kKeptOutputBytes) {
    output_.replace(kKeptOutputBytes / 2, output_.size() - kKeptOutputBytes, "\n[...]\n");
  }
}

std::string Process::take_output() {
  read_output();
  return std::exchange(output_, {});
}

bool Process::has_exited() const {
  // It is left a zombie, so that its number still names its group when `end` kills that.
  siginfo_t info{};
  return waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

uint64_t Process::resident_bytes() const {
  std::ifstream statm(fmt::format("/proc/{}/statm", deputy_));
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  statm >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

std::chrono::nanoseconds Process::time_queued() const {
  std::ifstream schedstat(fmt::format("/proc/{}/schedstat", deputy_));
  int64_t running = 0;
  int64_t queued = 0;
  schedstat >> running >> queued;
  return std::chrono::nanoseconds(queued);
}

ExitStatus Process::end() {
  if (status_) return *status_;
  if (deputy_ != id_ && !has_exited()) kill(-deputy_, SIGKILL);
  kill(-id_, SIGKILL);
  kill(id_, SIGKILL);
  int raw = 0;
  while (waitpid(id_, &raw, 0) < 0 && errno == EINTR) {
  }
  status_ = WIFSIGNALED(raw) ? ExitStatus{.signal = WTERMSIG(raw)} : ExitStatus{.code = WEXITSTATUS(raw)};
  return *status_;
}

ProcessResult run_process(const ProcessOptions& options, double timeout_seconds) {
  Process process(options);
  const bool timed_out = process.wait(-1, deadline_in(timeout_seconds)) == Process::Event::timed_out;
  return {process.end(), timed_out, process.take_output()};
}

}  // namespace mxv
