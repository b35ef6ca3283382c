// ROCm's device library prints, reports failed assertions and allocates through buffers that a host thread serves.
// Here their addresses belong to no memory. The one for printing acts as a host that has always answered already, so a
// printf does nothing, and a failed assertion goes on to its trap.
#pragma once

#include "emulator/transfer.hpp"

namespace mxv::emulator {

/// Like the apertures, these lie where no host pointer does.
constexpr uint64_t kHostcallBuffer = uint64_t{0x00030000} << 32;
constexpr uint64_t kDeviceHeap = uint64_t{0x00040000} << 32;

/// False if the access is to neither. Throws Fault for the heap.
bool access_host_service(Wave& wave, const Op& op, const Piece& piece, Addresses addresses);

/// Whether a kernel has printed that way since the last call.
bool take_dropped_output();

}  // namespace mxv::emulator
