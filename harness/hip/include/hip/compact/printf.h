// printf, assert and abort for device code.
#pragma once

#include <hip/compact/print_buffer.h>
#include <hip/hip_common.h>

namespace __mxv {

/// A template, so that only code which prints has a buffer.
template <class Buffer>
__device__ Buffer printed;

template <class T>
__MXV_DEVICE unsigned long long print_word(T value) {
  if constexpr (__is_floating_point(T)) {
    return __builtin_bit_cast(unsigned long long, double(value));
  } else {
    return (unsigned long long)value;
  }
}

}  // namespace __mxv

template <class Buffer = __mxv_print_buffer, class... Arguments>
__MXV_DEVICE int printf(const char* format, Arguments... arguments) {
  static_assert(sizeof...(arguments) * 8 <= sizeof(__mxv_print_call::arguments), "too many arguments for printf");
  Buffer& buffer = __mxv::printed<Buffer>;
  const auto index = __hip_atomic_fetch_add(&buffer.count, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  if (index >= Buffer::capacity) return -1;
  __mxv_print_call& call = buffer.calls[index];
  call.format = format;
  call.argument_count = sizeof...(arguments);
  [[maybe_unused]] unsigned long long* word = call.arguments;
  ((*word++ = __mxv::print_word(arguments)), ...);
  return sizeof...(arguments);
}

template <class Buffer = __mxv_print_buffer>
[[noreturn]] __MXV_DEVICE void __assert_fail(const char* condition, const char* file, unsigned line, const char*) {
  printf<Buffer>("%s:%u: device assertion `%s' failed\n", file, line, condition);
  __builtin_trap();
}

extern "C" [[noreturn]] __MXV_DEVICE void abort() { __builtin_trap(); }
