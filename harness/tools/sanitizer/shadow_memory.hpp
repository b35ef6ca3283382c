#pragma once

#include <string>
#include <unordered_map>

#include "emulator/bitmap.hpp"
#include "emulator/place.hpp"

namespace mxv::sanitizer {

using namespace emulator;

/// Where a tainted value began.
struct Origin {
  /// Words for it that last as long as the device does.
  const char* what = "";
  /// Where it lay: a register, or an offset in a space; an allocation is known by its id.
  enum class Home : uint8_t { none, a_register, global, lds, scratch } home = Home::none;
  uint64_t allocation = 0;
  uint64_t offset = 0;
  /// The first instruction to use it.
  Place place;
};

/// Which bits of some memory are tainted, and why.
class ShadowMemory {
 public:
  struct Byte {
    uint8_t bits = 0;
    /// A tainted value was put there. If not, the byte has simply never been written.
    bool stored = false;
    Origin origin;
    Place store;
  };

  /// `unwritten` is the origin, but for the offset, of the bytes that `mark_unwritten` names.
  explicit ShadowMemory(uint64_t size = 0, const Origin& unwritten = {})
      : tainted_(size), unwritten_(unwritten), size_(size) {}

  uint64_t size() const { return size_; }
  Bitmap& tainted() { return tainted_; }
  const Bitmap& tainted() const { return tainted_; }

  void mark_unwritten(uint64_t offset, uint64_t size, const char* what);
  /// Taints the bytes from `offset` on for which `bits` is not 0, and leaves the others as they are.
  void store(uint64_t offset, std::span<const uint8_t> bits, const Origin& origin, const Place& place);
  /// Adds the tainted bits of the bytes from `offset` on to `bits`.
  void add_bits(uint64_t offset, std::span<std::byte> bits) const;
  /// Whether the access touches a tainted byte.
  bool meets(const Access& access) const;
  /// Of a tainted byte: see `Byte::stored`.
  bool stored(uint64_t offset) const { return line_storing(offset) != nullptr; }
  bool any_stored() const { return !lines_.empty(); }
  /// The bits of one word of `tainted()` whose bytes are not stored ones.
  uint64_t unwritten_in(uint64_t word) const;
  Byte at(uint64_t offset) const;

 private:
  /// 64 bytes that hold stored taints. They share the story of the latest.
  struct Line {
    uint64_t stored = 0;
    std::array<uint8_t, 64> bits{};
    std::array<int8_t, 64> lanes{};
    Origin origin;
    Place store;
  };

  const Line* line_storing(uint64_t offset) const;

  Bitmap tainted_;
  std::unordered_map<uint64_t, Line> lines_;
  Origin unwritten_;
  uint64_t size_;
};

}  // namespace mxv::sanitizer
