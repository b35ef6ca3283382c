#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "hip/runtime/clock.hpp"
#include "hip/runtime/handles.hpp"

namespace mxv::hip {

using Work = std::function<void()>;

struct GraphNode {
  Work work;
  /// Each captured stream becomes one of the graph's own.
  std::size_t stream = 0;
  /// Earlier nodes.
  std::vector<std::size_t> after;
};

using Graph = std::vector<GraphNode>;

struct Capture {
  Graph graph;
  hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
  std::thread::id thread = std::this_thread::get_id();
  bool invalidated = false;
};

/// A point in a capture: the nodes that whatever follows must wait for.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::vector<std::size_t> after;
};

struct Stream {
  unsigned flags = hipStreamDefault;
  std::size_t id = 0;
  /// Of the last work submitted.
  Clock clock;
  std::deque<std::pair<Stamp, Work>> pending;
  uint64_t submitted = 0;
  /// It has a capture while work goes into a graph instead.
  CapturePoint point;
  std::size_t id_in_graph = 0;
  bool began_capture = false;
};

struct Event {
  unsigned flags = hipEventDefault;
  /// Where it was recorded; null if it never was.
  std::shared_ptr<Stream> stream;
  uint64_t position = 0;
  Clock clock;
  CapturePoint point;
  std::chrono::steady_clock::time_point time;
};

/// Decides when work runs, and stamps it with what HIP's rules put before it. Races are found from the stamps alone.
/// Work on the null stream runs at once. Work on any other runs as late as the rules allow, so that a consumer which
/// forgets to wait for its producer often does run first.
class Scheduler {
 public:
  Scheduler();

  Handles<hipStream_t, Stream> streams;
  Handles<hipEvent_t, Event> events;

  hipStream_t create_stream(unsigned flags);
  std::shared_ptr<Stream> stream_of(hipStream_t handle);
  bool is_null(hipStream_t handle) { return stream_of(handle) == null_stream_; }
  bool is_capturing(hipStream_t handle) { return stream_of(handle)->point.capture != nullptr; }
  bool has_had_streams() const { return next_id_ > null_stream_->id + 1; }
  bool is_idle() const;

  void submit(hipStream_t handle, Work work);
  /// Also runs it, though the host is not taken to have waited. Within other work, it becomes part of that.
  void perform(hipStream_t handle, const Work& work);
  void submit_host_function(hipStream_t handle, hipHostFn_t function, void* data);
  void submit_graph(hipStream_t handle, const Graph& graph);
  void record(hipEvent_t event, hipStream_t handle);
  void make_wait(hipStream_t handle, hipEvent_t event);

  // The host waits.
  void synchronize(hipStream_t handle);
  void synchronize(const Event& event);
  void synchronize_all();

  /// Runs what is pending, with no effect on what is ordered.
  void run_all() { run_streams(true); }

  /// That of the running work, or else a new one for the host.
  Stamp now();
  const Clock& host_clock() const { return host_; }
  void host_learns(std::size_t stream, uint64_t number) { host_.reach(stream, number); }

  void begin_capture(hipStream_t handle, hipStreamCaptureMode mode);
  Graph end_capture(hipStream_t handle);
  /// Invalidates the captures for which `forbids(capture, stream)` holds, and says whether there were any.
  bool invalidate_captures(const std::function<bool(const Capture&, const Stream&)>& forbids) const;

 private:
  /// What new work on the stream comes after.
  Clock past_of(const Stream& stream) const;
  void enqueue(Stream& stream, Stamp stamp, Work work);
  /// Runs the first `count` pieces of work ever submitted, as far as they have not run.
  void run_through(Stream& stream, uint64_t count);
  void run_streams(bool also_non_blocking);

  std::size_t next_id_ = kHostStream + 1;
  uint64_t last_number_ = 0;
  std::shared_ptr<Stream> null_stream_;
  Clock host_;
  const Stamp* running_ = nullptr;
  /// A host function may call HIP, and what follows it on its stream must not run until it has returned.
  int running_host_functions_ = 0;
};

}  // namespace mxv::hip
