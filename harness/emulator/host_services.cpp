#include "emulator/host_services.hpp"

#include <atomic>

namespace mxv::emulator {
namespace {

/// The buffer opens with pointers to its packets' headers, their payloads and its doorbell. All else reads as zero:
/// each compare-and-swap on its lists then succeeds, no packet is pending, and the doorbell asks for no interrupt.
constexpr uint64_t kPointerBytes = 24;
constexpr uint64_t kPointedAt = kHostcallBuffer + 4096;

std::atomic<bool> has_dropped_output = false;

}  // namespace

bool access_host_service(Wave& wave, const Op& op, const Piece& piece, Addresses addresses) {
  const uint64_t region = addresses.first_of(piece.lanes) >> 32 << 32;
  if (region == kDeviceHeap) throw Fault(FindingKind::unsupported, "malloc and new in device code are not modelled");
  if (region != kHostcallBuffer) return false;
  has_dropped_output = true;
  if (piece.action == Action::store) return true;
  for_each_bit(piece.lanes, [&](unsigned lane) {
    for (unsigned byte = 0; byte < piece.size; ++byte) {
      const uint64_t offset = addresses[lane] + byte - kHostcallBuffer;
      wave.workgroup->staging[piece.skip + lane * lane_stride(op) + byte] =
          static_cast<std::byte>(offset < kPointerBytes ? kPointedAt >> offset % 8 * 8 : 0);
    }
  });
  return true;
}

bool take_dropped_output() { return has_dropped_output.exchange(false); }

}  // namespace mxv::emulator
