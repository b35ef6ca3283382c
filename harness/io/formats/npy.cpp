#include <fmt/core.h>

#include <algorithm>

#include "io/context.hpp"
#include "io/formats/cursor.hpp"
#include "io/formats/formats.hpp"

namespace mxv::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMostHeaderBytes = 1 << 20;

/// What follows `key` in the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  for (const char quote : {'\'', '"'}) {
    const std::size_t found = header.find(fmt::format("{0}{1}{0}", quote, key));
    if (found == std::string_view::npos) continue;
    const std::size_t start = header.find_first_not_of(": ", found + key.size() + 2);
    if (start != std::string_view::npos) return header.substr(start);
  }
  throw InputError(fmt::format("its header has no '{}'", key));
}

/// The text between `open` and `close`, if `text` starts with `open`.
std::optional<std::string_view> enclosed(std::string_view text, char open, char close) {
  const std::size_t end = text.find(close, 1);
  if (!text.starts_with(open) || end == std::string_view::npos) return std::nullopt;
  return text.substr(1, end - 1);
}

Dims parse_tuple(std::optional<std::string_view> items) {
  if (!items) throw InputError("its shape is malformed");
  const std::string_view trimmed = items->substr(0, items->find_last_not_of(", ") + 1);
  return trimmed.empty() ? Dims{} : parse_dims(printable_name(trimmed));
}

Source byte_swapped(const Source& source, std::size_t width) {
  return {source.size(), [source, width](std::size_t offset, std::size_t size) {
            const Bytes stored = source.read(offset, size);
            std::vector<std::byte> bytes(stored.span.begin(), stored.span.end());
            for (std::size_t i = 0; i + width <= size; i += width) std::reverse(&bytes[i], &bytes[i] + width);
            return Bytes::owning(std::move(bytes));
          }};
}

}  // namespace

TensorEntry read_npy(const Source& head, const Source& file, const std::string& name) {
  Cursor cursor(head);
  if (cursor.take(kMagic.size()) != kMagic) throw InputError("it is not a .npy file");
  const int version = cursor.read<std::uint8_t>();
  cursor.skip(1);
  if (version < 1 || version > 3) throw InputError(fmt::format("it has .npy version {}; we read 1 to 3", version));
  const std::size_t length = version == 1 ? cursor.read<std::uint16_t>() : cursor.read<std::uint32_t>();
  if (length > kMostHeaderBytes)
    throw InputError(fmt::format("a header of {} bytes is past the limit of {}", length, kMostHeaderBytes));
  const std::string_view header = cursor.take(length);

  const Dims shape = parse_tuple(enclosed(value_of(header, "shape"), '(', ')'));
  const std::string_view descr = value_of(header, "descr");
  const std::string_view type = enclosed(descr, '\'', '\'').value_or(enclosed(descr, '"', '"').value_or("records"));
  const DType dtype = dtype_of_numpy_code(type.substr(std::min(type.find_first_not_of("<>|="), type.size())));
  if (dtype == DType::other) return {name, dtype, shape, "NumPy type " + printable_name(type)};

  Source data = file.from(cursor.position());
  if (type.starts_with('>')) data = byte_swapped(data, size_of(dtype));
  const Tensor row_major(dtype, shape, data);
  const std::string_view fortran = value_of(header, "fortran_order");
  if (fortran.starts_with("False")) return entry_of(name, row_major);
  if (!fortran.starts_with("True")) throw InputError("its 'fortran_order' is neither True nor False");
  Dims strides = dense_strides({shape.rbegin(), shape.rend()});
  std::ranges::reverse(strides);
  return entry_of(name, Tensor(dtype, shape, strides, data), "Fortran order");
}

Entries read_npz(const std::vector<ZipMember>& members) {
  constexpr std::string_view kEnding = ".npy";
  Entries entries;
  for (const ZipMember& member : members) {
    if (!member.name.ends_with(kEnding) || member.name.starts_with("__MACOSX/")) continue;
    const std::string name = member.name.substr(0, member.name.size() - kEnding.size());
    try {
      entries.push_back(
          about(printable_name(member.name), [&] { return read_npy(member.unchecked, member.content, name); }));
    } catch (const InputError&) {
      member.content.head(1);  // A wrong checksum is the better reason.
      throw;
    }
  }
  if (entries.empty() && !members.empty()) throw InputError("it is a zip file, but neither .npz nor from torch.save");
  return entries;
}

Pieces encode_npy(const Tensor& tensor) {
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kPrefix = kMagic.size() + 4;
  std::string shape;
  for (const std::size_t length : tensor.shape()) shape += fmt::format("{}, ", length);
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                   size_of(tensor.dtype()) == 1 ? '|' : '<', numpy_code_of(tensor.dtype()), shape);
  header.append(kAlignment - 1 - (kPrefix + header.size()) % kAlignment, ' ').push_back('\n');
  const std::string sizes = little_endian(std::uint8_t{1}, std::uint8_t{0}, static_cast<std::uint16_t>(header.size()));
  return {bytes_of(std::string(kMagic) + sizes + header), tensor.dense_bytes()};
}

}  // namespace mxv::io
