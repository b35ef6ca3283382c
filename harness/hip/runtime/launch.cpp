// HIP's calls that launch a kernel.

#include <fmt/core.h>
#include <hip/hip_ext.h>

#include <cstring>
#include <utility>

#include "emulator/host_services.hpp"
#include "hip/runtime/allocation.hpp"
#include "hip/runtime/device_printf.hpp"
#include "hip/runtime/modules.hpp"

namespace mxv::hip {
namespace {

struct Configuration {
  dim3 grid;
  dim3 block;
  std::size_t lds_bytes = 0;
  hipStream_t stream = nullptr;
  hipEvent_t start = nullptr;
  hipEvent_t stop = nullptr;
  bool cooperative = false;
};

// The arguments of one <<<>>> may themselves launch kernels.
thread_local std::vector<Configuration> configurations;

std::size_t explicit_bytes(const emulator::KernelInfo& kernel) {
  std::size_t end = 0;
  for (const auto& argument : kernel.arguments) {
    if (!argument.hidden()) end = std::max(end, std::size_t{argument.offset} + argument.size);
  }
  return end;
}

[[noreturn]] void refuse(Runtime& runtime, const std::string& why, hipError_t code, Severity severity) {
  runtime.add_finding(FindingKind::crash, "HIP refuses the launch: " + why, severity);
  throw Error{code};
}

/// Arguments come as one pointer each, or in `extra` as a block that is already laid out.
std::vector<std::byte> pack(Runtime& runtime, const emulator::KernelInfo& kernel, void** arguments, void** extra) {
  const std::byte* block = nullptr;
  const std::size_t* block_size = nullptr;
  if (extra != nullptr) {
    if (extra[0] != HIP_LAUNCH_PARAM_BUFFER_POINTER || extra[2] != HIP_LAUNCH_PARAM_BUFFER_SIZE ||
        extra[4] != HIP_LAUNCH_PARAM_END) {
      refuse(runtime, "`extra` must hold the buffer's pointer, then its size, then HIP_LAUNCH_PARAM_END",
             hipErrorInvalidValue, Severity::error);
    }
    block = static_cast<const std::byte*>(extra[1]);
    block_size = static_cast<const std::size_t*>(extra[3]);
  }
  std::vector<std::byte> bytes(explicit_bytes(kernel));
  if (block != nullptr && block_size != nullptr && arguments == nullptr) {
    bytes.resize(std::max(bytes.size(), std::min<std::size_t>(*block_size, kernel.kernarg_bytes)));
    std::copy_n(block, std::min(*block_size, bytes.size()), bytes.begin());
    return bytes;
  }
  for (const auto& argument : kernel.arguments) {
    if (argument.hidden()) continue;
    if (arguments == nullptr || *arguments == nullptr || block != nullptr) {
      refuse(runtime, kernel.name + " needs its arguments, as either a list of pointers or one block",
             hipErrorInvalidValue, Severity::error);
    }
    std::memcpy(bytes.data() + argument.offset, *arguments++, argument.size);
  }
  return bytes;
}

/// The block in which ROCm's device library counts arrivals, and finds the number of workgroups.
void* make_grid_barrier(Runtime& runtime, const emulator::Launch& launch) {
  const std::array<uint32_t, 12> words{0, 0, 0, 1, 0, 0, 0, 0, 0, 0, static_cast<uint32_t>(launch.grid.count())};
  void* block = allocate_open(runtime, sizeof words);
  runtime.device.describe(block, "the grid's barrier", false);
  runtime.device.copy(block, words.data(), sizeof words);
  return block;
}

hipError_t error_after(const Activity& report) {
  if (report.find(FindingKind::hang) != nullptr || report.over_budget) return hipErrorLaunchTimeOut;
  return report.find(FindingKind::unsupported) != nullptr ? hipErrorNotSupported : hipErrorLaunchFailure;
}

void run(Runtime& runtime, emulator::Launch launch, const Actor& actor, bool cooperative) {
  if (runtime.halted != hipSuccess) return;
  void* barrier = cooperative ? make_grid_barrier(runtime, launch) : nullptr;
  launch.grid_barrier = reinterpret_cast<uint64_t>(barrier);
  try {
    const bool may_overlap = runtime.scheduler.has_had_streams() || !runtime.shared_allocations.empty();
    LaunchResult result = runtime.device.launch(launch, may_overlap);
    if (!result.completed) runtime.halted = error_after(runtime.device.report());
    runtime.note_uses(actor, std::move(result.uses));
  } catch (const emulator::LaunchError& error) {
    runtime.add_finding(FindingKind::crash, error.what());
    runtime.halted = hipErrorLaunchFailure;
  }
  if (cooperative) runtime.release(barrier);
  static bool has_said = false;
  if (emulator::take_dropped_output() && !std::exchange(has_said, true))
    std::fputs("mxverify (emulated): what kernels print through ROCm's device library is not shown\n", stderr);
  const std::string printed = take_printed(runtime.device, *launch.module);
  std::fwrite(printed.data(), 1, printed.size(), stdout);
  std::fflush(stdout);
  const std::size_t assertion = printed.find(": device assertion `");
  if (runtime.halted != hipSuccess && assertion != std::string::npos) {
    const std::size_t start = printed.rfind('\n', assertion) + 1;
    runtime.add_finding(FindingKind::crash, printed.substr(start, printed.find('\n', assertion) - start));
  }
}

void launch(Runtime& runtime, Function function, const Configuration& with, void** arguments, void** extra) {
  emulator::Launch launch{.module = function.module,
                          .kernel = function.kernel,
                          .grid = {with.grid.x, with.grid.y, with.grid.z},
                          .block = {with.block.x, with.block.y, with.block.z},
                          .dynamic_lds_bytes = static_cast<uint32_t>(std::min<std::size_t>(with.lds_bytes, INT32_MAX))};
  try {
    emulator::check_geometry(launch);
    runtime.scheduler.stream_of(with.stream);
  } catch (const emulator::LaunchError& error) {
    // An empty grid had no work to lose, as when a kernel for the remainder is launched whether or not there is one.
    refuse(runtime, error.what(), hipErrorInvalidConfiguration,
           launch.grid.count() == 0 ? Severity::warning : Severity::error);
  } catch (const Error& error) {
    refuse(runtime, function.kernel->name + " is given a stream that does not exist", error.code, Severity::error);
  }
  if (with.cooperative && launch.grid.count() > most_resident(launch)) {
    refuse(runtime,
           fmt::format("{} is launched cooperatively as {} workgroups, and an MI355X holds {} of them at once",
                       function.kernel->name, launch.grid.count(), most_resident(launch)),
           hipErrorCooperativeLaunchTooLarge, Severity::error);
  }
  const Actor actor{"the kernel " + function.kernel->name, emulator::HostCall::here()};
  auto bytes = pack(runtime, *function.kernel, arguments, extra);
  if (with.start != nullptr) runtime.scheduler.record(with.start, with.stream);
  runtime.submit(with.stream, [=, &runtime, bytes = std::move(bytes)]() mutable {
    launch.arguments = bytes;
    run(runtime, launch, actor, with.cooperative);
  });
  if (with.stop != nullptr) runtime.scheduler.record(with.stop, with.stream);
}

}  // namespace
}  // namespace mxv::hip

