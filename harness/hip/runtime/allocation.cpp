// HIP's calls that allocate, free and describe memory.

#include <fmt/core.h>

#include "hip/runtime/mi355x.hpp"
#include "hip/runtime/runtime.hpp"

using namespace mxv;
using namespace mxv::hip;

namespace {

void* allocate(Runtime& runtime, std::size_t size, hipMemoryType type) {
  if (size == 0) return nullptr;
  // The host's stores cannot be seen, so memory that it shares counts as written from the start.
  const bool is_shared = type != hipMemoryTypeDevice;
  void* pointer = size <= mi355x::kMemoryBytes ? runtime.device.allocate(size) : nullptr;
  if (pointer == nullptr) {
    const bool card_has_it = size <= mi355x::kMemoryBytes;
    runtime.add_finding(card_has_it ? FindingKind::unsupported : FindingKind::crash,
                        fmt::format("an allocation of {} bytes exceeds {}", size,
                                    card_has_it ? "the emulator's memory budget" : "the memory of an MI355X"));
    runtime.halted = true;
    throw Error{hipErrorOutOfMemory};
  }
  if (is_shared) {
    runtime.device.mark_defined(pointer, size);
    runtime.shared_allocations[pointer] = type;
  }
  return pointer;
}

hipError_t allocate(void** pointer, std::size_t size, hipMemoryType type) {
  return call([&](Runtime& runtime) {
    output(pointer) = nullptr;
    *pointer = allocate(runtime, size, type);
  });
}

}  // namespace

hipError_t hipMalloc(void** pointer, std::size_t size) { return allocate(pointer, size, hipMemoryTypeDevice); }
hipError_t hipMallocAsync(void** pointer, std::size_t size, hipStream_t /*stream*/) { return hipMalloc(pointer, size); }
hipError_t hipExtMallocWithFlags(void** pointer, std::size_t size, unsigned /*flags*/) {
  return hipMalloc(pointer, size);
}
hipError_t hipMallocHost(void** pointer, std::size_t size) { return allocate(pointer, size, hipMemoryTypeHost); }
hipError_t hipHostMalloc(void** pointer, std::size_t size, unsigned /*flags*/) { return hipMallocHost(pointer, size); }
hipError_t hipHostAlloc(void** pointer, std::size_t size, unsigned /*flags*/) { return hipMallocHost(pointer, size); }

hipError_t hipMallocManaged(void** pointer, std::size_t size, unsigned /*flags*/) {
  return allocate(pointer, size, hipMemoryTypeManaged);
}

hipError_t hipMallocPitch(void** pointer, std::size_t* pitch, std::size_t width, std::size_t height) {
  return call([&](Runtime& runtime) {
    output(pitch) = (width + 255) / 256 * 256;
    std::size_t size = 0;
    require(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &size), hipErrorOutOfMemory);
    output(pointer) = allocate(runtime, size, hipMemoryTypeDevice);
  });
}

hipError_t hipFree(void* pointer) {
  return call([&](Runtime& runtime) {
    if (pointer == nullptr) return;
    runtime.scheduler.synchronize_all();
    require(runtime.device.release(pointer));
    runtime.shared_allocations.erase(pointer);
  });
}

hipError_t hipHostFree(void* pointer) { return hipFree(pointer); }
hipError_t hipFreeHost(void* pointer) { return hipFree(pointer); }

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    // Memory that a graph frees is the graph's own, and must be there for each replay.
    if (pointer == nullptr || runtime.scheduler.is_capturing(stream)) return;
    runtime.scheduler.submit(stream, [&runtime, pointer] { runtime.device.release(pointer); });
  });
}

hipError_t hipHostRegister(void* pointer, std::size_t size, unsigned /*flags*/) {
  return call([&](Runtime& runtime) {
    require(pointer != nullptr && size != 0);
    require(runtime.device.allocation_of(pointer).empty(), hipErrorHostMemoryAlreadyRegistered);
    runtime.device.adopt(pointer, size);
    runtime.shared_allocations[pointer] = hipMemoryTypeHost;
  });
}

hipError_t hipHostUnregister(void* pointer) {
  const hipError_t known = call([&](Runtime& runtime) {
    require(runtime.shared_allocations.contains(pointer), hipErrorHostMemoryNotRegistered);
  });
  return known == hipSuccess ? hipFree(pointer) : known;
}

hipError_t hipHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned /*flags*/) {
  return call([&](Runtime& runtime) {
    require(runtime.shared_allocations.contains(runtime.device.allocation_of(host_pointer).data()));
    output(device_pointer) = host_pointer;
  });
}

hipError_t hipMemPrefetchAsync(const void* pointer, std::size_t /*size*/, int /*device*/, hipStream_t /*stream*/) {
  return call([&](Runtime& runtime) { require(!runtime.device.allocation_of(pointer).empty()); });
}

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&](Runtime& runtime) {
    output(free) = std::min<std::size_t>(runtime.device.settings().memory_limit, mi355x::kMemoryBytes);
    output(total) = mi355x::kMemoryBytes;
  });
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, std::size_t* size, hipDeviceptr_t pointer) {
  return call([&](Runtime& runtime) {
    const auto allocation = runtime.device.allocation_of(pointer);
    require(!allocation.empty(), hipErrorNotFound);
    if (base != nullptr) *base = allocation.data();
    if (size != nullptr) *size = allocation.size();
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return call([&](Runtime& runtime) {
    output(attributes) = {.type = hipMemoryTypeUnregistered, .device = -2};
    const auto allocation = runtime.device.allocation_of(pointer);
    if (allocation.empty()) return;
    const auto shared = runtime.shared_allocations.find(allocation.data());
    const hipMemoryType type = shared == runtime.shared_allocations.end() ? hipMemoryTypeDevice : shared->second;
    void* address = const_cast<void*>(pointer);
    *attributes = {.type = type,
                   .devicePointer = address,
                   .hostPointer = type == hipMemoryTypeDevice ? nullptr : address,
                   .isManaged = type == hipMemoryTypeManaged};
  });
}
