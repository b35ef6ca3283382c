// HIP's copies and fills. Each is a rectangle of rows, of which most have one.

#include <fmt/core.h>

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

void copy(Runtime& runtime, Rows<std::byte> to, Rows<const std::byte> from, std::size_t width, std::size_t height,
          hipStream_t stream) {
  if (width == 0 || height == 0) return;
  require(to.first != nullptr && from.first != nullptr);
  require(width <= to.pitch && width <= from.pitch, hipErrorInvalidPitchValue);
  const auto work = [=, &runtime] {
    bool within_bounds = true;
    for (std::size_t row = 0; row < height && within_bounds; ++row)
      within_bounds = runtime.device.copy(to[row], from[row], width);
    return within_bounds;
  };
  // HIP has finished with ordinary host memory by the time that it returns.
  const bool is_pageable =
      runtime.device.allocation_of(to.first).empty() || runtime.device.allocation_of(from.first).empty();
  if (runtime.scheduler.is_capturing(stream) || (runtime.scheduler.stream_of(stream) && !is_pageable)) {
    runtime.scheduler.submit(stream, work);
  } else {
    runtime.scheduler.synchronize(stream);
    require(work());
  }
}

template <class Element>
hipError_t fill(Rows<std::byte> to, Element value, std::size_t count, std::size_t height, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    if (count == 0 || height == 0) return;
    require(to.first != nullptr && (height == 1 || count <= to.pitch));
    const auto work = [=, &runtime] {
      bool within_bounds = true;
      for (std::size_t row = 0; row < height && within_bounds; ++row) {
        within_bounds = runtime.device.fill(to[row], std::as_bytes(std::span(&value, 1)), count);
      }
      return within_bounds;
    };
    if (runtime.scheduler.stream_of(stream)) {
      runtime.scheduler.submit(stream, work);
    } else {
      runtime.scheduler.synchronize(stream);
      require(work());
    }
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
  return call(
      [&](Runtime& runtime) { copy(runtime, rows(to, to_pitch), rows(from, from_pitch), width, height, stream); });
}

hipError_t hipMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                       std::size_t height, hipMemcpyKind kind) {
  return hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind);
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind, hipStream_t stream) {
  return hipMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind kind) {
  return hipMemcpyAsync(to, from, size, kind);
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
  return hipMemcpyHtoDAsync(to, from, size, nullptr);
}
hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, std::size_t size) {
  return hipMemcpyDtoHAsync(to, from, size, nullptr);
}
hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, std::size_t size) {
  return hipMemcpyDtoDAsync(to, from, size, nullptr);
}

hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t size, std::size_t offset,
                                  hipMemcpyKind /*kind*/, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    copy(runtime, {part_of_variable(runtime, symbol, offset, size), size}, rows(from, size), size, 1, stream);
  });
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t size, std::size_t offset,
                                    hipMemcpyKind /*kind*/, hipStream_t stream) {
  return call([&](Runtime& runtime) {
    copy(runtime, rows(to, size), {part_of_variable(runtime, symbol, offset, size), size}, size, 1, stream);
  });
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, std::size_t size, std::size_t offset,
                             hipMemcpyKind kind) {
  return hipMemcpyToSymbolAsync(symbol, from, size, offset, kind);
}

hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, std::size_t size, std::size_t offset, hipMemcpyKind kind) {
  return hipMemcpyFromSymbolAsync(to, symbol, size, offset, kind);
}

hipError_t hipMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height,
                            hipStream_t stream) {
  return fill(rows(to, pitch), static_cast<uint8_t>(value), width, height, stream);
}
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, std::size_t count, hipStream_t stream) {
  return fill(rows(to, 0), value, count, 1, stream);
}
hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, std::size_t count, hipStream_t stream) {
  return fill(rows(to, 0), value, count, 1, stream);
}
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, std::size_t count, hipStream_t stream) {
  return fill(rows(to, 0), value, count, 1, stream);
}
hipError_t hipMemsetAsync(void* to, int value, std::size_t size, hipStream_t stream) {
  return hipMemsetD8Async(to, value, size, stream);
}

hipError_t hipMemset2D(void* to, std::size_t pitch, int value, std::size_t width, std::size_t height) {
  return hipMemset2DAsync(to, pitch, value, width, height);
}
hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, std::size_t count) {
  return hipMemsetD8Async(to, value, count);
}
hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, std::size_t count) {
  return hipMemsetD16Async(to, value, count);
}
hipError_t hipMemsetD32(hipDeviceptr_t to, int value, std::size_t count) { return hipMemsetD32Async(to, value, count); }
hipError_t hipMemset(void* to, int value, std::size_t size) { return hipMemsetAsync(to, value, size); }
