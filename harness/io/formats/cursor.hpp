#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "io/source.hpp"

namespace mxv::io {

static_assert(std::endian::native == std::endian::little, "the formats, and our views of them, are little-endian");

/// Reads a source from front to back. Going past its end throws InputError.
class Cursor {
 public:
  explicit Cursor(Source source) : source_(std::move(source)) {}

  std::size_t position() const { return position_; }
  std::size_t left() const { return source_.size() - position_; }

  void skip(std::size_t size) {
    if (size > left()) source_.part(position_, size);
    position_ += size;
  }

  /// Valid until the next call.
  std::string_view take(std::size_t size) {
    const std::size_t start = position_;
    skip(size);
    if (position_ > window_start_ + window_.span.size()) {
      window_start_ = start;
      window_ = source_.from(start).head(std::max(size, kWindow));
    }
    return window_.text().substr(start - window_start_, size);
  }

  template <class Integer>
  Integer read() {
    std::array<char, sizeof(Integer)> bytes{};
    take(bytes.size()).copy(bytes.data(), bytes.size());
    return std::bit_cast<Integer>(bytes);
  }

 private:
  static constexpr std::size_t kWindow = 1 << 16;

  Source source_;
  std::size_t position_ = 0;
  Bytes window_;
  std::size_t window_start_ = 0;
};

/// The bytes that `Cursor::read` turns back into these values.
template <class... Integers>
std::string little_endian(Integers... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

}  // namespace mxv::io
