#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/context.hpp"
#include "io/formats/cursor.hpp"
#include "io/formats/formats.hpp"
#include "io/json.hpp"

namespace mxv::io {
namespace {

constexpr std::size_t kLengthBytes = 8;
constexpr const char* kMetadataKey = "__metadata__";

TensorEntry read_entry(const std::string& name, const nlohmann::json& fields, const Source& bytes) {
  const std::string& type = string_member(fields, "dtype");
  Dims shape = sizes_member(fields, "shape");
  const auto dtype = find_dtype(type);
  if (!dtype) return {name, DType::other, shape, printable_name(type)};
  if (dtype != DType::f4x2) return entry_of(name, Tensor(*dtype, shape, bytes));
  if (shape.empty() || shape.back() % 2 != 0) return {name, DType::other, shape, "F4 whose rows end inside a byte"};
  const std::string note = fmt::format("the header counts {} codes, two to a byte", to_string(shape));
  shape.back() /= 2;
  return entry_of(name, Tensor(*dtype, shape, bytes), note);
}

void require_no_gap_or_overlap(std::vector<Dims> ranges, std::size_t size) {
  std::ranges::sort(ranges);
  ranges.push_back({size, size});
  std::size_t covered = 0;
  for (const Dims& range : ranges) {
    if (range[0] < covered) throw InputError(fmt::format("two tensors overlap at byte {} of the data", range[0]));
    if (range[0] > covered)
      throw InputError(fmt::format("bytes {} to {} of the data belong to no tensor", covered, range[0]));
    covered = range[1];
  }
}

}  // namespace

Entries read_safetensors(const Source& file) {
  const Source header_text = file.part(kLengthBytes, Cursor(file).read<std::uint64_t>());
  const nlohmann::json header = parse_json_object(header_text);
  const Source data = file.from(kLengthBytes + header_text.size());
  Entries entries;
  std::vector<Dims> ranges;
  for (const auto& item : header.items()) {
    if (item.key() == kMetadataKey) continue;
    about(fmt::format("tensor '{}'", printable_name(item.key())), [&] {
      const Dims& range = ranges.emplace_back(sizes_member(item.value(), "data_offsets"));
      if (range.size() != 2 || range[0] > range[1]) throw InputError("\"data_offsets\" must be a start and an end");
      entries.push_back(read_entry(item.key(), item.value(), data.part(range[0], range[1] - range[0])));
    });
  }
  require_no_gap_or_overlap(std::move(ranges), data.size());
  return entries;
}

Pieces encode_safetensors(const std::vector<NamedTensor>& tensors, const Metadata& metadata) {
  // Widest first, so that every tensor is aligned.
  std::multimap<std::size_t, NamedTensor, std::greater<>> by_width;
  for (const NamedTensor& named : tensors) by_width.emplace(size_of(named.tensor.dtype()), named);
  nlohmann::json header = nlohmann::json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  Pieces pieces(1);
  std::size_t offset = 0;
  for (const auto& [width, named] : by_width) {
    const auto& [name, tensor] = named;
    Dims shape = tensor.shape();
    if (tensor.dtype() == DType::f4x2 && !shape.empty()) shape.back() *= 2;
    const std::size_t end = offset + pieces.emplace_back(tensor.dense_bytes()).span.size();
    header[name] = {{"dtype", name_of(tensor.dtype())}, {"shape", shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  pieces.front() = bytes_of(little_endian(std::uint64_t{text.size()}) + text);
  return pieces;
}

}  // namespace mxv::io
