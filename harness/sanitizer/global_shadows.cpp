#include "sanitizer/global_shadows.hpp"

#include <fmt/core.h>

#include <utility>

#include "hip/extension.h"
#include "sanitizer/log.hpp"

namespace mxv::sanitizer {
namespace {

/// Calls `visit` with the offset of each doubtful byte of a range.
template <class Visit>
void for_each_doubtful(const ShadowMemory& shadow, uint64_t offset, uint64_t size, Visit visit) {
  Bitmap::for_each_word(offset, size, [&](uint64_t word, uint64_t mask) {
    for_each_bit(shadow.doubtful().words()[word] & mask, [&](unsigned bit) { visit(word * 64 + bit); });
  });
}

uint8_t state_for(Doubt doubt) {
  return doubt == Doubt::undefined ? MXV_BYTE_UNDEFINED
                                   : (doubt == Doubt::stray ? MXV_BYTE_STRAY : MXV_BYTE_UNSPECIFIED);
}

}  // namespace

const char* kind_for(Doubt doubt) {
  return doubt == Doubt::undefined ? "uninitialized" : (doubt == Doubt::stray ? "out-of-bounds" : "unspecified");
}

const ShadowMemory* GlobalShadows::find(Doubt doubt, const Allocation& allocation) const {
  const auto found = of(doubt).find(allocation.id);
  return found != of(doubt).end() ? &found->second : nullptr;
}

ShadowMemory* GlobalShadows::find(Doubt doubt, const Allocation& allocation) {
  return const_cast<ShadowMemory*>(std::as_const(*this).find(doubt, allocation));
}

ShadowMemory& GlobalShadows::get(Doubt doubt, const Allocation& allocation) {
  const Origin unwritten{.home = Origin::Home::global, .allocation = allocation.id};
  return of(doubt).try_emplace(allocation.id, allocation.size, unwritten).first->second;
}

void GlobalShadows::mark_defined(const Allocation& allocation, uint64_t offset, uint64_t size) {
  for (const Doubt doubt : all_doubts) {
    if (size == allocation.size) of(doubt).erase(allocation.id);
    if (ShadowMemory* shadow = find(doubt, allocation)) shadow->doubtful().clear(offset, size);
  }
}

void GlobalShadows::mark_undefined(const Allocation& allocation, uint64_t offset, uint64_t size,
                                   std::string_view what) {
  mark_defined(allocation, offset, size);
  auto words = words_.find(what);
  if (words == words_.end()) words = words_.emplace(what).first;
  get(Doubt::undefined, allocation).mark_unwritten(offset, size, words->c_str());
}

void GlobalShadows::copy(const Allocation& to, uint64_t to_offset, const Allocation& from, uint64_t from_offset,
                         uint64_t size) {
  // Copying within one allocation must not read what it has just changed.
  std::array<ShadowMemory, all_doubts.size()> carried;
  for (const Doubt doubt : all_doubts) {
    const ShadowMemory* source = find(doubt, from);
    if (source == nullptr || !source->doubtful().any(from_offset, size)) continue;
    ShadowMemory& moving = carried[static_cast<size_t>(doubt)] = ShadowMemory(size);
    for_each_doubtful(*source, from_offset, size, [&](uint64_t at) {
      const ShadowMemory::Byte byte = source->at(at);
      moving.store(at - from_offset, byte.bits, byte.origin, byte.store);
    });
  }
  mark_defined(to, to_offset, size);
  for (const Doubt doubt : all_doubts) {
    const ShadowMemory& moving = carried[static_cast<size_t>(doubt)];
    for_each_doubtful(moving, 0, moving.size(), [&](uint64_t at) {
      const ShadowMemory::Byte byte = moving.at(at);
      get(doubt, to).store(to_offset + at, byte.bits, byte.origin, byte.store);
    });
  }
}

std::vector<Finding> GlobalShadows::inspect(const Allocation& allocation, uint64_t offset, uint64_t size,
                                            const uint8_t* mask, uint8_t* states) const {
  std::vector<Finding> findings;
  for (const Doubt doubt : all_doubts) {
    const ShadowMemory* shadow = find(doubt, allocation);
    if (shadow == nullptr) continue;
    uint64_t count = 0;
    uint64_t first = 0;
    for_each_doubtful(*shadow, offset, size, [&](uint64_t at) {
      const bool stored = shadow->stored(at);
      if (states != nullptr) states[at - offset] |= stored ? state_for(doubt) : uint8_t{MXV_BYTE_UNWRITTEN};
      if (stored && (mask == nullptr || mask[at - offset] != 0) && count++ == 0) first = at;
    });
    if (count == 0) continue;
    const ShadowMemory::Byte byte = shadow->at(first);
    const std::string text = fmt::format("{} bytes of the result, from {} on, depend on {}", count,
                                         describe_offset(allocation.name, first), describe(byte.origin));
    const Severity severity = doubt == Doubt::unspecified ? Severity::warning : Severity::error;
    findings.push_back(
        Note{kind_for(doubt), severity, byte.store, byte.origin.place, "first used at", text}.to_finding());
  }
  return findings;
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
