#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "hip/runtime/handles.hpp"

namespace mxv::hip {

using Work = std::function<void()>;

/// Captured work, in an order that respects all its dependencies.
using Graph = std::vector<Work>;

struct Stream {
  unsigned flags = hipStreamDefault;
  std::deque<Work> pending;
  uint64_t submitted = 0;
  /// Set while work goes into a graph instead.
  std::shared_ptr<Graph> capture;
  bool began_capture = false;

  /// Runs the first `count` pieces of work ever submitted, as far as they have not run.
  void run_through(uint64_t count);
  void run_all() { run_through(submitted); }
};

struct Event {
  unsigned flags = hipEventDefault;
  bool recorded = false;
  /// Where it was recorded; null for the default stream.
  std::shared_ptr<Stream> stream;
  uint64_t position = 0;
  std::shared_ptr<Graph> capture;
  std::chrono::steady_clock::time_point time;

  void wait() const {
    if (stream) stream->run_through(position);
  }
};

/// Work on the default stream runs at once. Work on any other runs as late as HIP's rules allow, so that a consumer
/// which forgets to wait for its producer really does run first.
class Scheduler {
 public:
  Handles<hipStream_t, Stream> streams;
  Handles<hipEvent_t, Event> events;

  /// Null for the default stream, under any of its names.
  std::shared_ptr<Stream> stream_of(hipStream_t handle) const;
  bool is_capturing(hipStream_t handle) const;

  void submit(hipStream_t handle, Work work);
  void submit_host_function(hipStream_t handle, hipHostFn_t function, void* data);
  void record(hipEvent_t event, hipStream_t handle);
  void make_wait(hipStream_t handle, hipEvent_t event);

  void synchronize(hipStream_t handle) const;
  void synchronize_all() const { run_streams(true); }

  void begin_capture(hipStream_t handle) const;
  Graph end_capture(hipStream_t handle) const;

 private:
  void run_streams(bool also_non_blocking) const;

  /// A host function may call HIP, and what follows it on its stream must not run until it has returned.
  int running_host_functions_ = 0;
};

}  // namespace mxv::hip
