// HIP's calls that describe the device and what a kernel needs of it.

#include <fmt/core.h>

#include <climits>
#include <cstdio>

#include "hip/runtime/mi355x.hpp"
#include "hip/runtime/modules.hpp"

using namespace mxv;
using namespace mxv::hip;

namespace {

constexpr int kRegistersPerUnit = mi355x::kRegistersPerLane * mi355x::kWaveSize * mi355x::kSimdsPerUnit;
constexpr int kWavesPerUnit = mi355x::kWavesPerSimd * mi355x::kSimdsPerUnit;

const hipDeviceProp_t kCard = {
    .name = "AMD Instinct MI355X (emulated)",
    .totalGlobalMem = mi355x::kMemoryBytes,
    .sharedMemPerBlock = mi355x::kLdsBytes,
    .regsPerBlock = kRegistersPerUnit,
    .warpSize = mi355x::kWaveSize,
    .memPitch = INT_MAX,
    .maxThreadsPerBlock = 1024,
    .maxThreadsDim = {1024, 1024, 1024},
    .maxGridSize = {INT_MAX, 65536, 65536},
    .clockRate = 2'400'000,
    .totalConstMem = INT_MAX,
    .major = 9,
    .minor = 5,
    .multiProcessorCount = mi355x::kComputeUnits,
    .canMapHostMemory = 1,
    .concurrentKernels = 1,
    .unifiedAddressing = 1,
    .memoryClockRate = 2'000'000,
    .memoryBusWidth = 8192,
    .l2CacheSize = 4 << 20,
    .maxThreadsPerMultiProcessor = kWavesPerUnit * mi355x::kWaveSize,
    .sharedMemPerMultiprocessor = mi355x::kLdsBytes,
    .regsPerMultiprocessor = kRegistersPerUnit,
    .managedMemory = 1,
    .cooperativeLaunch = 1,
    .sharedMemPerBlockOptin = mi355x::kLdsBytes,
    .maxBlocksPerMultiProcessor = kWavesPerUnit * mi355x::kWaveSize / 1024,
    .hostRegisterSupported = 1,
    .memoryPoolsSupported = 1,
    .gcnArchName = "gfx950:sramecc+:xnack-",
    .maxSharedMemoryPerMultiProcessor = mi355x::kLdsBytes,
};

const std::map<hipDeviceAttribute_t, std::size_t> kCardAttributes = {
    {hipDeviceAttributeEccEnabled, kCard.ECCEnabled},
    {hipDeviceAttributeCanMapHostMemory, kCard.canMapHostMemory},
    {hipDeviceAttributeClockRate, kCard.clockRate},
    {hipDeviceAttributeComputeMode, kCard.computeMode},
    {hipDeviceAttributeConcurrentKernels, kCard.concurrentKernels},
    {hipDeviceAttributeCooperativeLaunch, kCard.cooperativeLaunch},
    {hipDeviceAttributeIntegrated, kCard.integrated},
    {hipDeviceAttributeL2CacheSize, kCard.l2CacheSize},
    {hipDeviceAttributeComputeCapabilityMajor, kCard.major},
    {hipDeviceAttributeComputeCapabilityMinor, kCard.minor},
    {hipDeviceAttributeManagedMemory, kCard.managedMemory},
    {hipDeviceAttributeMaxBlocksPerMultiProcessor, kCard.maxBlocksPerMultiProcessor},
    {hipDeviceAttributeMaxBlockDimX, kCard.maxThreadsDim[0]},
    {hipDeviceAttributeMaxBlockDimY, kCard.maxThreadsDim[1]},
    {hipDeviceAttributeMaxBlockDimZ, kCard.maxThreadsDim[2]},
    {hipDeviceAttributeMaxGridDimX, kCard.maxGridSize[0]},
    {hipDeviceAttributeMaxGridDimY, kCard.maxGridSize[1]},
    {hipDeviceAttributeMaxGridDimZ, kCard.maxGridSize[2]},
    {hipDeviceAttributeMaxThreadsPerBlock, kCard.maxThreadsPerBlock},
    {hipDeviceAttributeMaxThreadsPerMultiProcessor, kCard.maxThreadsPerMultiProcessor},
    {hipDeviceAttributeMemoryBusWidth, kCard.memoryBusWidth},
    {hipDeviceAttributeMemoryClockRate, kCard.memoryClockRate},
    {hipDeviceAttributeMultiprocessorCount, kCard.multiProcessorCount},
    {hipDeviceAttributePhysicalMultiProcessorCount, kCard.multiProcessorCount},
    {hipDeviceAttributePciBusId, kCard.pciBusID},
    {hipDeviceAttributePciDeviceId, kCard.pciDeviceID},
    {hipDeviceAttributeMaxRegistersPerBlock, kCard.regsPerBlock},
    {hipDeviceAttributeMaxRegistersPerMultiprocessor, kCard.regsPerMultiprocessor},
    {hipDeviceAttributeMaxSharedMemoryPerBlock, kCard.sharedMemPerBlock},
    {hipDeviceAttributeSharedMemPerBlockOptin, kCard.sharedMemPerBlockOptin},
    {hipDeviceAttributeSharedMemPerMultiprocessor, kCard.sharedMemPerMultiprocessor},
    {hipDeviceAttributeMaxSharedMemoryPerMultiprocessor, kCard.maxSharedMemoryPerMultiProcessor},
    {hipDeviceAttributeUnifiedAddressing, kCard.unifiedAddressing},
    {hipDeviceAttributeWarpSize, kCard.warpSize},
    {hipDeviceAttributeMemoryPoolsSupported, kCard.memoryPoolsSupported},
    {hipDeviceAttributeWallClockRate, 100'000},
    {hipDeviceAttributeNumberOfXccs, mi355x::kChiplets},
    {hipDeviceAttributePciChipId, 0x75a3},
};

template <class T>
hipError_t answer(T* result, const T& value, int device = 0) {
  return call([&](Runtime&) {
    require(device == 0, hipErrorInvalidDevice);
    output(result) = value;
  });
}

[[noreturn]] void refuse_attribute(Runtime& runtime, const char* function, int attribute) {
  runtime.add_finding(FindingKind::unsupported, fmt::format("{} has no answer for attribute {}", function, attribute));
  throw Error{hipErrorInvalidValue};
}

hipFuncAttributes attributes_of(const mxv::emulator::KernelInfo& kernel) {
  return {.binaryVersion = kCard.major * 10 + kCard.minor,
          .localSizeBytes = kernel.scratch_bytes,
          .maxDynamicSharedSizeBytes = mi355x::kLdsBytes - static_cast<int>(kernel.lds_bytes),
          .maxThreadsPerBlock = static_cast<int>(kernel.max_workgroup_size),
          .numRegs = static_cast<int>(kernel.vgprs),
          .sharedSizeBytes = kernel.lds_bytes};
}

int occupancy(const emulator::KernelInfo& kernel, int threads, std::size_t dynamic_lds_bytes) {
  require(threads > 0);
  return static_cast<int>(emulator::workgroups_per_unit(kernel, threads, dynamic_lds_bytes));
}

}  // namespace

hipError_t hipInit(unsigned flags) {
  return call([&](Runtime&) { require(flags == 0); });
}
hipError_t hipSetDevice(int device) {
  return call([&](Runtime&) { require(device == 0, hipErrorInvalidDevice); });
}

// These choose how the host waits and how caches are shared out. Neither changes a result.
hipError_t hipSetDeviceFlags(unsigned /*flags*/) { return hipSuccess; }
hipError_t hipDeviceSetCacheConfig(hipFuncCache_t /*preference*/) { return hipSuccess; }
hipError_t hipFuncSetCacheConfig(const void* /*kernel*/, hipFuncCache_t /*preference*/) { return hipSuccess; }

hipError_t hipDriverGetVersion(int* version) { return answer(version, HIP_VERSION); }
hipError_t hipRuntimeGetVersion(int* version) { return answer(version, HIP_VERSION); }
hipError_t hipGetDeviceCount(int* count) { return answer(count, 1); }
hipError_t hipGetDevice(int* device) { return answer(device, 0); }
hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) { return answer(device, 0, ordinal); }
hipError_t hipDeviceTotalMem(std::size_t* bytes, hipDevice_t device) {
  return answer(bytes, kCard.totalGlobalMem, device);
}
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) { return answer(properties, kCard, device); }

