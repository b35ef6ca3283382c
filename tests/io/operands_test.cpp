#include "io/operands.hpp"

#include <algorithm>

#include "io/convert.hpp"
#include "io/samples.hpp"

namespace mxv::io {
namespace {

namespace fs = std::filesystem;
using namespace mxv::testing;
using reference::find_layout;
using reference::Matrix;

TEST(Values, EveryFormGivesTheSameNumbers) {
  std::vector<std::string> names{"values.npy", "values.bin", "values.bin:bf16:4x64", "values_protocol5.pt",
                                 "model.gguf:values"};
  const auto add = [&](const std::string& file, std::initializer_list<const char*> tensors) {
    for (const char* tensor : tensors) names.push_back(file + ":" + tensor);
  };
  for (const char* file : {"values.npz", "values_compressed.npz"})
    add(file, {"void", "uint16", "int16", "uint8", "f16", "f64", "big_endian", "fortran"});
  add("values.pt",
      {"plain", "f16", "column_major", "window", "every_other", "parameter", "marked", "nested.pair.1.0", "nested.7"});
  add("values.safetensors", {"bf16", "f16", "f32"});
  const Matrix<float> values = sample_values();
  for (const std::string& name : names) {
    SCOPED_TRACE(name);
    EXPECT_TRUE(to_floats(read_values({sample(name)})) == values);
    EXPECT_TRUE(to_floats(read_bf16({.text = sample(name), .rows = RowRange{1, 3}})) ==
                Matrix<float>(values.view().row_range(1, 2)));
  }
}

TEST(Values, AGuessIsStatedAndAFlagSettlesIt) {
  EXPECT_THAT(read_values({sample("values.npz:uint16")}).origin.guesses.at(0), ::testing::HasSubstr("--dtype f16"));
  EXPECT_TRUE(to_floats(read_values({sample("odd.npz:f16_view"), {DType::f16}})) == sample_values());
  EXPECT_TRUE(to_floats(read_values({sample("odd.npz:f32_bytes"), {DType::f32}})) == sample_values());
  EXPECT_EQ(read_values({sample("odd.npz:thirds"), {DType::f32}}).dtype, DType::f32);
  EXPECT_REFUSED(read_values({sample("odd.npz:f32_bytes")}), "--dtype");
  EXPECT_REFUSED(read_values({sample("odd.npz:codes")}), "--dtype");
  EXPECT_REFUSED(read_values({sample("odd.npz:thirds")}), "--dtype f32");
  EXPECT_REFUSED(read_bf16({sample("odd.npz:thirds"), {DType::f32}}), "must hold bf16");
  EXPECT_REFUSED(read_values({sample("values.npz")}), "FILE:NAME");
}

TEST(Values, WhatCannotBeReadIsNamed) {
  EXPECT_REFUSED(read_values({sample("values.npz:nothing")}), "no tensor 'nothing'; it holds big_endian");
  EXPECT_REFUSED(read_values({sample("nothing.npy")}), "no such file");
  EXPECT_REFUSED(read_values({sample("odd.npz:objects")}), "NumPy type |O");
  EXPECT_REFUSED(read_values({sample("odd.npz:empty")}), "is empty");
  EXPECT_REFUSED(read_values({sample("model.gguf:q8")}), "GGML type 8");
  EXPECT_REFUSED(read_values({sample("typed.pt:w")}), "already quantised");
  EXPECT_REFUSED(read_values({sample("legacy.pt")}), "before 1.6");
  EXPECT_REFUSED(read_values({sample("expanded.pt")}), "would expand");
  EXPECT_REFUSED(read_values({sample("values.bin:bf16:4x32")}), "takes 256 bytes, but there are 512");
  EXPECT_REFUSED(read_values({.text = sample("values.npy"), .expert = 0}), "three axes");
  EXPECT_REFUSED(read_values({.text = sample("values.npy"), .rows = RowRange{2, 5}}), "its 4 rows");
}

TEST(Values, APickleIsNeverRun) {
  EXPECT_TRUE(to_floats(read_values({sample("trap.pt")})) == sample_values());
  EXPECT_FALSE(fs::exists("made-by-the-pickle"));
}

TEST(Values, PathsAndNamesMayHoldColonsAndAccents) {
  const TempDir folder;
  const fs::path file = folder / "d\u00e9mo: 'one'.safetensors";
  const Matrix<float> values = sample_values();
  write_tensor_file(file, {{"layer:0", Tensor::borrow(DType::f32, {4, 64}, values.flat())}});
  EXPECT_TRUE(to_floats(read_values({file.string() + ":layer:0"})) == values);
}

TEST(Mxfp4, EveryCheckpointFormGivesTheSameMatrix) {
  for (const char* name :
       {"typed.safetensors", "typed.pt:w", "unpacked.npz", "model:oss.proj", "model/:oss.proj_blocks", "model:original",
        "model:quark.weight", "model/model.safetensors.index.json:compressed", "model.gguf:experts"}) {
    SCOPED_TRACE(name);
    const QuantizedOperand whole = read_quantized({{sample(name)}});
    EXPECT_TRUE(whole.matrix == sample_matrix());
    EXPECT_EQ(whole.shape, (Dims{2, 4, 64}));
    EXPECT_TRUE(read_quantized({{.text = sample(name), .expert = 1, .rows = RowRange{1, 3}}}).matrix ==
                sample_matrix(5, 2));
  }
  EXPECT_TRUE(read_quantized({{sample("model/model-1.safetensors:quark.weight")}, sample("model/model-2.safetensors")})
                  .matrix == sample_matrix());
}

TEST(Mxfp4, GgufBlocksDecodeAsGgufsOwnLibraryDoes) {
  EXPECT_TRUE(dequantize(read_quantized({{sample("model.gguf:experts.weight")}}).matrix) ==
              to_floats(read_values({sample("model.gguf:decoded")})));
}

TEST(Mxfp4, Nvfp4IsRefusedByName) {
  EXPECT_REFUSED(read_quantized({{sample("model:nv")}}), "NVFP4");
  EXPECT_REFUSED(read_quantized({{sample("model:modelopt")}}), "NVFP4");
  EXPECT_REFUSED(read_quantized({{sample("typed.pt:w")}, sample("model:nv.weight_scale")}), "NVFP4");
}

TEST(Mxfp4, ShuffledOperandsNeedTheirLayoutsNamed) {
  const TempDir folder;
  const reference::Quantized plain = sample_matrix(0, 32);
  const reference::LayoutMap codes(find_layout("aiter_weight_16x16"), {16, 32, 2});
  const reference::LayoutMap scales(find_layout("aiter_e8m0_shuffle"), {16, 2, 2});
  const std::string file = folder / "b.safetensors";
  write_tensor_file(file, {{"data", tensor_of(codes.forward(plain.data.flat()), {2, 16, 32})},
                           {"scale", tensor_of(scales.forward(plain.scale.flat()), {2, 256, 8})},
                           {"flipped", tensor_of(plain.scale, {2, 2, 16})}});
  QuantizedSpec spec{
      {.text = file, .expert = 1, .rows = RowRange{3, 5}}, "", "aiter_weight_16x16", "aiter_e8m0_shuffle"};
  EXPECT_TRUE(read_quantized(spec).matrix == sample_matrix(19, 2));
  EXPECT_REFUSED(read_quantized({{file}}), "--scale-layout may be aiter_e8m0_shuffle");
  EXPECT_REFUSED(read_quantized({{file}, file + ":flipped"}), "transposed");
  spec.data.expert = 2;
  EXPECT_REFUSED(read_quantized(spec), "its 2 experts");
}

TEST(Mxfp4, AMissingShardSpoilsOnlyItsOwnTensors) {
  const TempDir folder;
  fs::copy(sample("model"), folder.path());
  fs::remove(folder / "model-2.safetensors");
  EXPECT_EQ(read_bytes({folder.path().string() + ":oss.proj_blocks"}).shape, (Dims{2, 4, 32}));
  EXPECT_REFUSED(read_quantized({{folder.path().string() + ":quark"}}), "model-2.safetensors: No such file");
  folder.write("model.safetensors.index.json", R"({"weight_map": {"w": "../elsewhere.safetensors"}})");
  EXPECT_REFUSED(open_tensor_file(folder.path()), "outside the folder");
}

TEST(Convert, EveryLayoutGoesThereAndBack) {
  const TempDir folder;
  const std::string file = folder / "stored.safetensors";
  for (const reference::Layout& layout : reference::layouts()) {
    SCOPED_TRACE(layout.name);
    const Dims shape{2, layout.rows.padded ? 33 : 2 * layout.rows.multiple,
                     layout.cols.padded ? 9 : 2 * layout.cols.multiple};
    Matrix<std::uint8_t> plain(2 * shape[1], shape[2]);
    for (std::size_t i = 0; i < plain.size(); ++i) plain.data()[i] = i % 251;
    write_tensor_file(
        file, {{"out", laid_out({DType::u8, shape, tensor_of(plain, shape).dense_bytes()}, layout, std::nullopt)}});
    for (const Dims& told : {shape, Dims{shape[1], shape[2]}}) {
      const Operand back = read_row_major({file}, layout, told);
      EXPECT_EQ(back.shape, shape);
      EXPECT_TRUE(std::ranges::equal(back.bytes.u8(), plain.flat()));
      EXPECT_TRUE(std::ranges::equal(
          read_row_major({.text = file, .expert = 1, .rows = RowRange{1, 2}}, layout, told).bytes.u8(),
          plain.row(shape[1] + 1)));
    }
    if (layout.cols.padded) {
      EXPECT_REFUSED(read_row_major({file}, layout, std::nullopt), "--shape");
    }
  }
}

}  // namespace
}  // namespace mxv::io
