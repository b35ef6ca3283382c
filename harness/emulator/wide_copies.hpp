// Copies for a whole wave, in the widest vectors that the calling function may use.
#pragma once

#include <cstring>

#include "emulator/addresses.hpp"

namespace mxv::emulator {

/// Copies 1 to 4 dwords for each lane, in pieces that the compiler does not turn into a call.
[[gnu::always_inline]] inline void copy_block(std::byte* to, const std::byte* from, unsigned lane_bytes) {
#pragma GCC unroll 1
  for (std::size_t done = 0; done < std::size_t{lane_bytes} * kWaveSize; done += sizeof(Row))
    std::memcpy(to + done, from + done, sizeof(Row));
}

namespace detail {

using Quad = uint32_t __attribute__((vector_size(16)));
using FourQuads = uint32_t __attribute__((vector_size(64)));

/// The 16 bytes of lane `first`, and those of three more lanes at steps of `step`.
[[gnu::always_inline]] inline void load_four(FourQuads& all, Addresses addresses, std::size_t first, std::size_t step) {
  Quad quads[4];
#pragma GCC unroll 4
  for (std::size_t each = 0; each < 4; ++each) {
    const uint64_t address = addresses.base + (*addresses.row)[first + each * step];
    std::memcpy(&quads[each], reinterpret_cast<const void*>(address), sizeof(Quad));
  }
  const auto low = __builtin_shufflevector(quads[0], quads[1], 0, 1, 2, 3, 4, 5, 6, 7);
  const auto high = __builtin_shufflevector(quads[2], quads[3], 0, 1, 2, 3, 4, 5, 6, 7);
  all = __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

/// Within each quad: `low` takes turns between the first halves of `a` and `b`, and `high` between the second.
[[gnu::always_inline]] inline void zip(const FourQuads& a, const FourQuads& b, FourQuads& low, FourQuads& high) {
  low = __builtin_shufflevector(a, b, 0, 16, 1, 17, 4, 20, 5, 21, 8, 24, 9, 25, 12, 28, 13, 29);
  high = __builtin_shufflevector(a, b, 2, 18, 3, 19, 6, 22, 7, 23, 10, 26, 11, 27, 14, 30, 15, 31);
}

}  // namespace detail

/// Copies 16 bytes for each lane from host addresses. Four lanes go in one store, since the wide load that follows
/// would have to wait for narrower ones to reach the cache.
[[gnu::always_inline]] inline void gather_quads(std::byte* to, Addresses addresses) {
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < kWaveSize; lane += 4) {
    detail::FourQuads all;
    detail::load_four(all, addresses, lane, 1);
    std::memcpy(to + lane * sizeof(detail::Quad), &all, sizeof all);
  }
}

/// The same into four registers, of which one may hold the addresses.
[[gnu::always_inline]] inline void gather_quads(Row* rows, Addresses addresses) {
#pragma GCC unroll 1
  for (std::size_t lane = 0; lane < kWaveSize; lane += 16) {
    detail::FourQuads parts[4];
    detail::FourQuads mixed[4];
#pragma GCC unroll 4
    for (std::size_t each = 0; each < 4; ++each) detail::load_four(parts[each], addresses, lane + each, 4);
    detail::zip(parts[0], parts[2], mixed[0], mixed[1]);
    detail::zip(parts[1], parts[3], mixed[2], mixed[3]);
    detail::zip(mixed[0], mixed[2], parts[0], parts[1]);
    detail::zip(mixed[1], mixed[3], parts[2], parts[3]);
#pragma GCC unroll 4
    for (std::size_t each = 0; each < 4; ++each) std::memcpy(&rows[each][lane], &parts[each], sizeof parts[each]);
  }
}

}  // namespace mxv::emulator
