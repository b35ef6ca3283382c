// The published figures of the card that the emulator stands in for.
#pragma once

#include <cstddef>

namespace mxv::hip::mi355x {

constexpr size_t memory_bytes = size_t{288} << 30;
constexpr int compute_units = 256;
constexpr int chiplets = 8;
constexpr int lds_bytes = 160 * 1024;
constexpr int wave_size = 64;
constexpr int simds_per_unit = 4;
constexpr int waves_per_simd = 8;
constexpr int registers_per_lane = 512;

}  // namespace mxv::hip::mi355x
