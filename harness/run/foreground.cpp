// The program stays in our process group, so that it can read the terminal. To find its descendants all the same, we
// become their subreaper: each one that loses its parent becomes our child.

#include "run/foreground.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "support/error.hpp"
#include "support/read_file.hpp"

namespace mxv::run {
namespace {

constexpr double kSecondsToClean = 5;
/// Helpers such as multiprocessing's resource tracker end by themselves, just after the program.
constexpr double kSecondsToFollow = 2;
constexpr timespec kTick{0, 20'000'000};

/// Holds back the signals that we wait for.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigemptyset(&set_);
    for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
      struct sigaction current{};
      sigaction(signal, nullptr, &current);
      // A signal that our parent told us to ignore, as nohup does, stays ignored.
      if (current.sa_handler != SIG_IGN) sigaddset(&set_, signal);
    }
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set_, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { restore(); }

  void restore() const { sigprocmask(SIG_SETMASK, &before_, nullptr); }

  /// Its `si_signo` is 0 if none came within a tick.
  siginfo_t next() const {
    siginfo_t info{};
    return sigtimedwait(&set_, &info, &kTick) > 0 ? info : siginfo_t{};
  }

 private:
  sigset_t set_{};
  sigset_t before_{};
};

pid_t start(const std::vector<std::string>& command, const std::vector<std::string>& environment,
            const BlockedSignals& signals) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);

  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw_errno("cannot start " + command[0]);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signals.restore();
    for (const std::string& entry : environment) putenv(const_cast<char*>(entry.c_str()));
    execvp(argv[0], argv.data());
    const int error = errno;
    _exit(write(ends[1], &error, sizeof error) > 0 ? 126 : 127);
  }
  writing = Descriptor();
  if (int error = 0; read(reading.number(), &error, sizeof error) > 0) {
    waitpid(child, nullptr, 0);
    throw InputError("cannot run " + command[0] + ": " + std::strerror(error));
  }
  return child;
}

std::vector<pid_t> children() {
  std::vector<pid_t> found;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", error)) {
    const auto id = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    std::string line;
    if (id == 0 || !std::getline(std::ifstream(entry.path() / "stat"), line, '\0')) continue;
    // The name, which may hold anything, is followed by the state and the parent.
    char state = 0;
    pid_t parent = 0;
    if (std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent; parent == getpid())
      found.push_back(id);
  }
  return found;
}

/// Reaps every child that has ended. False once there is none left.
bool reap(pid_t program, std::optional<ExitStatus>& ending) {
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
    if (ended == program)
      ending = WIFSIGNALED(status) ? ExitStatus{0, WTERMSIG(status)} : ExitStatus{WEXITSTATUS(status)};
  }
  return ended == 0;
}

}  // namespace

Ending run_in_foreground(const std::vector<std::string>& command, const std::vector<std::string>& environment) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const BlockedSignals signals;
  const pid_t program = start(command, environment, signals);

  Ending ending;
  std::optional<ExitStatus> status;
  Deadline deadline = Deadline::max();
  while (reap(program, status)) {
    if (status) deadline = std::min(deadline, deadline_in(kSecondsToFollow));
    if (std::chrono::steady_clock::now() > deadline) {
      for (const pid_t child : children()) {
        ending.killed_gpu_user |=
            read_file(fmt::format("/proc/{}/maps", child)).find("libmxv_hip") != std::string::npos;
        kill(child, SIGKILL);
      }
    }
    const siginfo_t signal = signals.next();
    if (signal.si_signo == 0 || signal.si_signo == SIGCHLD) continue;
    // The terminal has already sent its signal to the whole group.
    if (!status && signal.si_code != SI_KERNEL) kill(program, signal.si_signo);
    deadline = std::min(deadline, deadline_in(ending.interruption == 0 ? kSecondsToClean : 0));
    ending.interruption = signal.si_signo;
  }
  ending.status = status.value_or(ExitStatus{0, SIGKILL});
  return ending;
}

}  // namespace mxv::run
