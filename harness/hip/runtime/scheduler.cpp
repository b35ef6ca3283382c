#include "hip/runtime/scheduler.hpp"

#include <utility>

namespace mxv::hip {

void Stream::run_through(uint64_t count) {
  while (submitted - pending.size() < count) {
    const Work work = std::move(pending.front());
    pending.pop_front();
    work();
  }
}

std::shared_ptr<Stream> Scheduler::stream_of(hipStream_t handle) const {
  const bool is_default = handle == nullptr || handle == hipStreamLegacy || handle == hipStreamPerThread;
  return is_default ? nullptr : streams.at(handle);
}

bool Scheduler::is_capturing(hipStream_t handle) const {
  const auto stream = stream_of(handle);
  return stream && stream->capture;
}

void Scheduler::submit(hipStream_t handle, Work work) {
  const auto stream = stream_of(handle);
  if (!stream) {
    run_streams(false);
    work();
  } else if (stream->capture) {
    stream->capture->push_back(std::move(work));
  } else {
    stream->pending.push_back(std::move(work));
    ++stream->submitted;
  }
}

void Scheduler::submit_host_function(hipStream_t handle, hipHostFn_t function, void* data) {
  submit(handle, [this, function, data] {
    ++running_host_functions_;
    function(data);
    --running_host_functions_;
  });
}

void Scheduler::record(hipEvent_t event, hipStream_t handle) {
  const auto recorded = events.at(event);
  const auto stream = stream_of(handle);
  submit(handle, [weak = std::weak_ptr(recorded)] {
    if (const auto alive = weak.lock()) alive->time = std::chrono::steady_clock::now();
  });
  recorded->recorded = true;
  recorded->stream = stream;
  recorded->position = stream ? stream->submitted : 0;
  recorded->capture = stream ? stream->capture : nullptr;
}

void Scheduler::make_wait(hipStream_t handle, hipEvent_t event) {
  const Event awaited = *events.at(event);
  if (awaited.capture && awaited.capture == awaited.stream->capture) {
    const auto stream = stream_of(handle);
    require(stream != nullptr, hipErrorStreamCaptureImplicit);
    stream->capture = awaited.capture;
  } else {
    submit(handle, [awaited] { awaited.wait(); });
  }
}

void Scheduler::synchronize(hipStream_t handle) const {
  require(!is_capturing(handle), hipErrorStreamCaptureUnsupported);
  if (const auto stream = stream_of(handle)) {
    stream->run_all();
  } else {
    run_streams(false);
  }
}

// Producers tend to be created before their consumers, so the newest stream goes first.
void Scheduler::run_streams(bool also_non_blocking) const {
  if (running_host_functions_ != 0) return;
  const auto all = streams.all();
  std::for_each(all.rbegin(), all.rend(), [&](const auto& stream) {
    if (also_non_blocking || (stream->flags & hipStreamNonBlocking) == 0) stream->run_all();
  });
}

void Scheduler::begin_capture(hipStream_t handle) const {
  const auto stream = stream_of(handle);
  require(stream != nullptr, hipErrorStreamCaptureUnsupported);
  require(!stream->capture, hipErrorIllegalState);
  stream->capture = std::make_shared<Graph>();
  stream->began_capture = true;
}

Graph Scheduler::end_capture(hipStream_t handle) const {
  require(is_capturing(handle), hipErrorIllegalState);
  const auto origin = stream_of(handle);
  require(std::exchange(origin->began_capture, false), hipErrorStreamCaptureUnmatched);
  const auto graph = origin->capture;
  for (const auto& stream : streams.all()) {
    if (stream->capture == graph) stream->capture = nullptr;
  }
  return std::move(*graph);
}

}  // namespace mxv::hip
