#include "support/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace mxv {
namespace {

std::atomic<int> pending_signal = 0;

void remember(int signal) { pending_signal = signal; }

}  // namespace

void detail::catch_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    // A signal that our parent told us to ignore, as nohup does, stays ignored.
    if (std::signal(signal, remember) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void detail::die_of_caught_signal() {
  std::fflush(nullptr);
  std::signal(pending_signal, SIG_DFL);
  std::raise(pending_signal);
  std::_Exit(128 + pending_signal);
}

void throw_if_interrupted() {
  if (pending_signal != 0) throw Interrupted{};
}

}  // namespace mxv
