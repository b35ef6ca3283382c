// HIP's calls that allocate, free and describe memory.

#include <fmt/core.h>

#include "hip/runtime/allocation.hpp"
#include "hip/runtime/host_access.hpp"
#include "hip/runtime/mi355x.hpp"

using namespace mxv;
using namespace mxv::hip;

void* mxv::hip::allocate_open(Runtime& runtime, std::size_t size) {
  runtime.require_running();
  const bool card_has_it = size <= mi355x::kMemoryBytes;
  if (void* pointer = card_has_it ? runtime.device.allocate(size) : nullptr) return pointer;
  runtime.halt(card_has_it ? FindingKind::unsupported : FindingKind::crash,
               fmt::format("an allocation of {} bytes exceeds {}", size,
                           card_has_it ? "the emulator's memory budget" : "the memory of an MI355X"),
               hipErrorOutOfMemory);
}

std::vector<usage::Use> mxv::hip::use_of(Runtime& runtime, const void* pointer, std::size_t size,
                                         usage::Manner manner) {
  const emulator::Allocation* allocation = runtime.device.allocation_of(pointer);
  if (allocation == nullptr) return {};
  const uint64_t offset = reinterpret_cast<uint64_t>(pointer) - allocation->address();
  return {{allocation->id, allocation->name, manner, {{offset, offset + std::min(size, allocation->size - offset)}}}};
}

namespace {

void* allocate(Runtime& runtime, std::size_t size, hipMemoryType type) {
  if (size == 0) return nullptr;
  void* pointer = allocate_open(runtime, size);
  if (type == hipMemoryTypeDevice) {
    hide_from_host(runtime, pointer);
    return pointer;
  }
  // The host's stores cannot be seen, so memory that it shares counts as written from the start.
  runtime.device.mark_defined(pointer, size);
  runtime.device.describe(
      pointer, fmt::format("{} memory[{} bytes]", type == hipMemoryTypeHost ? "pinned" : "managed", size), false);
  runtime.shared_allocations[reinterpret_cast<uint64_t>(pointer)] = type;
  runtime.exposed.insert(reinterpret_cast<uint64_t>(pointer));
  return pointer;
}

hipError_t allocate(void** pointer, std::size_t size, hipMemoryType type) {
  return call([&](Runtime& runtime) {
    output(pointer) = nullptr;
    runtime.refuse_in_strict_capture("an allocation");
    *pointer = allocate(runtime, size, type);
  });
}

}  // namespace

hipError_t hipMalloc(void** pointer, std::size_t size) { return allocate(pointer, size, hipMemoryTypeDevice); }

hipError_t hipMallocAsync(void** pointer, std::size_t size, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    void* memory = output(pointer) = allocate(runtime, size, hipMemoryTypeDevice);
    runtime.submit(stream, [=, &runtime, actor = Actor{"hipMallocAsync", emulator::HostCall::here()}] {
      runtime.note_uses(actor, use_of(runtime, memory, size, usage::Manner::writes));
    });
  });
}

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
    runtime.refuse_in_strict_capture("hipFree");
    runtime.synchronize_all();
    runtime.release(pointer);
  });
}

hipError_t hipHostFree(void* pointer) { return hipFree(pointer); }
hipError_t hipFreeHost(void* pointer) { return hipFree(pointer); }

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    // Memory that a graph frees is the graph's own, and must be there for each replay.
    if (pointer == nullptr || runtime.scheduler.is_capturing(stream)) return;
    runtime.submit(stream, [&runtime, pointer, actor = Actor{"hipFreeAsync", emulator::HostCall::here()}] {
      runtime.note_uses(actor, use_of(runtime, pointer, SIZE_MAX, usage::Manner::writes));
      runtime.release(pointer);
    });
  });
}

// On an MI355X such memory has another address on the device, and a kernel that uses the host's faults.
hipError_t hipHostRegister(void* pointer, std::size_t size, unsigned /*flags*/) {
  return call([&](Runtime& runtime) {
    require(pointer != nullptr && size != 0);
    require(runtime.device.allocation_of(runtime.on_device(pointer)) == nullptr, hipErrorHostMemoryAlreadyRegistered);
    auto* address = static_cast<std::byte*>(runtime.device.map(pointer, size));
    require(address != nullptr, hipErrorOutOfMemory);
    runtime.registered[static_cast<std::byte*>(pointer)] = {address, size};
    runtime.shared_allocations[reinterpret_cast<uint64_t>(address)] = hipMemoryTypeHost;
  });
}

hipError_t hipHostUnregister(void* pointer) {
  return call([&](Runtime& runtime) {
    require(runtime.registered.contains(static_cast<std::byte*>(pointer)), hipErrorHostMemoryNotRegistered);
    runtime.synchronize_all();
    runtime.release(runtime.registered.extract(static_cast<std::byte*>(pointer)).mapped().data());
  });
}

hipError_t hipHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned /*flags*/) {
  return call([&](Runtime& runtime) {
    const emulator::Allocation* allocation = runtime.device.allocation_of(runtime.on_device(host_pointer));
    require(allocation != nullptr && runtime.shared_allocations.contains(allocation->address()));
    output(device_pointer) = runtime.on_device(host_pointer);
  });
}

hipError_t hipMemPrefetchAsync(const void* pointer, std::size_t /*size*/, int /*device*/, hipStream_t /*stream*/) {
  return call([&](Runtime& runtime) { require(runtime.device.allocation_of(runtime.on_device(pointer)) != nullptr); });
}

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&](Runtime& runtime) {
    output(free) = std::min<std::size_t>(runtime.device.settings().memory_limit, mi355x::kMemoryBytes);
    output(total) = mi355x::kMemoryBytes;
  });
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, std::size_t* size, hipDeviceptr_t pointer) {
  return call([&](Runtime& runtime) {
    const emulator::Allocation* allocation = runtime.device.allocation_of(pointer);
    require(allocation != nullptr, hipErrorNotFound);
    if (base != nullptr) *base = reinterpret_cast<void*>(allocation->address());
    if (size != nullptr) *size = allocation->size;
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  return call([&](Runtime& runtime) {
    output(attributes) = {.type = hipMemoryTypeUnregistered, .device = -2};
    const emulator::Allocation* allocation = runtime.device.allocation_of(runtime.on_device(pointer));
    if (allocation == nullptr) return;
    const auto shared = runtime.shared_allocations.find(allocation->address());
    const hipMemoryType type = shared == runtime.shared_allocations.end() ? hipMemoryTypeDevice : shared->second;
    void* address = const_cast<void*>(pointer);
    *attributes = {.type = type,
                   .devicePointer = runtime.on_device(pointer),
                   .hostPointer = type == hipMemoryTypeDevice ? nullptr : address,
                   .isManaged = type == hipMemoryTypeManaged};
  });
}
