#include "support/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <exception>
#include <optional>
#include <vector>

namespace mxv {
namespace {

std::optional<cpu_set_t> allowed_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::optional(cores) : std::nullopt;
}

struct Task {
  const std::function<void(unsigned)>* work = nullptr;
  unsigned index = 0;
  std::optional<cpu_set_t> cores;
  std::optional<pthread_t> thread;
  std::exception_ptr failure;

  void run() noexcept {
    try {
      (*work)(index);
    } catch (...) {
      failure = std::current_exception();
    }
  }
};

void* run_task(void* argument) {
  Task& task = *static_cast<Task*>(argument);
  if (task.cores) sched_setaffinity(0, sizeof *task.cores, &*task.cores);
  task.run();
  return nullptr;
}

// Linux often queues a new thread behind its parent, and moves it milliseconds later, when a short launch is over. So
// it is made to start on another core, and is then set free. std::thread cannot ask for that.
void start(Task& task) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return;
  if (const int own = sched_getcpu(); task.cores && CPU_COUNT(&*task.cores) > 1 && own >= 0) {
    cpu_set_t others = *task.cores;
    CPU_CLR(own, &others);
    pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
  }
  pthread_t thread{};
  // A sandbox may forbid setting an affinity.
  if (pthread_create(&thread, &attributes, run_task, &task) == 0 ||
      pthread_create(&thread, nullptr, run_task, &task) == 0)
    task.thread = thread;
  pthread_attr_destroy(&attributes);
}

}  // namespace

unsigned usable_cores() {
  const std::optional<cpu_set_t> cores = allowed_cores();
  return cores ? CPU_COUNT(&*cores) : 1;
}

void run_on_threads(unsigned count, const std::function<void(unsigned)>& work) {
  if (count == 1) return work(0);
  std::vector<Task> tasks(count, {.work = &work, .cores = allowed_cores()});
  for (unsigned index = 1; index < count; ++index) {
    tasks[index].index = index;
    start(tasks[index]);
  }
  for (Task& task : tasks) {
    if (task.thread) {
      pthread_join(*task.thread, nullptr);
    } else {
      task.run();
    }
  }
  for (const Task& task : tasks) {
    if (task.failure) std::rethrow_exception(task.failure);
  }
}

}  // namespace mxv
