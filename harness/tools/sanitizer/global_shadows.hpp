#pragma once

#include <set>
#include <vector>

#include "findings/finding.hpp"
#include "tools/sanitizer/shadow_memory.hpp"

namespace mxv::sanitizer {

/// Why a value cannot be trusted. Each is followed apart from the others, so that a harmless taint of one kind is
/// never taken for a harmful one of another.
enum class Taint : uint8_t { undefined, stray, unspecified };
constexpr std::array kAllTaints{Taint::undefined, Taint::stray, Taint::unspecified};

FindingKind kind_for(Taint taint);

/// The bits of `MxvByteState` in hip/extension.h.
constexpr uint8_t kUnwrittenState = 1;
constexpr uint8_t state_for(Taint taint) { return 2U << static_cast<unsigned>(taint); }

/// The shadows of all allocations, from one launch to the next.
class GlobalShadows {
 public:
  /// Null if nothing in the allocation is tainted.
  const ShadowMemory* find(Taint taint, const Allocation& allocation) const;
  ShadowMemory* find(Taint taint, const Allocation& allocation);
  ShadowMemory& get(Taint taint, const Allocation& allocation);
  void clear() { shadows_ = {}; }
  bool any(Taint taint) const { return !of(taint).empty(); }

  /// Remembers the allocation's name, for stories that outlive it.
  void note_name(const Allocation& allocation) { names_[allocation.id] = allocation.name; }
  void mark_defined(const Allocation& allocation, uint64_t offset, uint64_t size);
  void mark_undefined(const Allocation& allocation, uint64_t offset, uint64_t size, std::string_view what);
  void copy(const Allocation& to, uint64_t to_offset, const Allocation& from, uint64_t from_offset, uint64_t size);

  /// A tainted value that a kernel has stored.
  struct Stored {
    Taint taint;
    const Allocation* allocation;
    uint64_t offset;
    std::array<uint8_t, 16> bits;
    Origin origin;
    Place place;
  };
  void store(const Stored& stored);
  /// Takes in all that a pass apart has written. One workgroup's part of `tainted` lies in one array, in order.
  void take_pass(std::span<const Writes::Page* const> written, std::vector<const Stored*> tainted);

  /// As `mxv_emu_inspect_output` does.
  std::vector<Finding> inspect(const Allocation& allocation, uint64_t offset, uint64_t size, const uint8_t* mask,
                               uint8_t* states) const;

  struct Unwritten {
    uint64_t bytes = 0;
    uint64_t runs = 0;
    uint64_t first = 0;
  };
  Unwritten unwritten(const Allocation& allocation, uint64_t offset, uint64_t size) const;

  std::string describe(const Origin& origin) const;

 private:
  using Shadows = std::unordered_map<uint64_t, ShadowMemory>;

  void mark_defined(std::span<const Writes::Page* const> written);

  Shadows& of(Taint taint) { return shadows_[static_cast<std::size_t>(taint)]; }
  const Shadows& of(Taint taint) const { return shadows_[static_cast<std::size_t>(taint)]; }

  std::array<Shadows, kAllTaints.size()> shadows_;
  std::unordered_map<uint64_t, std::string> names_;
  std::set<std::string, std::less<>> words_;
};

}  // namespace mxv::sanitizer
