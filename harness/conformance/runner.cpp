#include "conformance/runner.hpp"

#include <fmt/core.h>
#include <hip/hip_runtime_api.h>

#include <algorithm>

#include "hip/extension.h"
#include "support/install_paths.hpp"
#include "worker/devices/device.hpp"
#include "worker/devices/library.hpp"

namespace mxv::conformance {
namespace {

#define HIP(name) MXV_FUNCTION_OF(RTLD_DEFAULT, name)

void require(hipError_t status, const std::string& what) {
  if (status != hipSuccess) throw CannotCheck(fmt::format("{}: {}", what, HIP(hipGetErrorString)(status)));
}

}  // namespace

Runner::Runner(worker::DeviceKind kind)
    : emulated_(kind == worker::DeviceKind::emulator), device_(worker::open_device(kind)) {
  const auto probes = share_dir() / "conformance" / "probes.co";
  if (!std::filesystem::exists(probes)) {
    throw CannotCheck("this mxverify has no probes: it was built with neither LLVM 20 nor ROCm 7");
  }
  // The probes ask what no source settles, on purpose. The runtime is not to warn of that.
  device_->configure(R"({"supervised": true})");
  hipModule_t module = nullptr;
  require(HIP(hipModuleLoad)(&module, probes.c_str()),
          "the probes are gfx950 code, and did not load on " + device_->driver().device_name());
  module_ = module;
}

Runner::~Runner() = default;

ProbeRun Runner::run(const Probe& probe, Words inputs) {
  const std::size_t cases = inputs.size() / (kLanes * probe.input_words);
  ProbeRun run{&probe, std::move(inputs), Words(cases * kLanes * probe.output_words)};
  const std::size_t input_bytes = run.inputs.size() * sizeof(uint32_t);
  const std::size_t output_bytes = run.outputs.size() * sizeof(uint32_t);
  void* arguments[] = {device_->allocate(input_bytes, "the inputs", true, worker::Device::Access::device),
                       device_->allocate(output_bytes, "the outputs", false, worker::Device::Access::device)};
  void* addresses[] = {static_cast<void*>(&arguments[0]), static_cast<void*>(&arguments[1])};
  worker::Driver& driver = device_->driver();
  driver.upload(arguments[0], run.inputs.data(), input_bytes);

  hipFunction_t kernel = nullptr;
  require(HIP(hipModuleGetFunction)(&kernel, static_cast<hipModule_t>(module_), probe.kernel), probe.kernel);
  require(HIP(hipModuleLaunchKernel)(kernel, cases, 1, 1, kLanes, 1, 1, 0, nullptr, addresses, nullptr), probe.kernel);
  driver.synchronize();
  driver.download(run.outputs.data(), arguments[1], output_bytes);

  std::vector<uint8_t> states(output_bytes);
  device_->inspect_output(arguments[1], output_bytes, nullptr, states.data());
  run.unspecified.resize(run.outputs.size());
  for (std::size_t byte = 0; byte < output_bytes; ++byte) {
    if ((states[byte] & MXV_BYTE_UNSPECIFIED) != 0) run.unspecified[byte / sizeof(uint32_t)] = true;
  }
  // Probes do on purpose what the sanitizers warn of, so only a launch that was cut short matters here.
  const Activity activity = device_->take_activity();
  if (!std::ranges::all_of(activity.launches, &LaunchRecord::completed) || (emulated_ && activity.launches.empty())) {
    run.outputs.clear();
    run.refusal = activity.findings.empty() ? "it did not finish" : activity.findings.front().message;
  }
  for (void* buffer : arguments) device_->release(buffer);
  return run;
}

Recording Runner::run_all() {
  Recording recording{device_->driver().device_name(), emulated_};
  for (const Probe& probe : all_probes()) recording.runs.push_back(run(probe, probe.make_inputs()));
  return recording;
}

}  // namespace mxv::conformance
