// HIP's copies and fills. Each is a rectangle of rows, of which most have one.

#include <fmt/core.h>

#include "hip/runtime/allocation.hpp"
#include "hip/runtime/modules.hpp"

using namespace mxv;
using namespace mxv::hip;

namespace {

template <class Byte>
struct Rows {
  Byte* first;
  std::size_t pitch;

  Byte* operator[](std::size_t row) const { return first + row * pitch; }
};

Rows<std::byte> rows(void* first, std::size_t pitch) { return {static_cast<std::byte*>(first), pitch}; }
Rows<const std::byte> rows(const void* first, std::size_t pitch) {
  return {static_cast<const std::byte*>(first), pitch};
}

/// Whether the call is one of those without "Async" in their names.
enum class Blocking : bool { no, yes };

template <class Byte>
void add_use(Runtime& runtime, Rows<Byte> rows, std::size_t width, std::size_t height, usage::Manner manner,
             std::vector<usage::Use>& uses) {
  const bool gapless = height == 1 || rows.pitch == width;
  for (usage::Use& use : use_of(runtime, rows.first, gapless ? width * height : width, manner)) {
    const usage::Range first = use.ranges.front();
    for (std::size_t row = 1; row < height && !gapless; ++row)
      use.ranges.push_back({first.first + row * rows.pitch, first.end + row * rows.pitch});
    uses.push_back(std::move(use));
  }
}

bool is_hosts(Runtime& runtime, const void* pointer) {
  const emulator::Allocation* allocation = runtime.device.allocation_of(pointer);
  if (allocation == nullptr) return true;
  const auto shared = runtime.shared_allocations.find(allocation->address());
  return shared != runtime.shared_allocations.end() && shared->second == hipMemoryTypeHost;
}

bool is_devices(Runtime& runtime, const void* pointer) {
  const emulator::Allocation* allocation = runtime.device.allocation_of(pointer);
  return allocation != nullptr && !runtime.shared_allocations.contains(allocation->address());
}

void refuse_blocking_in_capture(Runtime& runtime, std::string_view what) {
  runtime.refuse_in_capture(what, hipErrorStreamCaptureImplicit, [](const Capture&, const Stream&) { return true; });
}

void inspect_download(Runtime& runtime, const Actor& actor, const void* from, std::size_t size) {
  for (Finding& finding : runtime.device.inspect_download(from, size)) {
    if (std::ranges::count(runtime.device.report().findings, finding.site, &Finding::site) != 0) continue;
    actor.add_lines("copied to the host at", finding.locations);
    runtime.device.add_finding(std::move(finding));
  }
}

void copy(Runtime& runtime, Rows<std::byte> to, Rows<const std::byte> from, std::size_t width, std::size_t height,
          hipStream_t stream, Blocking blocking) {
  if (width == 0 || height == 0) return;
  require(to.first != nullptr && from.first != nullptr);
  require(width <= to.pitch && width <= from.pitch, hipErrorInvalidPitchValue);
  if (blocking == Blocking::yes) refuse_blocking_in_capture(runtime, "hipMemcpy");
  to.first = runtime.on_device(to.first);
  from.first = runtime.on_device(from.first);
  // A supervisor says itself which bytes are results.
  const bool downloads = is_hosts(runtime, to.first) && !runtime.device.settings().supervised;
  const auto within_bounds = std::make_shared<bool>(true);
  runtime.submit(stream, [=, &runtime, actor = Actor{"a copy", emulator::HostCall::here()}] {
    std::vector<usage::Use> uses;
    add_use(runtime, from, width, height, usage::Manner::reads, uses);
    add_use(runtime, to, width, height, usage::Manner::writes, uses);
    runtime.note_uses(actor, std::move(uses));
    for (std::size_t row = 0; row < height && *within_bounds; ++row) {
      if (downloads) inspect_download(runtime, actor, from[row], width);
      *within_bounds = runtime.device.copy(to[row], from[row], width);
      if (downloads) runtime.device.mark_defined(to[row], width);
    }
  });
  // HIP has finished with ordinary host memory by the time that it returns, but never waits for a copy within the
  // device.
  const bool is_pageable = !runtime.device.allocation_of(to.first) || !runtime.device.allocation_of(from.first);
  const bool is_internal = is_devices(runtime, to.first) && is_devices(runtime, from.first);
  if (!runtime.scheduler.is_capturing(stream) && (is_pageable || (blocking == Blocking::yes && !is_internal)))
    runtime.synchronize(stream);
  require(*within_bounds);
}

template <class Element>
hipError_t fill(Rows<std::byte> to, Element value, std::size_t count, std::size_t height, hipStream_t stream,
                Blocking blocking) {
  return call([&](Runtime& runtime) {
    if (count == 0 || height == 0) return;
    require(to.first != nullptr && (height == 1 || count <= to.pitch));
    if (blocking == Blocking::yes) refuse_blocking_in_capture(runtime, "hipMemset");
    to.first = runtime.on_device(to.first);
    const auto within_bounds = std::make_shared<bool>(true);
    runtime.submit(stream, [=, &runtime, actor = Actor{"a memset", emulator::HostCall::here()}] {
      std::vector<usage::Use> uses;
      add_use(runtime, to, count * sizeof value, height, usage::Manner::writes, uses);
      runtime.note_uses(actor, std::move(uses));
      for (std::size_t row = 0; row < height && *within_bounds; ++row)
        *within_bounds = runtime.device.fill(to[row], std::as_bytes(std::span(&value, 1)), count);
    });
    if (blocking == Blocking::yes && !is_devices(runtime, to.first)) runtime.synchronize(stream);
    require(*within_bounds);
  });
}

std::byte* part_of_variable(Runtime& runtime, const void* symbol, std::size_t offset, std::size_t size) {
  const auto variable = registered_variable(runtime, symbol);
  if (offset > variable.size() || size > variable.size() - offset) {
    runtime.add_finding(FindingKind::out_of_bounds,
                        fmt::format("a copy of {} bytes at offset {} leaves a device variable of {} bytes", size,
                                    offset, variable.size()));
    throw Error{hipErrorInvalidValue};
  }
  return variable.data() + offset;
}

}  // namespace