using namespace mxv;
using namespace mxv::hip;

hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, std::size_t lds_bytes, hipStream_t stream) {
  configurations.push_back({grid, block, lds_bytes, stream});
  return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, std::size_t* lds_bytes, hipStream_t* stream) {
  if (configurations.empty()) return hipErrorMissingConfiguration;
  const Configuration top = configurations.back();
  configurations.pop_back();
  std::tie(*grid, *block, *lds_bytes, *stream) = std::tie(top.grid, top.block, top.lds_bytes, top.stream);
  return hipSuccess;
}

hipError_t hipExtLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, std::size_t lds_bytes,
                              hipStream_t stream, hipEvent_t start, hipEvent_t stop, int /*flags*/) {
  return call([&](Runtime& runtime) {
    launch(runtime, registered_kernel(runtime, kernel), {grid, block, lds_bytes, stream, start, stop}, arguments,
           nullptr);
  });
}

hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, std::size_t lds_bytes,
                           hipStream_t stream) {
  return hipExtLaunchKernel(kernel, grid, block, arguments, lds_bytes, stream, nullptr, nullptr, 0);
}

hipError_t hipLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, unsigned lds_bytes,
                                      hipStream_t stream) {
  return call([&](Runtime& runtime) {
    launch(runtime, registered_kernel(runtime, kernel), {grid, block, lds_bytes, stream, nullptr, nullptr, true},
           arguments, nullptr);
  });
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                            unsigned block_x, unsigned block_y, unsigned block_z, unsigned lds_bytes,
                                            hipStream_t stream, void** arguments) {
  return call([&](Runtime& runtime) {
    launch(runtime, function_of(runtime, function),
           {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, lds_bytes, stream, nullptr, nullptr, true},
           arguments, nullptr);
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned lds_bytes,
                                 hipStream_t stream, void** arguments, void** extra) {
  return call([&](Runtime& runtime) {
    launch(runtime, function_of(runtime, function),
           {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, lds_bytes, stream}, arguments, extra);
  });
}

hipError_t hipExtModuleLaunchKernel(hipFunction_t function, uint32_t global_x, uint32_t global_y, uint32_t global_z,
                                    uint32_t block_x, uint32_t block_y, uint32_t block_z, std::size_t lds_bytes,
                                    hipStream_t stream, void** arguments, void** extra, hipEvent_t start,
                                    hipEvent_t stop, uint32_t /*flags*/) {
  return call([&](Runtime& runtime) {
    const auto workgroups = [&](uint32_t threads, uint32_t block) {
      if (block != 0 && threads % block != 0) {
        runtime.halt(FindingKind::unsupported, "hipExtModuleLaunchKernel with a partial last workgroup is not modelled",
                     hipErrorNotSupported);
      }
      return threads / std::max(block, 1U);
    };
    const dim3 grid(workgroups(global_x, block_x), workgroups(global_y, block_y), workgroups(global_z, block_z));
    launch(runtime, function_of(runtime, function), {grid, {block_x, block_y, block_z}, lds_bytes, stream, start, stop},
           arguments, extra);
  });
}

hipError_t hipHccModuleLaunchKernel(hipFunction_t function, uint32_t global_x, uint32_t global_y, uint32_t global_z,
                                    uint32_t block_x, uint32_t block_y, uint32_t block_z, std::size_t lds_bytes,
                                    hipStream_t stream, void** arguments, void** extra, hipEvent_t start,
                                    hipEvent_t stop) {
  return hipExtModuleLaunchKernel(function, global_x, global_y, global_z, block_x, block_y, block_z, lds_bytes, stream,
                                  arguments, extra, start, stop);
}

// Before HIP 7 the header gave this call C++ linkage.
extern "C" __attribute__((visibility("default"), alias("hipExtModuleLaunchKernel"))) decltype(hipExtModuleLaunchKernel)
    old_module_launch __asm__(
        "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j");
