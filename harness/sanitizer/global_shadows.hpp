#pragma once

#include <set>
#include <vector>

#include "sanitizer/finding.hpp"
#include "sanitizer/shadow_memory.hpp"

namespace mxv::sanitizer {

/// Why a value cannot be trusted. Each is followed apart from the others, so that a harmless doubt of one kind is
/// never taken for a harmful one of another.
enum class Doubt : uint8_t { undefined, stray, unspecified };
constexpr std::array all_doubts{Doubt::undefined, Doubt::stray, Doubt::unspecified};

const char* kind_for(Doubt doubt);

/// The shadows of all allocations, from one launch to the next.
class GlobalShadows {
 public:
  /// Null if nothing in the allocation is in doubt.
  const ShadowMemory* find(Doubt doubt, const Allocation& allocation) const;
  ShadowMemory* find(Doubt doubt, const Allocation& allocation);
  ShadowMemory& get(Doubt doubt, const Allocation& allocation);
  void clear() { shadows_ = {}; }
  bool any(Doubt doubt) const { return !of(doubt).empty(); }

  /// Remembers the allocation's name, for stories that outlive it.
  void note_name(const Allocation& allocation) { names_[allocation.id] = allocation.name; }
  void mark_defined(const Allocation& allocation, uint64_t offset, uint64_t size);
  void mark_undefined(const Allocation& allocation, uint64_t offset, uint64_t size, std::string_view what);
  void copy(const Allocation& to, uint64_t to_offset, const Allocation& from, uint64_t from_offset, uint64_t size);

  /// As `mxv_emu_inspect_output` does.
  std::vector<Finding> inspect(const Allocation& allocation, uint64_t offset, uint64_t size, const uint8_t* mask,
                               uint8_t* states) const;

  std::string describe(const Origin& origin) const;

 private:
  using Shadows = std::unordered_map<uint64_t, ShadowMemory>;

  Shadows& of(Doubt doubt) { return shadows_[static_cast<size_t>(doubt)]; }
  const Shadows& of(Doubt doubt) const { return shadows_[static_cast<size_t>(doubt)]; }

  std::array<Shadows, all_doubts.size()> shadows_;
  std::unordered_map<uint64_t, std::string> names_;
  std::set<std::string, std::less<>> words_;
};

}  // namespace mxv::sanitizer
