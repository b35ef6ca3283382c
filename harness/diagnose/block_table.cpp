#include "diagnose/block_table.hpp"

#include <fmt/core.h>

#include "diagnose/quantizers.hpp"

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
  const auto code_text = [](std::uint8_t code) { return fmt::format("0x{:X} {:>4}", code, decode_e2m1(code)); };

  std::string text =
      fmt::format("The first block that differs is row {}, block {}. Its maximum is {}.\n", row, block, amax);
  text += fmt::format("Scale: expected {}, actual {}.\n", scale_text(scale), scale_text(actual.scale(row, block)));
  text += fmt::format("{:>6} {:>15} {:>14}   expected     actual", "column", "value", "value / scale");
  for (std::size_t col = block * kBlockSize; col < (block + 1) * kBlockSize; ++col) {
    const std::uint8_t want = expected.code(row, col);
    const std::uint8_t got = actual.code(row, col);
    text += fmt::format("\n{:>6} {:>15.9g} {:>14.9g}   {}   {}{}", col, x(row, col), x(row, col) / decode_e8m0(scale),
                        code_text(want), code_text(got), decode_e2m1(want) == decode_e2m1(got) ? "" : "  <");
  }
  return text;
}

}  // namespace mxv::diagnose
