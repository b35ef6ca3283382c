#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "io/context.hpp"
#include "io/formats/cursor.hpp"
#include "io/formats/formats.hpp"
#include "support/memory.hpp"

namespace mxv::io {
namespace {

using std::uint16_t;
using std::uint32_t;
using std::uint64_t;

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryHeader = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";
constexpr uint32_t kSeeZip64 = 0xFFFFFFFF;
constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
constexpr std::size_t kMostMembers = 1 << 20;
/// No deflate stream expands by more.
constexpr std::size_t kMostExpansion = 1032;

void expect(Cursor& cursor, std::string_view signature) {
  if (cursor.take(signature.size()) != signature) throw InputError("its zip directory is damaged");
}

class Inflater {
 public:
  explicit Inflater(const Source& compressed) : input_(compressed) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// The next `most` bytes, or fewer; at least one.
  std::span<const std::byte> next(std::size_t most) {
    const auto wanted = static_cast<uInt>(std::min(most, output_.size()));
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = wanted;
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        const std::string_view piece = input_.take(std::min(input_.left(), output_.size()));
        stream_.next_in = reinterpret_cast<const Bytef*>(piece.data());
        stream_.avail_in = piece.size();
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status != Z_OK && (status != Z_STREAM_END || stream_.avail_out > 0))
        throw InputError("its compressed data is damaged");
    }
    return std::span(output_).first(wanted);
  }

 private:
  Cursor input_;
  z_stream stream_{};
  std::array<std::byte, 1 << 16> output_;
};

/// Keeps only the range that is asked for, and grows as data really arrives, whatever size was claimed.
Source inflated(const Source& compressed, std::size_t total) {
  if (total / kMostExpansion > compressed.size())
    throw InputError(fmt::format("{} compressed bytes cannot hold {}", compressed.size(), total));
  return {total, [=](std::size_t offset, std::size_t size) {
            require_memory(static_cast<double>(size), "decompressing it");
            Inflater inflater(compressed);
            for (std::size_t skipped = 0; skipped < offset;) skipped += inflater.next(offset - skipped).size();
            std::vector<std::byte> bytes;
            while (bytes.size() < size) {
              const auto piece = inflater.next(size - bytes.size());
              if (bytes.size() + piece.size() > bytes.capacity())
                bytes.reserve(std::min(size, 4 * bytes.size() + piece.size()));
              bytes.insert(bytes.end(), piece.begin(), piece.end());
            }
            return Bytes::owning(std::move(bytes));
          }};
}

uint32_t with_piece(uint32_t checksum, std::span<const std::byte> piece) {
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
}

/// Holds only a piece of the member in memory at a time.
uint32_t checksum_of(const Source& stored, uint16_t method, std::size_t size) {
  constexpr std::size_t kPiece = 1 << 22;
  uint32_t checksum = 0;
  std::optional<Inflater> inflater;
  if (method == kDeflated) inflater.emplace(stored);
  for (std::size_t done = 0; done < size;) {
    const Bytes piece = inflater ? Bytes{inflater->next(size - done)} : stored.from(done).head(kPiece);
    checksum = with_piece(checksum, piece.span);
    done += piece.span.size();
  }
  return checksum;
}

/// The same bytes, but no part of them is read until `check` has returned once.
Source checked_first(const Source& content, std::function<void()> check) {
  const auto passed = std::make_shared<std::atomic<bool>>();
  return {content.size(), [content, check = std::move(check), passed](std::size_t offset, std::size_t size) {
            if (!*passed) check();
            *passed = true;
            return content.read(offset, size);
          }};
}

struct Directory {
  std::size_t members = 0;
  std::size_t offset = 0;
};

Directory find_directory(const Source& file) {
  constexpr std::size_t kEndBytes = 22;
  constexpr std::size_t kLongestEnd = kEndBytes + 0xFFFF;
  constexpr std::size_t kLocatorBytes = 20;
  const std::size_t tail = file.size() - std::min(file.size(), kLongestEnd);
  const std::size_t found = file.from(tail).read().text().rfind(kEnd);
  if (found == std::string_view::npos) throw InputError("it is truncated: the zip directory at its end is missing");
  const std::size_t end = tail + found;
  Cursor record(file.part(end, kEndBytes));
  Directory directory;
  Cursor locator(file.from(end - std::min(end, kLocatorBytes)));
  if (locator.take(kEnd64Locator.size()) == kEnd64Locator) {
    locator.skip(4);
    record = Cursor(file.from(locator.read<uint64_t>()));
    expect(record, kEnd64);
    record.skip(28);
    directory.members = record.read<uint64_t>();
    record.skip(8);
    directory.offset = record.read<uint64_t>();
  } else {
    record.skip(10);
    directory.members = record.read<uint16_t>();
    record.skip(4);
    directory.offset = record.read<uint32_t>();
  }
  return directory;
}

