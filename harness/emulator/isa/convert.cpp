// Conversions among integers and the floats of 16 bits and more.
#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

/// Toward zero, saturating; NaN gives 0.
template <class Int>
Int to_integer(double value) {
  using Limits = std::numeric_limits<Int>;
  return static_cast<Int>(std::isnan(value) ? 0 : std::clamp<double>(value, Limits::min(), Limits::max()));
}

Half nearest_half(float value) { return Layout<Half>::from(Fp16::encode(value)); }

Half half_toward_zero(float value) {
  Half result(value);
  if (std::abs(result.widened()) > std::abs(value)) --result.bits;
  return result;
}

template <class Int>
Int normalized(double value) {
  const double lowest = std::is_signed_v<Int> ? -1 : 0;
  return to_integer<Int>(std::nearbyint(std::clamp(value, lowest, 1.0) * std::numeric_limits<Int>::max()));
}

}  // namespace

void define_convert(Table& table) {
  table.group("Conversions", "The ISA guide, and agreement with the host on compiled C++.");
  constexpr Options kExact{.traits = fixed_rounding};
  vector_op(table, "v_cvt_f32_i32", [](i32 a) { return static_cast<float>(a); });
  vector_op(table, "v_cvt_f32_u32", [](u32 a) { return static_cast<float>(a); });
  vector_op(table, "v_cvt_i32_f32", [](float a) { return to_integer<i32>(a); });
  vector_op(table, "v_cvt_u32_f32", [](float a) { return to_integer<u32>(a); });
  rare_op(table, "v_cvt_flr_i32_f32", [](float a) { return to_integer<i32>(std::floor(a)); });
  rare_op(table, "v_cvt_rpi_i32_f32", [](float a) { return to_integer<i32>(std::floor(a + 0.5)); });
  rare_op(table, "v_cvt_f32_ubyte0", [](u32 a) { return static_cast<float>(a & 0xFF); });
  rare_op(table, "v_cvt_f32_ubyte1", [](u32 a) { return static_cast<float>(a >> 8 & 0xFF); });
  rare_op(table, "v_cvt_f32_ubyte2", [](u32 a) { return static_cast<float>(a >> 16 & 0xFF); });
  rare_op(table, "v_cvt_f32_ubyte3", [](u32 a) { return static_cast<float>(a >> 24); });
  rare_op(table, "v_cvt_off_f32_i4", [](i32 a) { return static_cast<float>(extract_field(a, 0, 4)) / 16; });

  rare_op(table, "v_cvt_f64_i32", [](i32 a) -> double { return a; });
  rare_op(table, "v_cvt_f64_u32", [](u32 a) -> double { return a; });
  rare_op(table, "v_cvt_i32_f64", [](double a) { return to_integer<i32>(a); });
  rare_op(table, "v_cvt_u32_f64", [](double a) { return to_integer<u32>(a); });
  rare_op(table, "v_cvt_f64_f32", [](float a) -> double { return a; });
  rare_op(table, "v_cvt_f32_f64", [](double a) { return static_cast<float>(a); });

  vector_op(table, "v_cvt_f32_f16", [](Half a) { return a.widened(); });
  vector_op(table, "v_cvt_f16_f32", [](float a) { return nearest_half(a); });
  rare_op(table, "v_cvt_f16_i16", [](i16 a) { return Half(a); });
  rare_op(table, "v_cvt_f16_u16", [](u16 a) { return Half(a); });
  rare_op(table, "v_cvt_i16_f16", [](Half a) { return to_integer<i16>(a); });
  rare_op(table, "v_cvt_u16_f16", [](Half a) { return to_integer<u16>(a); });
  vector_op(table, "v_cvt_pk_f16_f32", [](float a, float b) { return Pair<Half>{nearest_half(a), nearest_half(b)}; });
  rare_op(
      table, "v_cvt_pkrtz_f16_f32",
      [](float a, float b) { return Pair<Half>{half_toward_zero(a), half_toward_zero(b)}; }, kExact);

  vector_op(table, "v_cvt_f32_bf16", [](BFloat a) { return a.widened(); });
  vector_op(table, "v_cvt_pk_bf16_f32", [](float a, float b) { return Pair<BFloat>{a, b}; });

  rare_op(table, "v_cvt_pk_u16_u32", [](u32 a, u32 b) { return Pair<u16>{saturate<u16>(a), saturate<u16>(b)}; });
  rare_op(table, "v_cvt_pk_i16_i32", [](i32 a, i32 b) { return Pair<i16>{saturate<i16>(a), saturate<i16>(b)}; });
  rare_op(table, "v_cvt_pk_u8_f32", [](float a, u32 byte, u32 rest) {
    const u32 shift = byte % 4 * 8;
    const auto code = static_cast<u32>(std::nearbyint(a > 0 ? std::min(a, 255.0F) : 0));
    return (rest & ~(0xFFU << shift)) | code << shift;
  });
  rare_op(table, "v_sat_pk_u8_i16", [](Pair<i16> a) { return Pair<u8>{saturate<u8>(a.low), saturate<u8>(a.high)}; });
  rare_op(table, "v_cvt_pknorm_i16_f32",
          [](float a, float b) { return Pair<i16>{normalized<i16>(a), normalized<i16>(b)}; });
  rare_op(table, "v_cvt_pknorm_u16_f32",
          [](float a, float b) { return Pair<u16>{normalized<u16>(a), normalized<u16>(b)}; });
  rare_op(table, "v_cvt_pknorm_i16_f16",
          [](Half a, Half b) { return Pair<i16>{normalized<i16>(a), normalized<i16>(b)}; });
  rare_op(table, "v_cvt_pknorm_u16_f16",
          [](Half a, Half b) { return Pair<u16>{normalized<u16>(a), normalized<u16>(b)}; });
  rare_op(table, "v_cvt_norm_i16_f16", [](Half a) { return normalized<i16>(a); });
  rare_op(table, "v_cvt_norm_u16_f16", [](Half a) { return normalized<u16>(a); });
}

}  // namespace mxv::emulator::isa
