#include "tools/sanitizer/bounds.hpp"

#include <fmt/core.h>

namespace mxv::sanitizer {
namespace {

std::string describe_overrun(std::string_view name, uint64_t size, uint64_t offset, unsigned bytes) {
  const bool before = static_cast<int64_t>(offset) < 0;
  return fmt::format("{}, {} bytes {} its {} bytes", describe_offset(name, offset),
                     before ? 0 - offset : offset + bytes - size, before ? "before" : "past", size);
}

std::string describe_target(const Wave& wave, const Access& access, uint64_t offset) {
  if (access.space == Space::lds) return describe_overrun("LDS", wave.workgroup->lds.size(), offset, access.size);
  if (access.space == Space::scratch)
    return describe_overrun("scratch", wave.scratch.size() / kWaveSize, offset, access.size);
  const Allocation* allocation = access.allocation;
  // Other addresses differ from run to run.
  if (allocation == nullptr)
    return offset < 1U << 30 ? fmt::format("address {:#x}", offset) : "an address far from every buffer";
  if (allocation->freed) return describe_offset(allocation->name, offset) + ", which has been freed";
  return describe_overrun(allocation->name, allocation->size, offset, access.size);
}

}  // namespace

void check_bounds(Log& log, const Wave& wave, const Op& op, const Access& access) {
  const bool loads = access.action == Action::load;
  const bool modifies_input = !loads && access.allocation != nullptr && access.allocation->read_only;
  if (!access.stray && !modifies_input) return;
  const int lane = std::countr_zero(access.lanes);
  const uint64_t offset = access.offsets[lane];
  const Place place(wave, op, op.unit == Unit::scalar_memory ? Place::kWholeWave : lane);
  if (!access.stray) {
    log.add({FindingKind::input_modified, Severity::error, place}, [&] {
      return fmt::format("the kernel writes {}, which is an input", describe_offset(access.allocation->name, offset));
    });
    return;
  }
  // A load near a buffer may happen to be mapped. One far from all of them will not be.
  const bool survivable = loads && (access.space != Space::global || access.allocation != nullptr);
  log.add({FindingKind::out_of_bounds, survivable ? Severity::warning : Severity::error, place}, [&] {
    const char* consequence = access.space == Space::lds ? "; the hardware gives zero or stale data there"
                                                         : "; this can fault on hardware even if the value is unused";
    return fmt::format("the kernel {} {} bytes at {}{}", verb_for(access.action), access.size,
                       describe_target(wave, access, offset), survivable ? consequence : "");
  });
}

}  // namespace mxv::sanitizer
