// assert and abort for device code.
#pragma once

#include <hip/compact/printf.h>
#include <hip/hip_common.h>

template <class Buffer = __mxv_print_buffer>
[[noreturn]] __MXV_DEVICE void __assert_fail(const char* condition, const char* file, unsigned line, const char*) {
  printf<Buffer>("%s:%u: device assertion `%s' failed\n", file, line, condition);
  __builtin_trap();
}

extern "C" [[noreturn]] __MXV_DEVICE void abort() { __builtin_trap(); }
