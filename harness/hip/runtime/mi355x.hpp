// The published figures of the card that the emulator stands in for.
#pragma once

#include <cstddef>

#include "emulator/launch.hpp"

namespace mxv::hip::mi355x {

constexpr std::size_t kMemoryBytes = std::size_t{288} << 30;
constexpr int kComputeUnits = emulator::kComputeUnits;
constexpr int kChiplets = 8;
constexpr int kLdsBytes = 160 * 1024;
constexpr int kWaveSize = 64;
constexpr int kSimdsPerUnit = 4;
constexpr int kWavesPerSimd = 8;
constexpr int kRegistersPerLane = 512;

}  // namespace mxv::hip::mi355x
