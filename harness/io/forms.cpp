#include "io/forms.hpp"

#include <fmt/core.h>

#include "io/context.hpp"
#include "reference/formats.hpp"

namespace mxv::io {
namespace {

using reference::kBlockBytes;
using reference::kBlockSize;

struct Form {
  std::string_view name;
  std::string_view codes_ending;
  std::string_view scales_ending;
};

constexpr Form kForms[] = {
    {"gpt-oss", "blocks", "scales"},     {"compressed-tensors", "weight_packed", "weight_scale"},
    {"Quark", "weight", "weight_scale"}, {"DeepSeek", "weight", "scale"},
    {"plain", "data", "scale"},          {"plain", "_q", "_scale"},
};

/// Null for plain bytes.
const reference::ElementFormat* format_of_codes(DType dtype) {
  if (dtype == DType::e4m3) return &reference::kMxfp8E4m3;
  if (dtype == DType::e5m2) return &reference::kMxfp8E5m2;
  return dtype == DType::f4x2 || dtype == DType::ggml_mxfp4 ? &reference::kMxfp4 : nullptr;
}

bool ends_in_blocks(const Dims& shape) { return shape.size() >= 3 && shape.back() == kBlockBytes; }

Dims joined(Dims shape) {
  const std::size_t last = shape.back();
  shape.pop_back();
  shape.back() = checked_product(shape.back(), last);
  return shape;
}

Dims code_bytes_shape(std::string_view name, const Dims& shape) {
  return name.ends_with("blocks") && ends_in_blocks(shape) ? joined(shape) : shape;
}

std::string logical_shape(Dims shape, std::size_t elements_per_item) {
  shape.back() *= elements_per_item;
  if (shape.size() != 3) return to_string(shape);
  return fmt::format("{} experts of {}x{}", shape[0], shape[1], shape[2]);
}

std::string describe_codes(const TensorEntry& codes, const Scales& scales) {
  if (const reference::ElementFormat* format = format_of_codes(codes.dtype); format != nullptr && format->bits() == 8)
    return fmt::format("{} codes, {} form: {}", format->name, scales.form, logical_shape(codes.shape, 1));
  const Dims bytes = code_bytes_shape(codes.name, codes.shape);
  Dims needed = bytes;
  needed.back() /= kBlockBytes;
  std::string text =
      fmt::format("MXFP4 codes, {} form: {}, even element in the low nibble", scales.form, logical_shape(bytes, 2));
  if (scales.form == "gpt-oss" &&
      (codes.name.find("gate_up") != std::string::npos || codes.name.find("mlp1") != std::string::npos)) {
    text += "; gate and up rows alternate";
  }
  if (scales.entry->shape != needed)
    text += fmt::format("; its scales are not {}, so they are padded, shuffled or transposed", to_string(needed));
  return text;
}

std::string describe_alone(const TensorEntry& entry) {
  switch (entry.dtype) {
    case DType::bf16:
    case DType::f16:
    case DType::f32:
    case DType::f64:
      return "values";
    case DType::u16:
    case DType::i16:
    case DType::void16:
      return "values, guessed to be a view of bf16 (--dtype f16 if not)";
    case DType::u8:
    case DType::i8:
    case DType::void8:
      return "bytes: codes or scales";
    case DType::f4x2:
      return entry.shape.empty()
                 ? "codes"
                 : fmt::format("E2M1 codes: {}, even element in the low nibble", logical_shape(entry.shape, 2));
    case DType::e8m0:
      return "E8M0 scales";
    case DType::ggml_mxfp4:
      return entry.shape.empty() ? "a block"
                                 : fmt::format("MXFP4 blocks with their scales: {}, elements j and j+16 in byte j",
                                               logical_shape(entry.shape, kBlockSize));
    default:
      return format_of_codes(entry.dtype) != nullptr ? "FP8 codes" : "not an MX operand";
  }
}

}  // namespace

const TensorEntry* find_layer(const TensorFile& file, const std::string& layer) {
  for (const Form& form : kForms) {
    for (const std::string_view separator : {".", "_", ""}) {
      if (const TensorEntry* codes = file.find(fmt::format("{}{}{}", layer, separator, form.codes_ending)))
        return codes;
    }
  }
  return nullptr;
}

std::optional<Scales> find_scales(const TensorFile& file, const TensorEntry& codes) {
  for (const Form& form : kForms) {
    if (!codes.name.ends_with(form.codes_ending)) continue;
    const std::string stem = codes.name.substr(0, codes.name.size() - form.codes_ending.size());
    if (const TensorEntry* scales = file.find(stem + std::string(form.scales_ending))) return Scales{scales, form.name};
  }
  const TensorEntry* scales = file.find(codes.name + "_scale");
  return scales == nullptr ? std::nullopt : std::optional(Scales{scales, "plain"});
}

std::optional<std::string> nvfp4_evidence(const TensorFile& file, const TensorEntry& codes, const TensorEntry* scales) {
  if (codes.dtype == DType::e4m3 || codes.dtype == DType::e5m2) return std::nullopt;
  if (codes.note == "NVFP4") return "its GGUF type says so";
  const std::size_t weight = codes.name.rfind("weight");
  for (const std::string_view ending : {"weight_global_scale", "weight_scale_2"}) {
    const std::string name = codes.name.substr(0, weight) + std::string(ending);
    if (weight != std::string::npos && file.find(name) != nullptr)
      return "it has a second scale, " + printable_name(name);
  }
  if (scales != nullptr && scales->dtype == DType::e4m3) return "its scales are FP8 E4M3";
  return std::nullopt;
}

const reference::ElementFormat& format_of(const TensorEntry& codes, const reference::ElementFormat* declared) {
  // Looking a foreign format up refuses it by name.
  if (codes.dtype == DType::e4m3_fnuz || codes.dtype == DType::e5m2_fnuz)
    return reference::find_format(name_of(codes.dtype));
  const reference::ElementFormat* typed = format_of_codes(codes.dtype);
  if (typed != nullptr && declared != nullptr && *typed != *declared)
    throw InputError(fmt::format("its type is {}, so it is not {}", name_of(codes.dtype), declared->name));
  return typed != nullptr ? *typed : declared != nullptr ? *declared : reference::kMxfp4;
}

Tensor with_blocks_joined(const Tensor& codes) {
  const std::size_t last = codes.shape().size() - 1;
  const Dims& strides = codes.strides();
  if (strides[last - 1] != strides[last] * codes.shape()[last])
    return {codes.dtype(), joined(codes.shape()), codes.dense_bytes()};
  Dims joined_strides = strides;
  joined_strides.erase(joined_strides.end() - 2);
  return {codes.dtype(), joined(codes.shape()), joined_strides, codes.storage()};
}

Tensor with_whole_rows(std::string_view name, const Tensor& bytes) {
  return code_bytes_shape(name, bytes.shape()) == bytes.shape() ? bytes : with_blocks_joined(bytes);
}

std::vector<std::string> describe_entries(const TensorFile& file) {
  std::vector<std::string> texts;
  texts.reserve(file.entries.size());
  for (const TensorEntry& entry : file.entries)
    texts.push_back(entry.fault.empty() ? describe_alone(entry) : "unreadable: " + entry.fault);
  for (std::size_t i = 0; i < file.entries.size(); ++i) {
    const TensorEntry& codes = file.entries[i];
    const auto scales = find_scales(file, codes);
    const bool packed = codes.dtype == DType::u8 || codes.dtype == DType::i8 || codes.dtype == DType::void8 ||
                        format_of_codes(codes.dtype) != nullptr;
    if (!packed || !scales || codes.shape.empty() || !scales->entry->fault.empty()) continue;
    std::string& scales_text = texts[scales->entry - file.entries.data()];
    if (const auto evidence = nvfp4_evidence(file, codes, scales->entry)) {
      texts[i] = fmt::format("NVFP4 codes, which are not supported: {}", *evidence);
      scales_text = "NVFP4 scales";
    } else if (size_of(scales->entry->dtype) == 1) {
      texts[i] = describe_codes(codes, *scales);
      scales_text = fmt::format("E8M0 scales of {}, taken as row-major", printable_name(codes.name));
    }
  }
  return texts;
}

}  // namespace mxv::io
