#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>

#include "emulator/code_object.hpp"
#include "findings/settings.hpp"

namespace mxv::emulator {

/// A launch that HIP would refuse: an empty grid, too many threads, too much LDS.
class LaunchError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  uint64_t count() const { return uint64_t{x} * y * z; }
};

struct Launch {
  Module* module = nullptr;
  const KernelInfo* kernel = nullptr;
  /// In workgroups.
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_lds_bytes = 0;
  /// The explicit arguments, each at its offset. The emulator adds the hidden ones.
  std::span<const std::byte> arguments;
  /// For a cooperative launch, the address of the block in which its grid barrier counts.
  uint64_t grid_barrier = 0;
};

/// Throws LaunchError for a grid, a block or a demand for memory that the hardware cannot meet.
void check_geometry(const Launch& launch);

constexpr unsigned kComputeUnits = 256;

/// How many of its workgroups one compute unit holds at once, as registers, LDS and threads allow.
unsigned workgroups_per_unit(const KernelInfo& kernel, uint64_t threads, uint64_t dynamic_lds_bytes);
/// How many the whole card does.
uint64_t most_resident(const Launch& launch);

struct Counts {
  uint64_t workgroups = 0;
  uint64_t instructions = 0;
  uint64_t mfmas = 0;
  uint64_t bytes_loaded = 0;
  uint64_t bytes_stored = 0;

  Counts& operator+=(const Counts& other) {
    workgroups += other.workgroups;
    instructions += other.instructions;
    mfmas += other.mfmas;
    bytes_loaded += other.bytes_loaded;
    bytes_stored += other.bytes_stored;
    return *this;
  }
};

}  // namespace mxv::emulator
