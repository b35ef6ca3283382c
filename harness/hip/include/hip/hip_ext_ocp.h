// The scaled FP4 conversions of AMD's microscaling extensions, for device code. A scale is an unbiased exponent.
#pragma once

#include <hip/compact/ocp_types.h>
#include <hip/hip_fp8.h>

enum __amd_fp8_interpretation_t { __AMD_OCP_E4M3 = 0, __AMD_OCP_E5M2 = 1 };
enum __amd_fp4_interpretation_t { __AMD_OCP_E2M1 = 0 };

/// The exponent -128 stands for NaN, and wraps to the exponent field of one.
__MXV_BOTH float __amd_scale_to_float(__amd_scale_t scale) {
  return __builtin_bit_cast(float, unsigned((scale + 127) & 0xff) << 23);
}

__MXV_BOTH __amd_fp4x2_storage_t __amd_extract_fp4x2(__amd_fp4x8_storage_t codes, size_t pair) {
  return codes >> 8 * pair;
}

#define __MXV_SCALED_FP4(name, decode, encode, ...)                                                              \
  __MXV_DEVICE __amd_fp4x2_storage_t __amd_cvt_##name##x2_to_fp4x2_scale(                                        \
      __amd_##name##x2_storage_t pair, __amd_fp4_interpretation_t, __amd_scale_t scale) {                        \
    return encode(0, __VA_ARGS__, __amd_scale_to_float(scale), 0);                                               \
  }                                                                                                              \
  __MXV_DEVICE __amd_##name##x2_storage_t __amd_cvt_fp4x2_to_##name##x2_scale(                                   \
      __amd_fp4x2_storage_t codes, __amd_fp4_interpretation_t, __amd_scale_t scale) {                            \
    return decode(codes, __amd_scale_to_float(scale), 0);                                                        \
  }                                                                                                              \
  __MXV_DEVICE __amd_fp4x8_storage_t __amd_cvt_##name##x8_to_fp4x8_scale(                                        \
      __amd_##name##x8_storage_t values, __amd_fp4_interpretation_t kind, __amd_scale_t scale) {                 \
    unsigned codes = 0;                                                                                          \
    for (int i = 0; i < 8; i += 2) {                                                                             \
      const __amd_##name##x2_storage_t pair = {values[i], values[i + 1]};                                        \
      codes |= unsigned(__amd_cvt_##name##x2_to_fp4x2_scale(pair, kind, scale)) << 4 * i;                        \
    }                                                                                                            \
    return codes;                                                                                                \
  }                                                                                                              \
  __MXV_DEVICE __amd_##name##x8_storage_t __amd_cvt_fp4x8_to_##name##x8_scale(                                   \
      __amd_fp4x8_storage_t codes, __amd_fp4_interpretation_t kind, __amd_scale_t scale) {                       \
    __amd_##name##x8_storage_t values = {};                                                                      \
    for (int i = 0; i < 8; ++i) values[i] = __amd_cvt_fp4x2_to_##name##x2_scale(codes >> 4 * i, kind, scale)[0]; \
    return values;                                                                                               \
  }
__MXV_SCALED_FP4(float, __builtin_amdgcn_cvt_scalef32_pk_f32_fp4, __builtin_amdgcn_cvt_scalef32_pk_fp4_f32, pair[0],
                 pair[1])
__MXV_SCALED_FP4(fp16, __builtin_amdgcn_cvt_scalef32_pk_f16_fp4, __builtin_amdgcn_cvt_scalef32_pk_fp4_f16, pair)
__MXV_SCALED_FP4(bf16, __builtin_amdgcn_cvt_scalef32_pk_bf16_fp4, __builtin_amdgcn_cvt_scalef32_pk_fp4_bf16, pair)
