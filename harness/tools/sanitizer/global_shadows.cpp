#include "tools/sanitizer/global_shadows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "tools/sanitizer/log.hpp"

namespace mxv::sanitizer {
namespace {

/// Calls `visit` with the offset of each tainted byte of a range.
template <class Visit>
void for_each_tainted(const ShadowMemory& shadow, uint64_t offset, uint64_t size, Visit visit) {
  Bitmap::for_each_word(offset, size, [&](uint64_t word, uint64_t mask) {
    for_each_bit(shadow.tainted().words()[word] & mask, [&](unsigned bit) { visit(word * 64 + bit); });
  });
}

}  // namespace

FindingKind kind_for(Taint taint) {
  return taint == Taint::undefined ? FindingKind::uninitialized
                                   : (taint == Taint::stray ? FindingKind::out_of_bounds : FindingKind::unspecified);
}

const ShadowMemory* GlobalShadows::find(Taint taint, const Allocation& allocation) const {
  const auto found = of(taint).find(allocation.id);
  return found != of(taint).end() ? &found->second : nullptr;
}

ShadowMemory* GlobalShadows::find(Taint taint, const Allocation& allocation) {
  return const_cast<ShadowMemory*>(std::as_const(*this).find(taint, allocation));
}

ShadowMemory& GlobalShadows::get(Taint taint, const Allocation& allocation) {
  const Origin unwritten{.home = Origin::Home::global, .allocation = allocation.id};
  return of(taint).try_emplace(allocation.id, allocation.size, unwritten).first->second;
}

void GlobalShadows::mark_defined(const Allocation& allocation, uint64_t offset, uint64_t size) {
  for (const Taint taint : kAllTaints) {
    if (size == allocation.size) of(taint).erase(allocation.id);
    if (ShadowMemory* shadow = find(taint, allocation)) shadow->tainted().clear(offset, size);
  }
}

void GlobalShadows::mark_defined(std::span<const Writes::Page* const> written) {
  for (const Taint taint : kAllTaints) {
    for (std::size_t next = 0; next < written.size() && any(taint);) {
      const Allocation& allocation = *written[next]->allocation;
      ShadowMemory* shadow = find(taint, allocation);
      uint64_t covered = 0;
      for (; next < written.size() && written[next]->allocation == &allocation; ++next) {
        const Writes::Page& page = *written[next];
        covered += Writes::kPageBytes;
        for (uint64_t word = 0; shadow != nullptr && word < Writes::kPageWords; ++word) {
          if (page.written[word] != 0)
            shadow->tainted().clear_in_word(page.number * Writes::kPageWords + word, page.written[word]);
        }
      }
      // Loads from memory with no shadow are quicker. Looking is worth it only after writes to much of it.
      if (shadow != nullptr && covered >= allocation.size / 8 && !shadow->tainted().any(0, allocation.size))
        of(taint).erase(allocation.id);
    }
  }
}

void GlobalShadows::store(const Stored& stored) {
  get(stored.taint, *stored.allocation).store(stored.offset, stored.bits, stored.origin, stored.place);
}

void GlobalShadows::take_pass(std::span<const Writes::Page* const> written, std::vector<const Stored*> tainted) {
  mark_defined(written);
  // Neighbouring bytes share the story of the last store, which must not depend on which thread ran what.
  std::ranges::sort(tainted, {}, [](const Stored* stored) {
    return std::tuple(stored->place.workgroup.z, stored->place.workgroup.y, stored->place.workgroup.x, stored);
  });
  for (const Stored* stored : tainted) store(*stored);
}

void GlobalShadows::mark_undefined(const Allocation& allocation, uint64_t offset, uint64_t size,
                                   std::string_view what) {
  mark_defined(allocation, offset, size);
  auto words = words_.find(what);
  if (words == words_.end()) words = words_.emplace(what).first;
  get(Taint::undefined, allocation).mark_unwritten(offset, size, words->c_str());
}

void GlobalShadows::copy(const Allocation& to, uint64_t to_offset, const Allocation& from, uint64_t from_offset,
                         uint64_t size) {
  // Byte by byte, a large copy of fresh memory would take minutes.
  if (size > 4096 && unwritten(from, from_offset, size).bytes == size)
    return mark_undefined(to, to_offset, size, find(Taint::undefined, from)->at(from_offset).origin.what);
  // Copying within one allocation must not read what it has just changed.
  std::array<ShadowMemory, kAllTaints.size()> carried;
  for (const Taint taint : kAllTaints) {
    const ShadowMemory* source = find(taint, from);
    if (source == nullptr || !source->tainted().any(from_offset, size)) continue;
    ShadowMemory& moving = carried[static_cast<std::size_t>(taint)] = ShadowMemory(size);
    for_each_tainted(*source, from_offset, size, [&](uint64_t at) {
      const ShadowMemory::Byte byte = source->at(at);
      moving.store(at - from_offset, {&byte.bits, 1}, byte.origin, byte.store);
    });
  }
  mark_defined(to, to_offset, size);
  for (const Taint taint : kAllTaints) {
    const ShadowMemory& moving = carried[static_cast<std::size_t>(taint)];
    for_each_tainted(moving, 0, moving.size(), [&](uint64_t at) {
      const ShadowMemory::Byte byte = moving.at(at);
      get(taint, to).store(to_offset + at, {&byte.bits, 1}, byte.origin, byte.store);
    });
  }
}

std::vector<Finding> GlobalShadows::inspect(const Allocation& allocation, uint64_t offset, uint64_t size,
                                            const uint8_t* mask, uint8_t* states) const {
  std::vector<Finding> findings;
  for (const Taint taint : kAllTaints) {
    const ShadowMemory* shadow = find(taint, allocation);
    if (shadow == nullptr || (states == nullptr && !shadow->any_stored())) continue;
    uint64_t count = 0;
    uint64_t first = 0;
    for_each_tainted(*shadow, offset, size, [&](uint64_t at) {
      const bool stored = shadow->stored(at);
      if (states != nullptr) states[at - offset] |= stored ? state_for(taint) : kUnwrittenState;
      if (stored && (mask == nullptr || mask[at - offset] != 0) && count++ == 0) first = at;
    });
    if (count == 0) continue;
    const ShadowMemory::Byte byte = shadow->at(first);
    const std::string text = fmt::format("{} bytes of the result, from {} on, depend on {}", count,
                                         describe_offset(allocation.name, first), describe(byte.origin));
    const Severity severity = taint == Taint::unspecified ? Severity::warning : Severity::error;
    findings.push_back(
        Note{kind_for(taint), severity, byte.store, byte.origin.place, "first used at", text}.to_finding());
  }
  return findings;
}

GlobalShadows::Unwritten GlobalShadows::unwritten(const Allocation& allocation, uint64_t offset, uint64_t size) const {
  Unwritten found;
  const ShadowMemory* shadow = find(Taint::undefined, allocation);
  if (shadow == nullptr) return found;
  uint64_t carry = 0;
  Bitmap::for_each_word(offset, size, [&](uint64_t word, uint64_t mask) {
    const uint64_t bits = shadow->unwritten_in(word) & mask;
    if (found.bytes == 0) found.first = word * 64 + std::countr_zero(bits);
    found.bytes += std::popcount(bits);
    found.runs += std::popcount(bits & ~(bits << 1 | std::exchange(carry, bits >> 63)));
  });
  return found;
}

std::string GlobalShadows::describe(const Origin& origin) const {
  using Home = Origin::Home;
  if (origin.home == Home::none) return origin.what;
  if (origin.home == Home::a_register)
    return fmt::format("{} ({})", origin.what, register_name(static_cast<Register>(origin.offset)));
  std::string_view name = origin.home == Home::lds ? "LDS" : "scratch";
  if (origin.home == Home::global) {
    const auto known = names_.find(origin.allocation);
    if (known == names_.end()) return origin.what;
    name = known->second;
  }
  return fmt::format("{} ({})", origin.what, describe_offset(name, origin.offset));
}

}  // namespace mxv::sanitizer