// HIP tells the direction of a copy from its addresses, whatever `kind` says.
hipError_t hipMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                            std::size_t height, hipMemcpyKind /*kind*/, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    copy(runtime, rows(to, to_pitch), rows(from, from_pitch), width, height, stream, Blocking::no);
  });
}

hipError_t hipMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                       std::size_t height, hipMemcpyKind /*kind*/) {
  return call([&](Runtime& runtime) {
    copy(runtime, rows(to, to_pitch), rows(from, from_pitch), width, height, nullptr, Blocking::yes);
  });
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind, hipStream_t stream) {
  return hipMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind kind) {
  return hipMemcpy2D(to, size, from, size, size, 1, kind);
}

hipError_t hipMemcpyWithStream(void* to, const void* from, std::size_t size, hipMemcpyKind kind, hipStream_t stream) {
  const hipError_t result = hipMemcpyAsync(to, from, size, kind, stream);
  return result == hipSuccess ? hipStreamSynchronize(stream) : result;
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, const void* from, std::size_t size, hipStream_t stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyHostToDevice, stream);
}
hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, std::size_t size, hipStream_t stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyDeviceToHost, stream);
}
hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, std::size_t size, hipStream_t stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyDeviceToDevice, stream);
}
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, const void* from, std::size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyHostToDevice);
}
hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, std::size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyDeviceToHost);
}
hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, std::size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyDeviceToDevice);
}

hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t size, std::size_t offset,
                                  hipMemcpyKind /*kind*/, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    copy(runtime, {part_of_variable(runtime, symbol, offset, size), size}, rows(from, size), size, 1, stream,
         Blocking::no);
  });
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t size, std::size_t offset,
                                    hipMemcpyKind /*kind*/, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    copy(runtime, rows(to, size), {part_of_variable(runtime, symbol, offset, size), size}, size, 1, stream,
         Blocking::no);
  });
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, std::size_t size, std::size_t offset,
                             hipMemcpyKind /*kind*/) {
  return call([&](Runtime& runtime) {
    copy(runtime, {part_of_variable(runtime, symbol, offset, size), size}, rows(from, size), size, 1, nullptr,
         Blocking::yes);
  });
}

hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, std::size_t size, std::size_t offset,
                               hipMemcpyKind /*kind*/) {
  return call([&](Runtime& runtime) {
    copy(runtime, rows(to, size), {part_of_variable(runtime, symbol, offset, size), size}, size, 1, nullptr,
         Blocking::yes);
  });
}

hipError_t hipMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height,
                            hipStream_t stream) {
  return fill(rows(to, pitch), static_cast<uint8_t>(value), width, height, stream, Blocking::no);
}
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, std::size_t count, hipStream_t stream) {
  return fill(rows(to, 0), value, count, 1, stream, Blocking::no);
}
hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, std::size_t count, hipStream_t stream) {
  return fill(rows(to, 0), value, count, 1, stream, Blocking::no);
}
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, std::size_t count, hipStream_t stream) {
  return fill(rows(to, 0), value, count, 1, stream, Blocking::no);
}
hipError_t hipMemsetAsync(void* to, int value, std::size_t size, hipStream_t stream) {
  return hipMemsetD8Async(to, value, size, stream);
}

hipError_t hipMemset2D(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  return fill(rows(to, pitch), static_cast<uint8_t>(value), width, height, nullptr, Blocking::yes);
}
hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, std::size_t count) {
  return fill(rows(to, 0), value, count, 1, nullptr, Blocking::yes);
}
hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, std::size_t count) {
  return fill(rows(to, 0), value, count, 1, nullptr, Blocking::yes);
}
hipError_t hipMemsetD32(hipDeviceptr_t to, int value, std::size_t count) {
  return fill(rows(to, 0), value, count, 1, nullptr, Blocking::yes);
}
hipError_t hipMemset(void* to, int value, std::size_t size) { return hipMemsetD8(to, value, size); }
