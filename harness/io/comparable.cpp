#include "io/comparable.hpp"

#include <fmt/core.h>

#include "io/locate.hpp"
#include "support/error.hpp"

namespace mxv::io {
namespace {

using namespace reference;

bool is_real(DType dtype) {
  return dtype == DType::bf16 || dtype == DType::f16 || dtype == DType::f32 || dtype == DType::f64;
}

template <class T, class Convert>
Operand widened_by(const Operand& operand, Convert convert) {
  const MatrixView<T> from = operand.matrix<T>();
  auto to = Matrix<double>::uninitialized(from.rows(), from.cols());
  std::ranges::transform(from.flat(), to.data(), convert);
  return {DType::f64, operand.shape, bytes_holding(std::move(to)), operand.origin};
}

Operand widened(const Operand& operand) {
  const auto as_it_is = [](auto number) { return static_cast<double>(number); };
  const auto decoded = [](const ElementFormat& format) {
    return [&format](std::uint32_t code) { return decode(format, code); };
  };
  // clang-format off
  switch (operand.dtype) {
    case DType::f64: return operand;
    case DType::f32: return widened_by<float>(operand, as_it_is);
    case DType::bf16: return widened_by<std::uint16_t>(operand, decoded(kBf16));
    case DType::f16: return widened_by<std::uint16_t>(operand, decoded(kF16));
    case DType::e4m3: return widened_by<std::uint8_t>(operand, decoded(kMxfp8E4m3));
    case DType::e5m2: return widened_by<std::uint8_t>(operand, decoded(kMxfp8E5m2));
    case DType::e8m0: return widened_by<std::uint8_t>(operand, decode_e8m0);
    case DType::u8: return widened_by<std::uint8_t>(operand, as_it_is);
    case DType::i8: return widened_by<std::int8_t>(operand, as_it_is);
    case DType::i16: return widened_by<std::int16_t>(operand, as_it_is);
    case DType::i32: return widened_by<std::int32_t>(operand, as_it_is);
    case DType::i64: return widened_by<std::int64_t>(operand, as_it_is);
    default: break;
  }
  // clang-format on
  throw InputError(fmt::format("{} cannot be compared by value with another type; --dtype u8 compares the bytes",
                               name_of(operand.dtype)));
}

void view_as(DType dtype, Operand& operand) {
  operand.shape = Tensor(operand.dtype, operand.shape, operand.bytes).viewed_as(dtype).shape();
  operand.dtype = dtype;
}

}  // namespace

bool make_comparable(Operand& first, Operand& second) {
  const bool both_real = is_real(first.dtype) && is_real(second.dtype);
  if (first.dtype == second.dtype || (!both_real && size_of(first.dtype) == size_of(second.dtype))) return false;
  Operand& wide = size_of(first.dtype) > size_of(second.dtype) ? first : second;
  Operand& narrow = &wide == &first ? second : first;
  const bool is_view = !is_real(wide.dtype) && (first.bytes.span.size() == second.bytes.span.size() ||
                                                element_count(first.shape) != element_count(second.shape));
  if (is_view) {
    view_as(narrow.dtype, wide);
    return false;
  }
  first = widened(first);
  second = widened(second);
  return true;
}

}  // namespace mxv::io
