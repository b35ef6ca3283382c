#pragma GCC visibility push(default)
#include "hip/extension.h"
#pragma GCC visibility pop

#include "emulator/isa_report.hpp"
#include "findings/json.hpp"
#include "hip/runtime/runtime.hpp"

using nlohmann::json;
using namespace mxv;
using namespace mxv::hip;

namespace mxv::emulator {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IsaGroup, name, evidence, mnemonics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UnsupportedInstruction, offset, text, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelSurvey, kernel, instructions, mnemonics, unsupported)

}  // namespace mxv::emulator

namespace {

/// Each extension speaks of the device as it is once all submitted work has run. None counts as a wait.
hipError_t call_when_idle(const std::function<void(Runtime&)>& body) {
  return call([&](Runtime& runtime) {
    runtime.scheduler.run_all();
    body(runtime);
  });
}

const char* text_of(const std::function<json(Runtime&)>& make) {
  thread_local std::string text;
  text = R"({"error": "the emulator failed"})";
  call_when_idle([&](Runtime& runtime) { text = dumped(make(runtime)); });
  return text.c_str();
}

static_assert(MXV_BYTE_UNWRITTEN == sanitizer::kUnwrittenState &&
              MXV_BYTE_UNDEFINED == state_for(sanitizer::Taint::undefined) &&
              MXV_BYTE_STRAY == state_for(sanitizer::Taint::stray) &&
              MXV_BYTE_UNSPECIFIED == state_for(sanitizer::Taint::unspecified));

}  // namespace

int mxv_emu_configure(const char* text) {
  return call_when_idle(
      [&](Runtime& runtime) { runtime.device.settings() = changed(runtime.device.settings(), text); });
}

int mxv_emu_allocate_sparse(void** pointer, std::size_t size) {
  return call([&](Runtime& runtime) {
    output(pointer) = runtime.device.allocate_sparse(size);
    require(*pointer != nullptr, hipErrorOutOfMemory);
  });
}

int mxv_emu_describe(const void* pointer, const char* name, int read_only) {
  return call_when_idle(
      [&](Runtime& runtime) { require(name != nullptr && runtime.device.describe(pointer, name, read_only != 0)); });
}

int mxv_emu_mark_undefined(const void* pointer, std::size_t size, const uint8_t* mask, const char* what) {
  return call_when_idle(
      [&](Runtime& runtime) { require(what != nullptr && runtime.device.mark_undefined(pointer, size, mask, what)); });
}

int mxv_emu_mark_defined(const void* pointer, std::size_t size) {
  return call_when_idle([&](Runtime& runtime) { require(runtime.device.mark_defined(pointer, size)); });
}

int mxv_emu_inspect_output(const void* pointer, std::size_t size, const uint8_t* mask, uint8_t* states) {
  return call_when_idle([&](Runtime& runtime) { require(runtime.device.inspect_output(pointer, size, mask, states)); });
}

int mxv_emu_record(const MxvBytes* inputs, std::size_t count) {
  return call_when_idle([&](Runtime& runtime) {
    require(inputs != nullptr || count == 0);
    std::vector<std::span<const std::byte>> spans;
    for (const MxvBytes& input : std::span(inputs, count))
      spans.emplace_back(static_cast<const std::byte*>(input.data), input.size);
    require(runtime.device.record(spans));
  });
}

const char* mxv_emu_trace(const void* pointer, uint32_t bits) {
  thread_local std::string text;
  text = to_json_text({.failure = "the emulator failed"});
  call_when_idle([&](Runtime& runtime) { text = to_json_text(runtime.device.trace(pointer, bits)); });
  return text.c_str();
}

const char* mxv_emu_take_report() {
  return text_of([](Runtime& runtime) -> json {
    if (!runtime.device.settings().supervised) runtime.reporter.publish(runtime.device.report());
    runtime.reporter.report_taken();
    runtime.halted = hipSuccess;
    return runtime.device.take_report();
  });
}

const char* mxv_emu_listing(int in_full) {
  return text_of([&](Runtime& runtime) -> json { return runtime.device.listing(in_full != 0); });
}

const char* mxv_emu_residue() {
  return text_of([](Runtime& runtime) -> json {
    Residue residue = runtime.device.residue();
    residue.has_failed_call = runtime.has_failed_call;
    return residue;
  });
}

const char* mxv_emu_isa(const void* image, std::size_t size) {
  return text_of([&](Runtime&) -> json {
    if (image == nullptr) return {{"groups", emulator::modelled_groups()}};
    try {
      return {{"kernels", emulator::survey({static_cast<const std::byte*>(image), size})}};
    } catch (const emulator::LoadError& error) {
      return {{"error", error.what()}};
    }
  });
}
