#pragma GCC visibility push(default)
#include "hip/extension.h"
#pragma GCC visibility pop

#include <nlohmann/json.hpp>

#include "emulator/isa_report.hpp"
#include "hip/runtime/runtime.hpp"

using nlohmann::json;
using namespace mxv;
using namespace mxv::hip;

namespace mxv::emulator {

void to_json(json& to, const Dim3& size) { to = {size.x, size.y, size.z}; }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Patch, kernel, offset, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IsaGroup, name, evidence, mnemonics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UnsupportedInstruction, offset, text, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelSurvey, kernel, instructions, mnemonics, unsupported)

}  // namespace mxv::emulator

namespace mxv::sanitizer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ListedInstruction, offset, text, source, reached)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelListing, kernel, instructions)

void to_json(json& to, const Finding& finding) {
  to = {{"kind", finding.kind},
        {"severity", finding.severity == Severity::error ? "error" : "warning"},
        {"message", finding.message},
        {"site", finding.site}};
}

void to_json(json& to, const LaunchRecord& launch) {
  to = {{"kernel", launch.kernel.name},
        {"grid", launch.grid},
        {"block", launch.block},
        {"workgroups", launch.grid.count()},
        {"workgroups_run", launch.counts.workgroups},
        {"completed", launch.completed},
        {"instructions", launch.counts.instructions},
        {"mfmas", launch.counts.mfmas},
        {"bytes_loaded", launch.counts.bytes_loaded},
        {"bytes_stored", launch.counts.bytes_stored},
        {"vgprs", launch.kernel.vgprs},
        {"agprs", launch.kernel.agprs},
        {"sgprs", launch.kernel.sgprs},
        {"lds_bytes", launch.lds_bytes},
        {"scratch_bytes", launch.kernel.scratch_bytes},
        {"spills", launch.kernel.spills}};
}

}  // namespace mxv::sanitizer

namespace {

/// Each extension speaks of the device as it is once all submitted work has run.
hipError_t call_when_idle(const std::function<void(Runtime&)>& body) {
  return call([&](Runtime& runtime) {
    runtime.scheduler.synchronize_all();
    body(runtime);
  });
}

const char* text_of(const std::function<json(Runtime&)>& make) {
  thread_local std::string text;
  text = R"({"error": "the emulator failed"})";
  // Names come from the user's binary, and need not be UTF-8.
  call_when_idle([&](Runtime& runtime) { text = make(runtime).dump(-1, ' ', false, json::error_handler_t::replace); });
  return text.c_str();
}

sanitizer::Settings changed(sanitizer::Settings settings, const json& changes) {
  require(changes.is_object());
  for (const auto& [key, value] : changes.items()) {
    if (key == "sanitize") {
      value.get_to(settings.sanitize);
    } else if (key == "threads") {
      value.get_to(settings.run.threads);
    } else if (key == "step_limit") {
      value.get_to(settings.run.step_limit);
    } else if (key == "memory_limit") {
      value.get_to(settings.memory_limit);
    } else if (key == "sample_workgroups") {
      value.get_to(settings.run.sample_workgroups);
    } else {
      require(key == "patches");
      value.get_to(settings.patches);
    }
  }
  return settings;
}

}  // namespace

int mxv_emu_configure(const char* text) {
  return call_when_idle([&](Runtime& runtime) {
    require(text != nullptr);
    try {
      runtime.device.settings() = changed(runtime.device.settings(), json::parse(text));
    } catch (const json::exception&) {
      throw Error{hipErrorInvalidValue};
    }
  });
}

int mxv_emu_allocate_sparse(void** pointer, size_t size) {
  return call([&](Runtime& runtime) {
    output(pointer) = runtime.device.allocate_sparse(size);
    require(*pointer != nullptr, hipErrorOutOfMemory);
  });
}

int mxv_emu_describe(const void* pointer, const char* name, int read_only) {
  return call_when_idle(
      [&](Runtime& runtime) { require(name != nullptr && runtime.device.describe(pointer, name, read_only != 0)); });
}

int mxv_emu_mark_undefined(const void* pointer, size_t size, const uint8_t* mask, const char* what) {
  return call_when_idle(
      [&](Runtime& runtime) { require(what != nullptr && runtime.device.mark_undefined(pointer, size, mask, what)); });
}

int mxv_emu_mark_defined(const void* pointer, size_t size) {
  return call_when_idle([&](Runtime& runtime) { require(runtime.device.mark_defined(pointer, size)); });
}

int mxv_emu_inspect_output(const void* pointer, size_t size, const uint8_t* mask, uint8_t* states) {
  return call_when_idle([&](Runtime& runtime) { require(runtime.device.inspect_output(pointer, size, mask, states)); });
}

const char* mxv_emu_take_report() {
  return text_of([](Runtime& runtime) -> json {
    runtime.halted = false;
    const sanitizer::Report report = runtime.device.take_report();
    return {{"findings", report.findings}, {"launches", report.launches}};
  });
}

const char* mxv_emu_listing() {
  return text_of([](Runtime& runtime) -> json { return runtime.device.listing(); });
}

const char* mxv_emu_isa(const void* image, size_t size) {
  return text_of([&](Runtime&) -> json {
    if (image == nullptr) return {{"groups", emulator::modelled_groups()}};
    try {
      return {{"kernels", emulator::survey({static_cast<const std::byte*>(image), size})}};
    } catch (const emulator::LoadError& error) {
      return {{"error", error.what()}};
    }
  });
}
