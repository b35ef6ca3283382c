#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

namespace mxv {

/// A file that appears whole or not at all. Failures throw InputError, naming the file and the cause.
class AtomicFile {
 public:
  /// A link is followed. A device or a pipe, such as /dev/stdout, is written in place.
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Without a `commit`, whatever was at the path stays as it was.
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  ///< Empty when writing in place.
  int descriptor_ = -1;
  bool unnamed_ = false;
};

void write_file_atomically(const std::filesystem::path& path, std::string_view content);

/// Throws InputError if `output` is the same file as `input`, under whatever name.
void require_distinct(const std::filesystem::path& output, const std::filesystem::path& input);

}  // namespace mxv
