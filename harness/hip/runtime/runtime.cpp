#include "hip/runtime/runtime.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <mutex>
#include <utility>

#include "findings/json.hpp"
#include "hip/runtime/host_access.hpp"

namespace mxv::hip {
namespace {

thread_local hipError_t last_error = hipSuccess;

// Work that nobody waited for is checked too. glibc lets a handler exit again, and goes on with the other handlers.
void finish(int status, void* /*unused*/) {
  int verdict = 0;
  call([](Runtime& runtime) {
    if (!runtime.device.settings().supervised) runtime.scheduler.run_all();
  });
  call([&](Runtime& runtime) {
    if (!runtime.device.settings().supervised) verdict = runtime.reporter.exit_status(runtime.device.report());
  });
  if (status != 0 || verdict == 0) return;
  fmt::print(stderr, "mxverify (emulated): {}, so the process exits with {}\n",
             verdict == 1 ? "errors were found" : "not everything could be run", verdict);
  std::exit(verdict);
}

Runtime& start() {
  auto& runtime = *new Runtime;
  on_exit(finish, nullptr);
  try {
    if (const char* text = std::getenv("MXVERIFY_SETTINGS")) runtime.device.settings() = changed({}, text);
  } catch (const Error& error) {
    runtime.add_finding(FindingKind::unsupported, "MXVERIFY_SETTINGS is not a JSON object of known settings");
    runtime.halted = error.code;
  }
  return runtime;
}

}  // namespace

hipStreamCaptureMode& capture_mode() {
  thread_local hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
  return mode;
}

Settings changed(const Settings& settings, const char* json) {
  require(json != nullptr);
  try {
    nlohmann::json all = settings;
    const std::size_t known = all.size();
    all.update(nlohmann::json::parse(json));
    require(all.size() == known);
    return all;
  } catch (const nlohmann::json::exception&) {
    throw Error{hipErrorInvalidValue};
  }
}

void Runtime::add_finding(FindingKind kind, const std::string& message, Severity severity) {
  // Sizes differ from case to case, and are no part of what makes two faults the same.
  std::string site = message;
  std::erase_if(site, [](char letter) { return letter >= '0' && letter <= '9'; });
  if (std::ranges::count(device.report().findings, site, &Finding::site) != 0) return;
  device.add_finding({kind, severity, message, site, "", emulator::HostCall::here().lines("at")});
}

void Runtime::halt(FindingKind kind, const std::string& message, hipError_t code) {
  add_finding(kind, message);
  throw Error{halted = code};
}

void Runtime::submit(hipStream_t stream, Work work) {
  require_running();
  if (scheduler.is_null(stream)) {
    refuse_in_capture("work on the null stream", hipErrorStreamCaptureImplicit,
                      [](const Capture&, const Stream& other) { return (other.flags & hipStreamNonBlocking) == 0; });
  }
  hide_from_host(*this);
  scheduler.submit(stream, std::move(work));
}

void Runtime::note_uses(const Actor& actor, std::vector<usage::Use> uses) {
  if (!device.settings().sanitize) return;
  for (Finding& finding : races.add(scheduler.now(), actor, std::move(uses))) device.add_finding(std::move(finding));
}

void Runtime::after_wait() {
  if (scheduler.is_idle()) {
    races.forget_before(scheduler.host_clock());
    expose_idle_memory(*this);
  }
  require_running();
}

void Runtime::synchronize(hipStream_t stream) {
  const auto awaited = scheduler.stream_of(stream);
  refuse_in_capture("waiting for a stream", hipErrorStreamCaptureUnsupported,
                    [&](const Capture&, const Stream& other) { return &other == awaited.get(); });
  scheduler.synchronize(stream);
  after_wait();
}

void Runtime::synchronize_all() {
  scheduler.synchronize_all();
  after_wait();
}

void Runtime::release(void* pointer) {
  const emulator::Allocation* allocation = device.allocation_of(pointer);
  const uint64_t id = allocation != nullptr ? allocation->id : 0;
  require(device.release(pointer));
  races.forget(id);
  shared_allocations.erase(reinterpret_cast<uint64_t>(pointer));
  exposed.erase(reinterpret_cast<uint64_t>(pointer));
}

void Runtime::refuse_in_capture(std::string_view what, hipError_t code,
                                const std::function<bool(const Capture&, const Stream&)>& forbids) {
  if (!scheduler.invalidate_captures(forbids)) return;
  add_finding(FindingKind::crash,
              fmt::format("HIP refuses {} while a graph is being captured, and invalidates the capture", what));
  throw Error{code};
}

void Runtime::refuse_in_strict_capture(std::string_view what) {
  refuse_in_capture(what, hipErrorStreamCaptureUnsupported, [](const Capture& capture, const Stream&) {
    if (capture_mode() == hipStreamCaptureModeRelaxed || capture.mode == hipStreamCaptureModeRelaxed) return false;
    return capture.thread == std::this_thread::get_id() ||
           (capture.mode == hipStreamCaptureModeGlobal && capture_mode() == hipStreamCaptureModeGlobal);
  });
}

std::byte* Runtime::on_device(const void* pointer) const {
  auto* address = static_cast<std::byte*>(const_cast<void*>(pointer));
  const auto after = registered.upper_bound(address);
  if (after == registered.begin()) return address;
  const auto& [host, device] = *std::prev(after);
  return address - host < std::ssize(device) ? device.data() + (address - host) : address;
}

hipError_t call(const std::function<void(Runtime&)>& body) {
  // Never destroyed: programs free memory and unregister kernels from their own exit handlers.
  static auto& mutex = *new std::recursive_mutex;
  static auto& runtime = start();

  const std::lock_guard lock(mutex);
  hipError_t result = hipSuccess;
  try {
    body(runtime);
  } catch (const Error& error) {
    result = last_error = error.code;
  } catch (const std::exception& error) {
    runtime.add_finding(FindingKind::unsupported, std::string("the emulator could not go on: ") + error.what());
    result = last_error = runtime.halted = hipErrorUnknown;
  }
  runtime.has_failed_call |= result != hipSuccess;
  if (!runtime.device.settings().supervised) runtime.reporter.publish(runtime.device.report());
  return result;
}

}  // namespace mxv::hip

hipError_t hipPeekAtLastError() {
  if (mxv::hip::last_error == hipSuccess) mxv::hip::call(&mxv::hip::Runtime::require_running);
  return mxv::hip::last_error;
}
hipError_t hipGetLastError() {
  hipPeekAtLastError();
  return std::exchange(mxv::hip::last_error, hipSuccess);
}
hipError_t hipExtGetLastError() { return hipGetLastError(); }

const char* hipGetErrorName(hipError_t error) {
  switch (error) {
#define MXV_NAME(name, value, text) \
  case name:                        \
    return #name;
    __MXV_HIP_ERRORS(MXV_NAME)
  }
  return "hipErrorUnknown";
}

const char* hipGetErrorString(hipError_t error) {
  switch (error) {
#define MXV_TEXT(name, value, text) \
  case name:                        \
    return text;
    __MXV_HIP_ERRORS(MXV_TEXT)
  }
  return "unknown error";
}
