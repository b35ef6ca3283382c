// The storage types of AMD's microscaling extensions.
#pragma once

using __amd_scale_t = signed char;
using __amd_fp4x2_storage_t = unsigned char;
using __amd_fp4x8_storage_t = unsigned;
using __amd_fp8_storage_t = unsigned char;
using __amd_fp8x2_storage_t = unsigned short;
using __amd_fp16_storage_t = _Float16;
using __amd_bf16_storage_t = __bf16;

#define __MXV_STORAGE(name, T, count) \
  using __amd_##name##x##count##_storage_t = T __attribute__((vector_size(count * sizeof(T))));
#define __MXV_STORAGES(name, T) __MXV_STORAGE(name, T, 2) __MXV_STORAGE(name, T, 8) __MXV_STORAGE(name, T, 32)
__MXV_STORAGES(float, float)
__MXV_STORAGES(fp16, _Float16)
__MXV_STORAGES(bf16, __bf16)
__MXV_STORAGE(float, float, 16)
__MXV_STORAGE(short, short, 2)
