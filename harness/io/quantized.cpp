#include <fmt/core.h>

#include <algorithm>

#include "io/context.hpp"
#include "io/forms.hpp"
#include "io/locate.hpp"
#include "io/operands.hpp"

namespace mxv::io {
namespace {

using namespace reference;

constexpr std::size_t kGgmlBlockBytes = 1 + kBlockBytes;

Dims with_last(Dims shape, std::size_t last) {
  shape.back() = last;
  return shape;
}

Tensor reshaped(const Tensor& tensor, const Dims& shape) {
  if (shape == tensor.shape()) return tensor;
  return {tensor.dtype(), shape, tensor.is_dense() ? tensor.storage() : tensor.dense_bytes()};
}

Matrix<std::uint8_t> matrix_of(const Bytes& bytes, std::size_t cols) {
  return Matrix<std::uint8_t>({bytes.u8().data(), bytes.span.size() / cols, cols});
}

const TensorEntry& find_codes(const Location& location, std::string_view usual_name) {
  const TensorFile& file = location.file;
  if (!location.name.empty() && file.find(location.name) == nullptr) {
    if (const TensorEntry* layer = find_layer(file, location.name)) return *layer;
  }
  const auto has_scales = [&](const TensorEntry& entry) { return find_scales(file, entry).has_value(); };
  if (location.name.empty() && file.find(usual_name) == nullptr &&
      std::ranges::count_if(file.entries, has_scales) == 1) {
    return *std::ranges::find_if(file.entries, has_scales);
  }
  return location.entry(usual_name);
}

/// A block is its scale and then 16 bytes, of which byte j holds elements j and j + 16.
QuantizedOperand read_ggml_blocks(const Tensor& blocks, const QuantizedSpec& spec) {
  if (spec.weight_layout != kRowMajor || spec.scale_layout != kRowMajor)
    throw InputError("GGUF blocks have no other layout");
  if (spec.format != nullptr && *spec.format != kMxfp4) throw InputError("GGUF blocks hold MXFP4");
  if (blocks.shape().empty()) throw InputError("it has no axes");
  const Tensor part = sliced(blocks, spec.data);
  const Bytes bytes = part.dense_bytes();
  const std::size_t per_row = part.shape().back();
  const std::size_t rows = element_count(part.shape()) / per_row;
  Quantized matrix{Matrix<std::uint8_t>(rows, per_row * kBlockBytes), Matrix<std::uint8_t>(rows, per_row)};
  for (std::size_t block = 0; block < matrix.scale.size(); ++block) {
    const std::uint8_t* stored = &bytes.u8()[block * kGgmlBlockBytes];
    matrix.scale.data()[block] = stored[0];
    for (std::size_t i = 0; i < kBlockSize; ++i) {
      const int code = stored[1 + i % kBlockBytes] >> (i / kBlockBytes * 4) & 0xF;
      matrix.data.data()[block * kBlockBytes + i / 2] |= code << (i % 2 * 4);
    }
  }
  return {.matrix = std::move(matrix),
          .shape = with_last(part.shape(), per_row * kBlockSize),
          .whole_shape = with_last(blocks.shape(), per_row * kBlockSize)};
}

/// ml_dtypes and torchao keep one narrow code in each byte.
std::optional<Tensor> packed_without_gaps(const Tensor& codes, const ElementFormat& format) {
  const Bytes single = codes.dense_bytes();
  if (std::ranges::any_of(single.u8(), [&](std::uint8_t code) { return code >> format.bits() != 0; }))
    return std::nullopt;
  Matrix<std::uint8_t> packed(1, format.bytes_for(single.span.size()));
  for (std::size_t i = 0; i < single.span.size(); ++i) set_code(format, packed.data(), i, single.u8()[i]);
  return Tensor(DType::u8, with_last(codes.shape(), format.bytes_for(codes.shape().back())),
                bytes_holding(std::move(packed)));
}

/// Gives the codes the shape [..., rows, bytes of a row], whatever view of it they were saved in.
Tensor as_rows_of_codes(Tensor codes, const ElementFormat& format, const Dims& scales, const QuantizedSpec& spec) {
  const Dims shape = codes.shape();
  if (shape.empty() || element_count(shape) == 0)
    throw InputError(fmt::format("its shape, {}, holds no block", to_string(shape)));
  if (shape.size() >= 3 && shape.back() == format.block_bytes() && scales == Dims(shape.begin(), shape.end() - 1))
    return with_blocks_joined(codes);
  if (format.bits() < 8 && shape.back() % kBlockSize == 0 && scales == with_last(shape, shape.back() / kBlockSize) &&
      spec.scale_layout == kRowMajor) {
    if (const auto packed = packed_without_gaps(codes, format)) return *packed;
  }
  // aiter's Triton kernels take shuffled weights as [N/16, 16 * K/2].
  const std::size_t row_bytes = spec.data.k_range ? 0 : format.bytes_for(spec.k.value_or(0));
  const bool in_bands = spec.weight_layout != kRowMajor && shape.size() == 2 && shape[1] == 16 * row_bytes;
  if (row_bytes != 0 && (in_bands || (shape.size() == 1 && shape[0] % row_bytes == 0))) {
    return reshaped(codes, {element_count(shape) / row_bytes, row_bytes});
  }
  return codes;
}

/// Plain bytes do not name their format, but the bytes for each scale show a wrong one.
void require_block_bytes(const Dims& codes, const Dims& scales, const ElementFormat& format,
                         const QuantizedSpec& spec) {
  if (spec.scale_layout != kRowMajor || scales.empty() || with_last(scales, codes.back()) != codes) return;
  std::string fitting;
  for (const ElementFormat* other : formats()) {
    if (other->bits() != format.bits() && scales.back() * other->block_bytes() == codes.back())
      fitting += fmt::format("{}{}", fitting.empty() ? "" : " or ", other->name);
  }
  if (fitting.empty()) return;
  throw InputError(fmt::format("it has {} bytes for each scale, where {} has {}; if it is {}, say so with {}",
                               codes.back() / scales.back(), format.name, format.block_bytes(), fitting,
                               "--format (for a GEMM, --a-format or --b-format)"));
}

std::string why_scales_do_not_fit(const Dims& stored, const Dims& needed) {
  const Extent extent = extent_of(needed);
  if (stored == with_last(needed, 2 * extent.cols)) return "one scale for 16 elements is NVFP4, which is not supported";
  if (stored.size() >= 2 && element_count(stored) == extent.size() &&
      extent_of(stored) == Extent{extent.cols, extent.rows, extent.experts}) {
    return "they look transposed";
  }
  std::string fitting;
  for (const Layout& layout : layouts()) {
    if (layout.role == LayoutRole::scale && fits(layout, extent) &&
        LayoutMap(layout, extent).size() == element_count(stored)) {
      fitting += (fitting.empty() ? "" : ", ") + layout.name;
    }
  }
  return fitting.empty() ? "no --scale-layout gives that size"
                         : "if they are shuffled, --scale-layout may be " + fitting;
}

/// Row-major scales must say so by their shape. Shuffled ones are saved in too many shapes for that.
void require_scales_fit(const Dims& stored, const Dims& needed, const Layout& layout) {
  const LayoutMap map(layout, extent_of(needed));
  Dims significant = stored;
  if (significant.size() > needed.size() && significant.back() == 1) significant.pop_back();
  const bool same_rows = significant.size() < 2 || significant.back() == needed.back();
  if (element_count(stored) == map.size() && (same_rows || layout.name != kRowMajor)) return;
  throw InputError(fmt::format("these codes need {} scales in {}, but the scales are {}: {}",
                               to_string(map.stored_shape(needed.size() > 2)), layout.name, to_string(stored),
                               why_scales_do_not_fit(stored, needed)));
}

struct Part {
  Matrix<std::uint8_t> plain;
  Dims shape;
  Bytes stored;
};

/// The expert and the rows that `spec` asks for, of a tensor whose logical shape is `shape`.
Part read_part(const Tensor& stored, Dims shape, const Layout& layout, const TensorSpec& spec) {
  if (layout.name == kRowMajor) {
    const Tensor part = sliced(reshaped(stored, shape), spec);
    const Bytes bytes = part.dense_bytes();
    return {matrix_of(bytes, shape.back()), part.shape(), bytes};
  }
  Source source = reshaped(stored, {element_count(stored.shape())}).storage();
  if (spec.expert) {
    require_expert(shape, *spec.expert);
    source = source.part(*spec.expert * (source.size() / shape[0]), source.size() / shape[0]);
    shape.erase(shape.begin());
  }
  const Bytes bytes = source.read();
  Matrix<std::uint8_t> plain = from_layout(layout, bytes.u8(), extent_of(shape));
  if (!spec.rows) return {std::move(plain), shape, bytes};
  const Tensor rows = sliced(Tensor::borrow(DType::u8, shape, plain.flat()), {.rows = spec.rows});
  return {matrix_of(rows.dense_bytes(), shape.back()), rows.shape(), {}};
}

QuantizedOperand read_pair(const TensorEntry& codes_entry, const TensorEntry& scales_entry, const QuantizedSpec& spec) {
  const ElementFormat& format = format_of(codes_entry, spec.format);
  if (codes_entry.dtype == DType::e8m0) throw InputError("it holds scales, where codes are expected");
  if (format.bits() == 8 && size_of(scales_entry.dtype) != 1 && !spec.data.raw.dtype) {
    throw InputError(
        fmt::format("it is FP8 with {} scales, which is not supported: MXFP8 has one E8M0 byte for each 32 elements",
                    name_of(scales_entry.dtype)));
  }
  const Tensor scales = about("its scales", [&] { return as_bytes(scales_entry.load(), spec.data.raw.dtype); });
  const Tensor codes =
      as_rows_of_codes(with_whole_rows(codes_entry.name, as_bytes(codes_entry.load(), spec.data.raw.dtype)), format,
                       scales.shape(), spec);
  require_block_bytes(codes.shape(), scales.shape(), format, spec);
  const std::size_t row_bytes = codes.shape().back();
  const Dims needed = with_last(codes.shape(), row_bytes / format.block_bytes());
  if (row_bytes % format.block_bytes() != 0) {
    const bool nvfp4 = format == kMxfp4 && row_bytes % 8 == 0 && scales.shape() == with_last(needed, row_bytes / 8);
    throw InputError(fmt::format("rows of {} bytes are not whole blocks of 32 codes{}", row_bytes,
                                 nvfp4 ? "; NVFP4 is not supported" : ""));
  }
  const Layout& scale_layout = find_layout(spec.scale_layout, LayoutRole::scale);
  require_scales_fit(scales.shape(), needed, scale_layout);
  Part data = read_part(codes, codes.shape(), find_layout(spec.weight_layout, LayoutRole::weight), spec.data);
  Part scale = read_part(scales, needed, scale_layout, spec.data);
  return {.matrix = {std::move(data.plain), std::move(scale.plain), &format},
          .shape = with_last(data.shape, format.elements_in(row_bytes)),
          .stored_data = data.stored,
          .stored_scale = scale.stored,
          .whole_shape = with_last(codes.shape(), format.elements_in(row_bytes))};
}

QuantizedOperand read_located(const Location& location, const std::optional<Location>& named_scales,
                              const QuantizedSpec& spec) {
  const TensorEntry& codes = find_codes(location, spec.usual_name);
  const auto beside = find_scales(named_scales ? named_scales->file : location.file, codes);
  const TensorEntry* scales = beside ? beside->entry : nullptr;
  if (named_scales && (scales == nullptr || !named_scales->name.empty())) {
    scales = about(spec.scale, [&] { return &named_scales->entry("scale"); });
  }
  if (const auto evidence = nvfp4_evidence(location.file, codes, scales)) {
    throw InputError(fmt::format("it is NVFP4, which is not supported: {}", *evidence));
  }
  if (codes.dtype == DType::ggml_mxfp4) {
    if (scales != nullptr && scales->dtype != DType::ggml_mxfp4)
      throw InputError("GGUF blocks hold their own scales; name no others");
    return read_ggml_blocks(codes.load(), spec);
  }
  if (scales != nullptr) return read_pair(codes, *scales, spec);
  const Tensor bytes = as_bytes(codes.load(), spec.data.raw.dtype);
  if (bytes.shape().size() >= 2 && bytes.shape().back() == kGgmlBlockBytes) {
    return read_ggml_blocks(bytes.viewed_as(DType::ggml_mxfp4).at(bytes.shape().size() - 1, 0), spec);
  }
  throw InputError("no scales lie beside it under a usual name; give --scale, or for B, --b-scale");
}

QuantizedOperand along_k(QuantizedOperand whole, const TensorSpec& spec) {
  if (!spec.k_range) return whole;
  const auto cut = [&](const Matrix<std::uint8_t>& bytes, std::size_t per_block) {
    const Tensor part =
        sliced_along_k(Tensor::borrow(DType::u8, {bytes.rows(), bytes.cols()}, bytes.flat()), spec, per_block);
    return matrix_of(part.dense_bytes(), part.shape().back());
  };
  const ElementFormat* format = whole.matrix.format;
  Quantized matrix{cut(whole.matrix.data, format->block_bytes()), cut(whole.matrix.scale, 1), format};
  const Dims shape = with_last(whole.shape, matrix.scale.cols() * kBlockSize);
  return {.matrix = std::move(matrix), .shape = shape, .whole_shape = whole.whole_shape};
}

}  // namespace

QuantizedOperand read_quantized(const QuantizedSpec& spec) {
  const Location location = locate(spec.data.text, spec.data.raw);
  const auto named_scales = spec.scale.empty() ? std::nullopt : std::optional(locate(spec.scale));
  QuantizedOperand operand =
      about(spec.data.text, [&] { return along_k(read_located(location, named_scales, spec), spec.data); });
  operand.origin = location.origin();
  if (named_scales)
    operand.origin.files.insert(operand.origin.files.end(), named_scales->file.files.begin(),
                                named_scales->file.files.end());
  return operand;
}

}  // namespace mxv::io
