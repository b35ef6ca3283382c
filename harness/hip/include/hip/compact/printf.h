// printf for device code. It also serves beside HIP's own headers, whose printf needs a host that the emulator lacks.
#pragma once

#include <hip/compact/print_buffer.h>

namespace __mxv {

/// A template, so that only code which prints has a buffer.
template <class Buffer>
__attribute__((device)) Buffer printed;

template <class T>
__attribute__((device, always_inline)) inline unsigned long long print_word(T value) {
  if constexpr (__is_floating_point(T)) {
    return __builtin_bit_cast(unsigned long long, double(value));
  } else {
    return (unsigned long long)value;
  }
}

}  // namespace __mxv

template <class Buffer = __mxv_print_buffer, class... Arguments>
__attribute__((device, always_inline)) inline int printf(const char* format, Arguments... arguments) {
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
