#include "hip/runtime/runtime.hpp"

#include <mutex>
#include <utility>

namespace mxv::hip {
namespace {

thread_local hipError_t last_error = hipSuccess;

}  // namespace

void Runtime::add_finding(FindingKind kind, const std::string& message, Severity severity) {
  // Sizes differ from case to case, and are no part of what makes two faults the same.
  std::string site = message;
  std::erase_if(site, [](char letter) { return letter >= '0' && letter <= '9'; });
  device.add_finding({.kind = kind, .severity = severity, .message = message, .site = site});
}

hipError_t call(const std::function<void(Runtime&)>& body) {
  // Never destroyed: programs free memory and unregister kernels from their own exit handlers.
  static auto& mutex = *new std::recursive_mutex;
  static auto& runtime = *new Runtime;

  const std::lock_guard lock(mutex);
  try {
    body(runtime);
    return hipSuccess;
  } catch (const Error& error) {
    return last_error = error.code;
  } catch (const std::exception& error) {
    runtime.add_finding(FindingKind::unsupported, std::string("the emulator could not go on: ") + error.what());
    runtime.halted = true;
    return last_error = hipErrorUnknown;
  }
}

}  // namespace mxv::hip

hipError_t hipGetLastError() { return std::exchange(mxv::hip::last_error, hipSuccess); }
hipError_t hipExtGetLastError() { return hipGetLastError(); }
hipError_t hipPeekAtLastError() { return mxv::hip::last_error; }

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
