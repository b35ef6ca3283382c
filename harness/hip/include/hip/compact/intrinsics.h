// Bit tricks, conversions with a named rounding, clocks, and the memory functions of device code.
#pragma once

#include <hip/hip_common.h>
#include <stddef.h>

__MXV_DEVICE int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__MXV_DEVICE unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__MXV_DEVICE float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
__MXV_DEVICE float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
