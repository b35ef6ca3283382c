#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "io/tensor.hpp"
#include "support/error.hpp"

namespace mxv::io {
namespace {

struct Row {
  DType dtype;
  std::size_t size;
  std::string_view name;
  std::string_view numpy_code;
  std::array<std::string_view, 3> other_names;  ///< PyTorch's dtype and storage class, and NumPy's name.
};

/// Where rows share a NumPy code, the first is the one that it means.
constexpr Row kTypes[] = {
    {DType::f16, 2, "F16", "f2", {"float16", "HalfStorage", "half"}},
    {DType::f32, 4, "F32", "f4", {"float32", "FloatStorage", "float"}},
    {DType::f64, 8, "F64", "f8", {"float64", "DoubleStorage", "double"}},
    {DType::u8, 1, "U8", "u1", {"uint8", "ByteStorage", "UntypedStorage"}},
    {DType::i8, 1, "I8", "i1", {"int8", "CharStorage"}},
    {DType::u16, 2, "U16", "u2", {"uint16"}},
    {DType::i16, 2, "I16", "i2", {"int16", "ShortStorage"}},
    {DType::u32, 4, "U32", "u4", {"uint32"}},
    {DType::i32, 4, "I32", "i4", {"int32", "IntStorage"}},
    {DType::u64, 8, "U64", "u8", {"uint64"}},
    {DType::i64, 8, "I64", "i8", {"int64", "LongStorage"}},
    {DType::boolean, 1, "BOOL", "b1", {"BoolStorage"}},
    {DType::void8, 1, "V1", "V1", {}},
    {DType::void16, 2, "V2", "V2", {}},
    {DType::bf16, 2, "BF16", "u2", {"bfloat16", "BFloat16Storage"}},
    {DType::f4x2, 1, "F4", "u1", {"float4_e2m1fn_x2", "fp4x2"}},
    {DType::e8m0, 1, "F8_E8M0", "u1", {"float8_e8m0fnu", "e8m0"}},
    {DType::e4m3, 1, "F8_E4M3", "u1", {"float8_e4m3fn"}},
    {DType::e5m2, 1, "F8_E5M2", "f1", {"float8_e5m2"}},
    {DType::e4m3_fnuz, 1, "F8_E4M3FNUZ", "u1", {"float8_e4m3fnuz"}},
    {DType::e5m2_fnuz, 1, "F8_E5M2FNUZ", "u1", {"float8_e5m2fnuz"}},
    {DType::ggml_mxfp4, 17, "MXFP4", "V17", {}},
    {DType::other, 1, "other", "", {}},
};

const Row& row_of(DType dtype) { return *std::ranges::find(kTypes, dtype, &Row::dtype); }

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

}  // namespace

std::size_t size_of(DType dtype) { return row_of(dtype).size; }
std::string_view name_of(DType dtype) { return row_of(dtype).name; }
std::string_view numpy_code_of(DType dtype) { return row_of(dtype).numpy_code; }

DType dtype_of_numpy_code(std::string_view code) {
  const Row* row = std::ranges::find(kTypes, code, &Row::numpy_code);
  return row == std::end(kTypes) ? DType::other : row->dtype;
}

std::optional<DType> find_dtype(std::string_view name) {
  name = name.substr(name.rfind('.') + 1);
  const auto matches = [name](std::string_view known) { return !known.empty() && same_name(known, name); };
  for (const Row& row : kTypes) {
    if (row.dtype != DType::other && (matches(row.name) || std::ranges::any_of(row.other_names, matches)))
      return row.dtype;
  }
  return std::nullopt;
}

DType parse_dtype(std::string_view name) {
  if (const auto dtype = find_dtype(name)) return *dtype;
  throw InputError(fmt::format("unknown dtype '{}'; the usual ones are bf16, f16, f32, u8, f4 and e8m0", name));
}

}  // namespace mxv::io
