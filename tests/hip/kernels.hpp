#pragma once

#include <hip/hip_runtime_api.h>

namespace mxv::testing {

/// to[i] = from[i] + addend, for each thread i.
void launch_add(int* to, const int* from, int addend, dim3 grid, dim3 block, std::size_t lds_bytes = 0,
                hipStream_t stream = nullptr);
/// Stores `constant_table[1] + device_counter++`.
void launch_read_variables(int* to);
/// Reverses 64 numbers through dynamic LDS.
void launch_reverse(int* numbers);
void launch_trap();

/// Host addresses, as HIP's calls take them.
const void* add_kernel();
const void* constant_table_symbol();
const void* device_counter_symbol();

}  // namespace mxv::testing
