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

/// The lanes of a stray load that can fault. No allocator starts a buffer, or ends mapped memory, within 256 bytes.
LaneMask faulting_lanes(const Access& access) {
  constexpr uint64_t kGranule = 256;
  const Allocation* allocation = access.allocation;
  if (access.space != Space::global) return 0;
  if (allocation == nullptr || allocation->freed) return access.lanes;
  const uint64_t before = allocation->address() % kGranule;
  const uint64_t mapped = (before + allocation->size + kGranule - 1) / kGranule * kGranule;
  LaneMask lanes = 0;
  for_each_bit(access.lanes, [&](unsigned lane) {
    lanes |= LaneMask{!fits(access.offsets[lane] + before, access.size, mapped)} << lane;
  });
  return lanes;
}

Place place_of(const Wave& wave, const Op& op, int lane) {
  return {wave, op, op.unit == Unit::scalar_memory ? Place::kWholeWave : lane};
}

}  // namespace

void check_bounds(Log& log, const Wave& wave, const Op& op, const Access& access) {
  const bool loads = access.action == Action::load;
  const bool modifies_input = !loads && access.allocation != nullptr && access.allocation->read_only;
  if (!access.stray && !modifies_input) return;
  const LaneMask harmful = loads ? faulting_lanes(access) : access.lanes;
  const int lane = std::countr_zero(harmful != 0 ? harmful : access.lanes);
  const uint64_t offset = access.offsets[lane];
  const Place place = place_of(wave, op, lane);
  if (!access.stray) {
    log.add({FindingKind::input_modified, Severity::error, place}, [&] {
      return fmt::format("the kernel writes {}, which is an input", describe_offset(access.allocation->name, offset));
    });
    return;
  }
  log.add({FindingKind::out_of_bounds, harmful != 0 ? Severity::error : Severity::warning, place}, [&] {
    const char* consequence = access.space != Space::global ? "; the hardware gives zero or stale data there"
                              : harmful != 0 ? "; this can fault on hardware even if the value is unused"
                                             : "; it stays within the buffer's last 256-byte granule, so cannot fault";
    return fmt::format("the kernel {} {} bytes at {}{}", verb_for(access.action), access.size,
                       describe_target(wave, access, offset), loads ? consequence : "");
  });
}

void check_variable(Context& context, const Wave& wave, const Op& op, const Access& access) {
  const std::vector<const Variable*>& meant = context.flow->variables_of(op);
  const auto named = std::ranges::find_if(meant, [](const Variable* each) { return each != nullptr; });
  if (named == meant.end()) return;
  const bool may_read_unnamed = access.action == Action::load && std::ranges::count(meant, nullptr) != 0;
  const std::span<const Variable> all = wave.workgroup->dispatch().program->variables();
  // The compiler widens scalar loads.
  const unsigned size = op.unit == Unit::scalar_memory ? 1 : access.size;
  for_each_bit(access.lanes, [&](unsigned lane) {
    const uint64_t offset = access.offsets[lane];
    const auto holds = [&](const Variable* each) {
      return each != nullptr &&
             fits(offset - each->offset, size, (each->offset + each->size + 3) / 4 * 4 - each->offset);
    };
    if (std::ranges::any_of(meant, holds)) return;
    const auto has_start = [&](const Variable& each) { return offset - each.offset < each.size; };
    if (may_read_unnamed && std::ranges::none_of(all, has_start)) return;
    const Variable& variable = **named;
    context.log.add({FindingKind::out_of_bounds, Severity::error, place_of(wave, op, static_cast<int>(lane))}, [&] {
      return fmt::format("the kernel {} {} bytes at {}", verb_for(access.action), access.size,
                         describe_overrun(variable.name, variable.size, offset - variable.offset, access.size));
    });
  });
}

void check_alignment(Log& log, const Wave& wave, const Op& op, const Access& access) {
  if (access.stray) return;
  const unsigned alignment = 1U << std::countr_zero(access.size);
  const uint64_t base = access.allocation != nullptr ? access.allocation->address() : 0;
  for_each_bit(access.lanes, [&](unsigned lane) {
    const uint64_t offset = access.offsets[lane];
    if ((base + offset) % alignment == 0) return;
    log.add({FindingKind::misaligned, Severity::error, place_of(wave, op, static_cast<int>(lane))}, [&] {
      return fmt::format(
          "{} at {} is not aligned to {} bytes", access.action == Action::atomic ? "an atomic" : "a transposing read",
          describe_offset(access.allocation != nullptr ? access.allocation->name : "LDS", offset), alignment);
    });
  });
}

}  // namespace mxv::sanitizer