hipError_t hipDeviceGetName(char* name, int capacity, hipDevice_t device) {
  return call([&](Runtime&) {
    require(device == 0, hipErrorInvalidDevice);
    require(name != nullptr && capacity > 0);
    std::snprintf(name, capacity, "%s", kCard.name);
  });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  return call([&](Runtime& runtime) {
    require(device == 0, hipErrorInvalidDevice);
    const auto found = kCardAttributes.find(attribute);
    if (found == kCardAttributes.end()) refuse_attribute(runtime, "hipDeviceGetAttribute", attribute);
    output(value) = static_cast<int>(found->second);
  });
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 1;
  if (greatest != nullptr) *greatest = -1;
  return hipSuccess;
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel) {
  return call(
      [&](Runtime& runtime) { output(attributes) = attributes_of(*registered_kernel(runtime, kernel).kernel); });
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute attribute, hipFunction_t function) {
  return call([&](Runtime& runtime) {
    const hipFuncAttributes all = attributes_of(*function_of(runtime, function).kernel);
    const std::map<hipFunction_attribute, std::size_t> answers = {
        {HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, all.maxThreadsPerBlock},
        {HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, all.sharedSizeBytes},
        {HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, all.constSizeBytes},
        {HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, all.localSizeBytes},
        {HIP_FUNC_ATTRIBUTE_NUM_REGS, all.numRegs},
        {HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, all.maxDynamicSharedSizeBytes}};
    if (!answers.contains(attribute)) refuse_attribute(runtime, "hipFuncGetAttribute", attribute);
    output(value) = static_cast<int>(answers.at(attribute));
  });
}

// Unlike CUDA, HIP lets a launch use all the LDS without asking, so there is nothing to remember.
hipError_t hipFuncSetAttribute(const void* /*kernel*/, hipFuncAttribute attribute, int value) {
  return call([&](Runtime&) {
    require(attribute != hipFuncAttributeMaxDynamicSharedMemorySize || (value >= 0 && value <= mi355x::kLdsBytes));
  });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* workgroups, const void* kernel, int threads,
                                                        std::size_t lds_bytes) {
  return call([&](Runtime& runtime) {
    output(workgroups) = occupancy(*registered_kernel(runtime, kernel).kernel, threads, lds_bytes);
  });
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* workgroups, hipFunction_t function, int threads,
                                                              std::size_t lds_bytes) {
  return call([&](Runtime& runtime) {
    output(workgroups) = occupancy(*function_of(runtime, function).kernel, threads, lds_bytes);
  });
}

hipError_t hipOccupancyMaxPotentialBlockSize(int* workgroups, int* threads, const void* kernel, std::size_t lds_bytes,
                                             int most_threads) {
  return call([&](Runtime& runtime) {
    const auto& info = *registered_kernel(runtime, kernel).kernel;
    const int allowed = static_cast<int>(info.max_workgroup_size);
    output(threads) = most_threads > 0 ? std::min(most_threads, allowed) : allowed;
    output(workgroups) = occupancy(info, *threads, lds_bytes) * mi355x::kComputeUnits;
  });
}
