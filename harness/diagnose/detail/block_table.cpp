#include "diagnose/detail/block_table.hpp"

#include <fmt/core.h>

#include "diagnose/detail/quantizers.hpp"

namespace mxv::diagnose {

std::string block_table(reference::MatrixView<float> x, reference::QuantizedView expected,
                        reference::QuantizedView actual, std::size_t row, std::size_t block) {
  using namespace reference;
  const auto values = x.row(row).subspan(block * kBlockSize, kBlockSize);
  const float amax = block_maximum(values);
  const std::uint8_t scale = expected.scale(row, block);
  const auto scale_text = [](std::uint8_t byte) {
    return byte == kE8m0Nan ? "255 (NaN)" : fmt::format("{} (2^{})", byte, byte - kE8m0Bias);
  };
  const ElementFormat& format = *expected.format;
  const auto code_text = [&](std::uint8_t code) {
    const bool narrow = format == kMxfp4;
    return fmt::format("0x{:0{}X} {:>{}.5g}", code, narrow ? 1 : 2, decode(format, code), narrow ? 4 : 11);
  };

  std::string text =
      fmt::format("The first block that differs is row {}, block {}. Its maximum is {}.\n", row, block, amax);
  text += fmt::format("Scale: expected {}, actual {}.\n", scale_text(scale), scale_text(actual.scale(row, block)));
  text += fmt::format("{:>6} {:>15} {:>14}   {:>{}}   {:>{}}", "column", "value", "value / scale", "expected",
                      code_text(0).size(), "actual", code_text(0).size());
  for (std::size_t col = block * kBlockSize; col < (block + 1) * kBlockSize; ++col) {
    const std::uint8_t want = expected.code(row, col);
    const std::uint8_t got = actual.code(row, col);
    text += fmt::format("\n{:>6} {:>15.9g} {:>14.9g}   {}   {}{}", col, x(row, col), x(row, col) / decode_e8m0(scale),
                        code_text(want), code_text(got),
                        want == got || decode(format, want) == decode(format, got) ? "" : "  <");
  }
  return text;
}

}  // namespace mxv::diagnose
