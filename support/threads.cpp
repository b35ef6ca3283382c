#include "support/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace mxv {
namespace {

std::atomic<unsigned> default_threads = 0;

/// Starting a thread takes longer than many launches do, so threads wait a little for the next job.
class Pool {
 public:
  /// It is never destroyed, since its threads may outlast `main`. A forked process has none of them, and starts anew.
  static Pool& get() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void run(unsigned count, const std::function<void(unsigned)>& work) {
    Job job{work, std::vector<std::exception_ptr>(count)};
    std::unique_lock lock(mutex_);
    try {
      for (; threads_ < count - 1; ++threads_) std::thread(&Pool::serve, this).detach();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that there are do the work.
    }
    open_.push_back(&job);
    for (unsigned helper = 1; helper < count; ++helper) has_work_.notify_one();
    while (job.started < count) take_turn(job, lock);
    job.has_ended.wait(lock, [&] { return job.ended == count; });
    for (const std::exception_ptr& failure : job.failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

 private:
  struct Job {
    const std::function<void(unsigned)>& work;
    /// One for each call.
    std::vector<std::exception_ptr> failures;
    unsigned started = 0;
    unsigned ended = 0;
    std::condition_variable has_ended;
  };

  void take_turn(Job& job, std::unique_lock<std::mutex>& lock) {
    const unsigned index = job.started++;
    if (job.started == job.failures.size()) open_.remove(&job);
    lock.unlock();
    try {
      job.work(index);
    } catch (...) {
      job.failures[index] = std::current_exception();
    }
    lock.lock();
    if (++job.ended == job.failures.size()) job.has_ended.notify_one();
  }

  void serve() {
    // The process may be a user's program, whose own threads must get its signals.
    sigset_t signals;
    sigfillset(&signals);
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, own);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    constexpr std::chrono::milliseconds kPatience(500);
    std::unique_lock lock(mutex_);
    while (has_work_.wait_for(lock, kPatience, [&] { return !open_.empty(); })) take_turn(*open_.front(), lock);
    --threads_;
  }

  std::mutex mutex_;
  std::condition_variable has_work_;
  /// The jobs with calls that have not started.
  std::list<Job*> open_;
  unsigned threads_ = 0;
};

}  // namespace

unsigned thread_count(unsigned asked) {
  if (asked != 0) return asked;
  if (const unsigned count = default_threads; count != 0) return count;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void set_default_threads(unsigned count) { default_threads = count; }

void run_on_threads(unsigned count, const std::function<void(unsigned)>& work) {
  if (count == 1) work(0);
  if (count > 1) Pool::get().run(count, work);
}

void for_each_part(std::size_t items, std::size_t item_bytes,
                   const std::function<void(std::size_t first, std::size_t count)>& work, unsigned threads) {
  constexpr std::size_t kLeastBytes = 512 << 10;
  const std::size_t most = std::min(items, items * item_bytes / kLeastBytes);
  const auto parts = static_cast<unsigned>(most < 2 ? 1 : std::min<std::size_t>(most, thread_count(threads)));
  run_on_threads(parts, [&](unsigned part) {
    const std::size_t first = items * part / parts;
    work(first, items * (part + 1) / parts - first);
  });
}

}  // namespace mxv
