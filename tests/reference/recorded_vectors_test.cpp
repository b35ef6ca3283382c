// Outputs recorded from other projects' quantisers, shuffles and GEMM.

#include <gtest/gtest.h>

#include <cmath>

#include "io/operands.hpp"
#include "reference/each_cpu_path.hpp"
#include "reference/gemm.hpp"
#include "testing/testing.hpp"

namespace mxv::reference {
namespace {

std::string recorded(const std::string& file, const std::string& tensor) {
  return (testing::shared_dir() / "vectors" / (file + ".safetensors:" + tensor)).string();
}

Matrix<std::uint8_t> bytes_of(const std::string& name) {
  return Matrix<std::uint8_t>(io::read_bytes({name}).matrix<std::uint8_t>());
}

/// Blocks that differ, of those on which the producer's behaviour is defined.
std::size_t differing_blocks(const Matrix<float>& x, const Quantized& got, const Quantized& want,
                             std::string_view convention) {
  std::size_t count = 0;
  for (std::size_t block = 0; block < want.scale.size(); ++block) {
    float amax = 0;
    for (const float value : x.flat().subspan(block * kBlockSize, kBlockSize))
      amax = std::isnan(value) ? HUGE_VALF : std::max(amax, std::abs(value));
    if (std::isinf(amax) && !convention.starts_with("torchao")) continue;
    if (convention == "ggml" && amax > 0 && amax < 0x1p-125F) continue;
    const auto codes = [block](const Quantized& q) { return q.data.flat().subspan(block * kBlockBytes, kBlockBytes); };
    if (got.scale.data()[block] != want.scale.data()[block] || !std::ranges::equal(codes(got), codes(want))) ++count;
  }
  return count;
}

TEST(RecordedVectors, EveryConventionMatchesItsProducer) {
  MXV_SKIP_WITHOUT_SHARED_DIR();
  for (const std::string input : {"normal", "ties", "amax_sweep", "elem_sweep", "edges", "nonfinite"}) {
    const io::Operand x = io::read_values({recorded("quant_inputs", input + ".x")});
    const Matrix<float> floats = io::to_floats(x);
    for (const Convention& convention : conventions()) {
      if (input == "nonfinite" && convention.name.starts_with("ocp_")) continue;
      if (convention.name.starts_with("aiter_hip")) continue;  // It runs only on an AMD GPU.
      SCOPED_TRACE(std::string(convention.name) + " on " + input);
      const Quantized want = io::read_quantized({{recorded("quant_" + std::string(convention.name), input)}}).matrix;
      EXPECT_EQ(differing_blocks(floats, quantize(floats.view(), convention.rules), want, convention.name), 0);
      testing::on_each_cpu_path(
          [&] { EXPECT_EQ(differing_blocks(floats, io::quantize(x, convention.rules), want, convention.name), 0); });
    }
  }
}

TEST(RecordedVectors, GgmlBlocksUnpackToTheCommonOrder) {
  MXV_SKIP_WITHOUT_SHARED_DIR();
  EXPECT_TRUE(io::read_quantized({{recorded("quant_ggml", "normal.blocks")}}).matrix ==
              io::read_quantized({{recorded("quant_ggml", "normal.data")}}).matrix);
}

TEST(RecordedVectors, DequantisingMatchesAiter) {
  MXV_SKIP_WITHOUT_SHARED_DIR();
  const Matrix<float> got = dequantize(io::read_quantized({{recorded("dequant", "data")}}).matrix);
  const Matrix<float> want = io::to_floats(io::read_values({recorded("dequant", "aiter")}));
  EXPECT_TRUE(std::ranges::equal(got.flat(), want.flat(), [](float a, float b) { return to_bf16(a) == to_bf16(b); }));
}

TEST(RecordedVectors, EveryLayoutMatchesItsProducer) {
  MXV_SKIP_WITHOUT_SHARED_DIR();
  const io::TensorFile file = io::open_tensor_file(testing::shared_dir() / "vectors/layouts.safetensors");
  const auto integers = [&](const std::string& name) {
    const io::Bytes bytes = file.tensor(name).dense_bytes();
    const auto* first = reinterpret_cast<const std::int32_t*>(bytes.span.data());
    return std::vector<std::int64_t>(first, first + bytes.span.size() / 4);
  };
  for (const Layout& layout : layouts().subspan(1)) {
    if (layout.name.find("gfx1250") != std::string::npos) continue;  // Pinned by layout_test.cpp.
    for (int i = 0; i < 3 || file.find(layout.name + "." + std::to_string(i) + ".map") != nullptr; ++i) {
      const std::string name = layout.name + "." + std::to_string(i);
      const auto source = integers(name + ".src_shape");
      const io::Dims shape(source.rbegin(), source.rend());
      const LayoutMap map(layout, {shape[1], shape[0], shape.size() == 3 ? shape[2] : 1});
      EXPECT_TRUE(map.source_indices() == integers(name + ".map")) << name;
      EXPECT_EQ(map.stored_shape(shape.size() == 3), file.entry(name + ".map").shape) << name;
    }
  }
}

TEST(RecordedVectors, TheGemmMatchesTheLeaderboardsReference) {
  MXV_SKIP_WITHOUT_SHARED_DIR();
  for (const std::string problem : {"p0.", "p1.", "p2."}) {
    const auto name = [&](const char* tensor) { return recorded("gemm", problem + tensor); };
    const Quantized a = io::quantize(io::read_values({name("A")}), find_convention("aiter").rules);
    const Quantized b =
        io::read_quantized({{name("B_shuffle")}, name("B_scale_sh"), "aiter_weight_16x16", "aiter_e8m0_shuffle"})
            .matrix;
    EXPECT_TRUE(a == (Quantized{bytes_of(name("A_q")), bytes_of(name("A_scale"))}));
    EXPECT_TRUE(b == (Quantized{bytes_of(name("B_q")), bytes_of(name("B_scale"))}));
    EXPECT_TRUE(exact_gemm(a, b).nearest == Matrix<Bf16>(io::read_bf16({name("C")}).matrix<Bf16>()));
    const Matrix<Sums> sums = exact_gemm(a, b, {.keep_sums = true}).sums;
    const Matrix<float> high = io::to_floats(io::read_values({name("C_hi")}));
    const Matrix<float> low = io::to_floats(io::read_values({name("C_lo")}));
    for (std::size_t i = 0; i < sums.size(); ++i) ASSERT_EQ(sums.data()[i].sum, double{high.data()[i]} + low.data()[i]);
  }
}

}  // namespace
}  // namespace mxv::reference
