// HIP's calls for streams, events and graphs.

#include "hip/runtime/host_access.hpp"

using namespace mxv::hip;

hipError_t hipDeviceSynchronize() {
  return call([](Runtime& runtime) {
    runtime.refuse_in_strict_capture("hipDeviceSynchronize");
    runtime.synchronize_all();
  });
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return call([&](Runtime& runtime) {
    require(stream != nullptr && flags <= hipStreamNonBlocking);
    *stream = runtime.scheduler.create_stream(flags);
  });
}

hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int /*priority*/) {
  return hipStreamCreateWithFlags(stream, flags);
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  return call([&](Runtime& runtime) { output(flags) = runtime.scheduler.stream_of(stream)->flags; });
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return call([&](Runtime& runtime) {
    runtime.scheduler.streams.at(stream);
    runtime.scheduler.synchronize(stream);
    runtime.scheduler.streams.remove(stream);
  });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return call([&](Runtime& runtime) { runtime.synchronize(stream); });
}

// Nothing runs behind the host's back, so a query has to do the work or a polling loop would never end.
hipError_t hipStreamQuery(hipStream_t stream) { return hipStreamSynchronize(stream); }
hipError_t hipEventQuery(hipEvent_t event) { return hipEventSynchronize(event); }

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  return call([&](Runtime& runtime) { runtime.scheduler.make_wait(stream, event); });
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return call([&](Runtime& runtime) {
    require(function != nullptr);
    runtime.scheduler.submit_host_function(stream, function, data);
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return call([&](Runtime& runtime) {
    require(event != nullptr);
    *event = runtime.scheduler.events.add({.flags = flags});
  });
}

hipError_t hipEventCreate(hipEvent_t* event) { return hipEventCreateWithFlags(event, hipEventDefault); }

hipError_t hipEventDestroy(hipEvent_t event) {
  return call([&](Runtime& runtime) { runtime.scheduler.events.remove(event); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return call([&](Runtime& runtime) { runtime.scheduler.record(event, stream); });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return call([&](Runtime& runtime) {
    runtime.scheduler.synchronize(*runtime.scheduler.events.at(event));
    runtime.after_wait();
  });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return call([&](Runtime& runtime) {
    const auto time_of = [&](hipEvent_t handle) {
      const auto event = runtime.scheduler.events.at(handle);
      require(event->stream && (event->flags & hipEventDisableTiming) == 0, hipErrorInvalidHandle);
      runtime.scheduler.synchronize(*event);
      return event->time;
    };
    const auto begin = time_of(start);
    output(milliseconds) = std::chrono::duration<float, std::milli>(time_of(stop) - begin).count();
  });
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  return call([&](Runtime& runtime) { runtime.scheduler.begin_capture(stream, mode); });
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  return call([&](Runtime&) { std::swap(output(mode), capture_mode()); });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return call([&](Runtime& runtime) {
    try {
      output(graph) = nullptr;
      *graph = runtime.graphs.add(runtime.scheduler.end_capture(stream));
    } catch (const Error& error) {
      if (error.code == hipErrorStreamCaptureUnjoined)
        runtime.add_finding(mxv::FindingKind::crash,
                            "HIP refuses to end a capture while a stream that forked from it has not joined it again");
      throw;
    }
  });
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return call([&](Runtime& runtime) {
    const auto capture = runtime.scheduler.stream_of(stream)->point.capture;
    output(status) = !capture
                         ? hipStreamCaptureStatusNone
                         : (capture->invalidated ? hipStreamCaptureStatusInvalidated : hipStreamCaptureStatusActive);
  });
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long /*flags*/) {
  return call([&](Runtime& runtime) { output(executable) = runtime.executable_graphs.add(*runtime.graphs.at(graph)); });
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph, hipGraphNode_t* /*error_node*/,
                               char* /*log*/, std::size_t /*log_capacity*/) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphUpload(hipGraphExec_t executable, hipStream_t /*stream*/) {
  return call([&](Runtime& runtime) { runtime.executable_graphs.at(executable); });
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    runtime.require_running();
    hide_from_host(runtime);
    runtime.scheduler.submit_graph(stream, *runtime.executable_graphs.at(executable));
  });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  return call([&](Runtime& runtime) { runtime.graphs.remove(graph); });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return call([&](Runtime& runtime) { runtime.executable_graphs.remove(executable); });
}
