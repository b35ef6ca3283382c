#include "hip/runtime/scheduler.hpp"

#include <utility>

namespace mxv::hip {
namespace {

bool is_blocking(const Stream& stream) { return (stream.flags & hipStreamNonBlocking) == 0; }

}  // namespace

Scheduler::Scheduler() : null_stream_(std::make_shared<Stream>(Stream{.id = next_id_++})) {}

hipStream_t Scheduler::create_stream(unsigned flags) { return streams.add({.flags = flags, .id = next_id_++}); }

std::shared_ptr<Stream> Scheduler::stream_of(hipStream_t handle) {
  thread_local hipStream_t own = nullptr;
  if (handle == nullptr || handle == hipStreamLegacy) return null_stream_;
  if (handle == hipStreamPerThread && own == nullptr) own = create_stream(hipStreamDefault);
  return streams.at(handle == hipStreamPerThread ? own : handle);
}

bool Scheduler::is_idle() const {
  return running_ == nullptr &&
         std::ranges::all_of(streams.all(), [](const auto& each) { return each->pending.empty(); });
}

Clock Scheduler::past_of(const Stream& stream) const {
  Clock past = stream.clock;
  past.join(host_);
  if (is_blocking(stream)) past.join(null_stream_->clock);
  if (&stream != null_stream_.get()) return past;
  for (const auto& other : streams.all()) {
    if (is_blocking(*other)) past.join(other->clock);
  }
  return past;
}

void Scheduler::enqueue(Stream& stream, Stamp stamp, Work work) {
  stream.clock.join(stamp.clock);
  stream.pending.emplace_back(std::move(stamp), std::move(work));
  ++stream.submitted;
  if (&stream != null_stream_.get()) return;
  run_streams(false);
  run_through(stream, stream.submitted);
}

void Scheduler::run_through(Stream& stream, uint64_t count) {
  while (stream.submitted - stream.pending.size() < count) {
    const auto [stamp, work] = std::move(stream.pending.front());
    stream.pending.pop_front();
    const auto restore = [outer = std::exchange(running_, &stamp)](const Stamp** running) { *running = outer; };
    const std::unique_ptr<const Stamp*, decltype(restore)> restorer(&running_, restore);
    work();
  }
}

void Scheduler::submit(hipStream_t handle, Work work) {
  const auto stream = stream_of(handle);
  if (auto& [capture, after] = stream->point; capture) {
    require(!capture->invalidated, hipErrorStreamCaptureInvalidated);
    capture->graph.push_back({std::move(work), stream->id_in_graph, std::exchange(after, {capture->graph.size()})});
    return;
  }
  Stamp stamp{stream->id, past_of(*stream)};
  stamp.clock.reach(stream->id, ++last_number_);
  enqueue(*stream, std::move(stamp), std::move(work));
}

void Scheduler::perform(hipStream_t handle, const Work& work) {
  if (running_ != nullptr) return work();
  submit(handle, work);
  const auto stream = stream_of(handle);
  run_through(*stream, stream->submitted);
}

void Scheduler::submit_host_function(hipStream_t handle, hipHostFn_t function, void* data) {
  submit(handle, [this, function, data] {
    ++running_host_functions_;
    function(data);
    --running_host_functions_;
  });
}

void Scheduler::submit_graph(hipStream_t handle, const Graph& graph) {
  if (is_capturing(handle)) {
    for (const GraphNode& node : graph) submit(handle, node.work);
    return;
  }
  const auto stream = stream_of(handle);
  std::vector<Clock> clocks(graph.size(), past_of(*stream));
  for (std::size_t index = 0; index < graph.size(); ++index) {
    const GraphNode& node = graph[index];
    for (const std::size_t earlier : node.after) clocks[index].join(clocks[earlier]);
    clocks[index].reach(node.stream, ++last_number_);
    enqueue(*stream, {node.stream, clocks[index]}, node.work);
  }
}

void Scheduler::record(hipEvent_t event, hipStream_t handle) {
  const auto recorded = events.at(event);
  const auto stream = stream_of(handle);
  // In a capture an event is only an edge, and no node that could be left unjoined.
  if (!stream->point.capture) {
    submit(handle, [weak = std::weak_ptr(recorded)] {
      if (const auto alive = weak.lock()) alive->time = std::chrono::steady_clock::now();
    });
  }
  recorded->stream = stream;
  recorded->position = stream->submitted;
  recorded->clock = stream->clock;
  recorded->point = stream->point;
}

void Scheduler::make_wait(hipStream_t handle, hipEvent_t event) {
  const Event awaited = *events.at(event);
  const auto stream = stream_of(handle);
  if (!awaited.stream) return;
  if (awaited.point.capture && awaited.point.capture == awaited.stream->point.capture) {
    require(stream != null_stream_, hipErrorStreamCaptureImplicit);
    if (!std::exchange(stream->point.capture, awaited.point.capture)) stream->id_in_graph = next_id_++;
    stream->point.after.insert(stream->point.after.end(), awaited.point.after.begin(), awaited.point.after.end());
    return;
  }
  if (!stream->point.capture) stream->clock.join(awaited.clock);
  submit(handle, [this, awaited] { run_through(*awaited.stream, awaited.position); });
}

void Scheduler::synchronize(hipStream_t handle) {
  const auto stream = stream_of(handle);
  if (stream == null_stream_) run_streams(false);
  run_through(*stream, stream->submitted);
  host_.join(stream == null_stream_ ? past_of(*stream) : stream->clock);
}

void Scheduler::synchronize(const Event& event) {
  if (event.stream) run_through(*event.stream, event.position);
  host_.join(event.clock);
}

void Scheduler::synchronize_all() {
  run_streams(true);
  host_.join(null_stream_->clock);
  for (const auto& stream : streams.all()) host_.join(stream->clock);
}

// Producers tend to be created before their consumers, so the newest stream goes first.
void Scheduler::run_streams(bool also_non_blocking) {
  if (running_host_functions_ != 0) return;
  const auto all = streams.all();
  std::for_each(all.rbegin(), all.rend(), [&](const auto& stream) {
    if (also_non_blocking || is_blocking(*stream)) run_through(*stream, stream->submitted);
  });
}

Stamp Scheduler::now() {
  if (running_ != nullptr) return *running_;
  host_.reach(kHostStream, ++last_number_);
  return {kHostStream, host_};
}

void Scheduler::begin_capture(hipStream_t handle, hipStreamCaptureMode mode) {
  const auto stream = stream_of(handle);
  require(stream != null_stream_, hipErrorStreamCaptureUnsupported);
  require(!stream->point.capture, hipErrorIllegalState);
  stream->point = {std::make_shared<Capture>(Capture{.mode = mode})};
  stream->id_in_graph = next_id_++;
  stream->began_capture = true;
}

Graph Scheduler::end_capture(hipStream_t handle) {
  require(is_capturing(handle), hipErrorIllegalState);
  const auto origin = stream_of(handle);
  require(std::exchange(origin->began_capture, false), hipErrorStreamCaptureUnmatched);
  const auto [capture, last] = origin->point;
  for (const auto& stream : streams.all()) {
    if (stream->point.capture == capture) stream->point = {};
  }
  require(!capture->invalidated, hipErrorStreamCaptureInvalidated);
  std::vector<bool> awaited(capture->graph.size());
  for (const std::size_t node : last) awaited[node] = true;
  for (const GraphNode& node : capture->graph) {
    for (const std::size_t earlier : node.after) awaited[earlier] = true;
  }
  require(std::ranges::count(awaited, false) == 0, hipErrorStreamCaptureUnjoined);
  return std::move(capture->graph);
}

bool Scheduler::invalidate_captures(const std::function<bool(const Capture&, const Stream&)>& forbids) const {
  bool any = false;
  for (const auto& stream : streams.all()) {
    if (stream->point.capture && forbids(*stream->point.capture, *stream))
      any = stream->point.capture->invalidated = true;
  }
  return any;
}

}  // namespace mxv::hip
