#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "io/context.hpp"
#include "io/formats/cursor.hpp"
#include "io/formats/formats.hpp"
#include "reference/formats.hpp"

namespace mxv::io {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kUint32Value = 4;
constexpr uint32_t kStringValue = 8;
constexpr uint32_t kArrayValue = 9;
constexpr uint32_t kNvfp4Tensor = 40;
constexpr std::size_t kMostGgufNameBytes = 0xFFFF;
constexpr std::size_t kMostEntries = 1 << 20;
constexpr std::size_t kMostGgufHeaderBytes = 1 << 28;
constexpr std::size_t kMostGgufAxes = 8;
constexpr int kMostNesting = 8;

std::size_t at_most(std::size_t count, std::size_t limit, std::string_view what) {
  if (count > limit) throw InputError(fmt::format("{} {} is past the limit of {}", count, what, limit));
  return count;
}

std::string read_name(Cursor& cursor) {
  return std::string(cursor.take(at_most(cursor.read<uint64_t>(), kMostGgufNameBytes, "bytes in a name")));
}

void skip_values(Cursor& cursor, uint32_t type, uint64_t count, int nesting) {
  constexpr std::array<std::size_t, 13> kSizes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
  if (type >= kSizes.size() || nesting > kMostNesting) throw InputError("its metadata is damaged");
  if (type != kStringValue && type != kArrayValue) return cursor.skip(checked_product(count, kSizes[type]));
  for (at_most(count, kMostGgufHeaderBytes / sizeof(uint64_t), "values in a list"); count > 0; --count) {
    if (type == kStringValue) {
      cursor.skip(cursor.read<uint64_t>());
    } else {
      const auto item_type = cursor.read<uint32_t>();
      skip_values(cursor, item_type, cursor.read<uint64_t>(), nesting + 1);
    }
    at_most(cursor.position(), kMostGgufHeaderBytes, "bytes of metadata");
  }
}

/// Returns the alignment of the data, which is all that we need of the metadata.
std::size_t read_metadata(Cursor& cursor, std::size_t count) {
  uint32_t alignment = 32;
  for (; count > 0; --count) {
    const std::string key = read_name(cursor);
    const auto type = cursor.read<uint32_t>();
    if (key == "general.alignment" && type == kUint32Value) {
      alignment = cursor.read<uint32_t>();
    } else {
      skip_values(cursor, type, 1, 0);
    }
  }
  if (alignment == 0 || alignment % 8 != 0)
    throw InputError(fmt::format("its alignment, {}, is not a multiple of 8", alignment));
  return alignment;
}

struct TensorInfo {
  std::string name;
  Dims shape;
  uint32_t type = 0;
  uint64_t offset = 0;
};

TensorInfo read_info(Cursor& cursor) {
  TensorInfo info{read_name(cursor)};
  info.shape.resize(at_most(cursor.read<uint32_t>(), kMostGgufAxes, "axes"));
  // The innermost axis is listed first.
  for (auto length = info.shape.rbegin(); length != info.shape.rend(); ++length) *length = cursor.read<uint64_t>();
  info.type = cursor.read<uint32_t>();
  info.offset = cursor.read<uint64_t>();
  return info;
}

TensorEntry make_entry(TensorInfo info, const Source& data) {
  static const std::map<uint32_t, DType> kTypes{{0, DType::f32},  {1, DType::f16},   {24, DType::i8},
                                                {25, DType::i16}, {26, DType::i32},  {27, DType::i64},
                                                {28, DType::f64}, {30, DType::bf16}, {39, DType::ggml_mxfp4}};
  const Source rest = data.from(info.offset);
  const auto known = kTypes.find(info.type);
  if (known == kTypes.end()) {
    return {info.name, DType::other, info.shape,
            info.type == kNvfp4Tensor ? "NVFP4" : fmt::format("GGML type {}", info.type)};
  }
  const DType dtype = known->second;
  if (dtype == DType::ggml_mxfp4) {
    if (info.shape.empty() || info.shape.back() % reference::kBlockSize != 0)
      throw InputError("its rows are not whole blocks of 32");
    info.shape.back() /= reference::kBlockSize;
  }
  return entry_of(info.name, Tensor(dtype, info.shape, dense_strides(info.shape), rest));
}

}  // namespace

Entries read_gguf(const Source& file) {
  Cursor cursor(file);
  cursor.skip(4);
  const auto version = cursor.read<uint32_t>();
  if (version != 2 && version != 3)
    throw InputError(fmt::format("it has GGUF version {}; we read little-endian 2 and 3", version));
  const std::size_t count = at_most(cursor.read<uint64_t>(), kMostEntries, "tensors");
  const std::size_t alignment = read_metadata(cursor, at_most(cursor.read<uint64_t>(), kMostEntries, "metadata keys"));
  std::vector<TensorInfo> infos;
  while (infos.size() < count) {
    infos.push_back(read_info(cursor));
    at_most(cursor.position(), kMostGgufHeaderBytes, "bytes of metadata");
  }
  Entries entries;
  const std::size_t data_offset = (cursor.position() + alignment - 1) / alignment * alignment;
  for (const TensorInfo& info : infos) {
    entries.push_back(about(fmt::format("tensor '{}'", printable_name(info.name)), [&] {
      if (info.offset % alignment != 0) throw InputError("its offset is not aligned");
      return make_entry(info, file.from(data_offset));
    }));
  }
  return entries;
}

}  // namespace mxv::io
