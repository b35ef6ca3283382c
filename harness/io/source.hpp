#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace mxv::io {

/// Read-only bytes in memory, and whatever keeps them there.
struct Bytes {
  std::span<const std::byte> span;
  std::shared_ptr<const void> owner;

  static Bytes owning(std::vector<std::byte> bytes);

  std::string_view text() const { return {reinterpret_cast<const char*>(span.data()), span.size()}; }
  std::span<const std::uint8_t> u8() const { return {reinterpret_cast<const std::uint8_t*>(span.data()), span.size()}; }
};

/// Bytes that cost nothing until a part of them is read: a range of a file, say. Copies share them.
class Source {
 public:
  using Reader = std::function<Bytes(std::size_t offset, std::size_t size)>;

  Source() = default;
  Source(std::size_t size, Reader reader) : size_(size), reader_(std::move(reader)) {}
  Source(const Bytes& bytes);

  /// Each read maps just its own range. Throws InputError unless `path` is a readable, regular file.
  static Source of_file(const std::filesystem::path& path);

  std::size_t size() const { return size_; }

  /// These throw InputError if the range does not lie inside.
  Source part(std::size_t offset, std::size_t size) const;
  Source from(std::size_t offset) const { return part(offset, offset < size_ ? size_ - offset : 0); }
  Bytes read(std::size_t offset, std::size_t size) const { return part(offset, size).read(); }

  Bytes read() const { return size_ == 0 ? Bytes{} : reader_(offset_, size_); }
  /// The first `size` bytes, or all if there are fewer.
  Bytes head(std::size_t size) const { return read(0, size < size_ ? size : size_); }

 private:
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
  Reader reader_;
};

/// Sizes that come from a file go through these, which throw InputError on overflow.
std::size_t checked_sum(std::size_t a, std::size_t b);
std::size_t checked_product(std::size_t a, std::size_t b);

}  // namespace mxv::io