/// Replaces each of `fields` that did not fit in 32 bits with its value from the extra records.
void widen(const Source& extra, std::initializer_list<std::size_t*> fields) {
  constexpr uint16_t kZip64Record = 1;
  for (Cursor records(extra); records.left() >= 4;) {
    const auto kind = records.read<uint16_t>();
    const auto size = records.read<uint16_t>();
    if (kind == kZip64Record) {
      for (std::size_t* field : fields) *field = *field == kSeeZip64 ? records.read<uint64_t>() : *field;
      return;
    }
    records.skip(size);
  }
}

ZipMember read_member(Cursor& directory, const Source& file) {
  expect(directory, kDirectoryHeader);
  directory.skip(4);
  const bool encrypted = (directory.read<uint16_t>() & 1) != 0;
  const auto method = directory.read<uint16_t>();
  directory.skip(4);
  const auto checksum = directory.read<uint32_t>();
  std::size_t stored_size = directory.read<uint32_t>();
  std::size_t size = directory.read<uint32_t>();
  const auto name_size = directory.read<uint16_t>();
  const auto extra_size = directory.read<uint16_t>();
  const auto comment_size = directory.read<uint16_t>();
  directory.skip(8);
  std::size_t offset = directory.read<uint32_t>();
  const std::string name(directory.take(name_size));
  widen(bytes_of(directory.take(extra_size)), {&size, &stored_size, &offset});
  directory.skip(comment_size);

  return about(printable_name(name), [&]() -> ZipMember {
    Cursor local(file.from(offset));
    expect(local, kLocalHeader);
    local.skip(22);
    const std::size_t local_name_size = local.read<uint16_t>();
    local.skip(local_name_size + local.read<uint16_t>());
    const Source stored = file.part(offset + local.position(), stored_size);
    if (encrypted) throw InputError("it is encrypted");
    if (method != kStored && method != kDeflated)
      throw InputError(fmt::format("it is compressed by zip method {}; we read only deflate", method));
    if (method == kStored && size != stored_size) throw InputError("its two sizes disagree");
    const Source content = method == kStored ? stored : inflated(stored, size);
    const auto check = [=] {
      // torch.save writes 0 when it is told to compute no checksums.
      if (checksum != 0 && checksum_of(stored, method, size) != checksum)
        throw InputError(fmt::format("it is damaged: the checksum of {} is wrong", printable_name(name)));
    };
    return {name, checked_first(content, check), content};
  });
}

uint32_t in_32_bits(std::size_t size) {
  if (size >= kSeeZip64) throw InputError("we write .npz files only up to 4 GiB; write .safetensors instead");
  return static_cast<uint32_t>(size);
}

}  // namespace

std::vector<ZipMember> read_zip(const Source& file) {
  const Directory directory = find_directory(file);
  if (directory.members > kMostMembers)
    throw InputError(fmt::format("{} members is past the limit of {}", directory.members, kMostMembers));
  Cursor cursor(file.from(directory.offset));
  std::vector<ZipMember> members;
  while (members.size() < directory.members) members.push_back(read_member(cursor, file));
  return members;
}

Pieces encode_zip(const std::vector<std::pair<std::string, Pieces>>& members) {
  constexpr uint16_t kVersion = 20;
  constexpr uint16_t kUtf8Names = 0x800;
  constexpr uint32_t kStartOf1980 = 0x00210000;
  Pieces pieces;
  std::string directory;
  std::size_t offset = 0;
  for (const auto& [name, content] : members) {
    uint32_t checksum = 0;
    std::size_t size = 0;
    for (const Bytes& piece : content) {
      if (!piece.span.empty()) checksum = with_piece(checksum, piece.span);
      size += piece.span.size();
    }
    const std::string fields = little_endian(kVersion, kUtf8Names, kStored, kStartOf1980, checksum, in_32_bits(size),
                                             in_32_bits(size), static_cast<uint16_t>(name.size()), uint16_t{0});
    directory += fmt::format("{}{}{}{}{}", kDirectoryHeader, little_endian(kVersion), fields,
                             little_endian(uint16_t{0}, uint64_t{0}, in_32_bits(offset)), name);
    offset += pieces.emplace_back(bytes_of(fmt::format("{}{}{}", kLocalHeader, fields, name))).span.size() + size;
    pieces.insert(pieces.end(), content.begin(), content.end());
  }
  const auto count = static_cast<uint16_t>(members.size());
  const std::string end =
      little_endian(uint32_t{0}, count, count, in_32_bits(directory.size()), in_32_bits(offset), uint16_t{0});
  pieces.push_back(bytes_of(fmt::format("{}{}{}", directory, kEnd, end)));
  return pieces;
}

}  // namespace mxv::io
