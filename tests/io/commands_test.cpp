#include <algorithm>

#include "io/samples.hpp"
#include "reference/gemm.hpp"

namespace mxv::io {
namespace {

namespace fs = std::filesystem;
using namespace mxv::testing;
using ::testing::HasSubstr;

class TensorCommands : public ::testing::Test {
 protected:
  ProgramResult run(const std::vector<std::string>& arguments, int status = 0) const {
    ProgramResult result = run_mxverify(arguments, folder_.path());
    EXPECT_EQ(result.status, status) << result.out << result.err;
    return result;
  }
  std::string path(const std::string& name) const { return folder_ / name; }

  TempDir folder_;
};

TEST_F(TensorCommands, QuantizeAndDequantizeGiveWhatTheModelDoes) {
  const auto want = reference::quantize(sample_values().view(), reference::find_convention("ggml").rules);
  for (const std::string name : {"q.safetensors", "q.npz"}) {
    run({"quantize", sample("values.pt:window"), "--convention", "ggml", "-o", name});
    EXPECT_TRUE(read_quantized({{path(name)}}).matrix == want);
    run({"dequantize", "--data", name + ":data", "--scale", name + ":scale", "-o", "x.npy"});
    EXPECT_TRUE(to_floats(read_values({path("x.npy")})) == dequantize(want));
  }
}

TEST_F(TensorCommands, EveryFormatGoesThroughQuantizeDequantizeAndGemm) {
  const std::string x = sample("values.npy");
  const std::vector<float> bias{1, -2, 0.5, 3};
  write_tensor_file(path("bias.npy"), {{"bias", Tensor::borrow(DType::f32, {4}, std::span(bias))}});
  for (const reference::ElementFormat* format : reference::formats()) {
    const std::string name(format->name);
    const auto want = quantize(sample_values().view(), reference::find_convention("aiter").rules, *format);
    run({"quantize", x, "--format", name, "-o", "q.npz"});
    run({"dequantize", "--data", "q.npz", "--format", name, "-o", "x.npy"});
    EXPECT_TRUE(to_floats(read_values({path("x.npy")})) == dequantize(want)) << name;
    run({"gemm", "--a", x, "--a-format", "f16", "--b-q", "q.npz", "--b-format", name, "--bias", "bias.npy",
         "--output-type", "f32", "-o", "c.npy"});
    const auto product =
        gemm_bounds(quantize(sample_values().view(), {}, reference::kF16), want, {&reference::kF32, bias});
    EXPECT_TRUE(to_floats(read_values({path("c.npy")})) == product.nearest) << name;
    if (format->bits() == 4) continue;
    EXPECT_THAT(run({"dequantize", "--data", "q.npz", "-o", "x.npy"}, 2).err, HasSubstr(name));
  }
}

TEST_F(TensorCommands, TheTypeOfTheCodesNamesTheirFormat) {
  const auto q = quantize(sample_values().view(), {}, reference::kMxfp8E5m2);
  const auto save = [&](DType type) {
    write_tensor_file(path("w.safetensors"), {{"w1.weight", Tensor::borrow(type, {4, 64}, q.data.flat())},
                                              {"w1.scale", Tensor::borrow(DType::e8m0, {4, 2}, q.scale.flat())}});
  };
  std::vector<std::string> command{"dequantize", "--data", "w.safetensors:w1", "-o", "x.npy"};
  save(DType::e5m2_fnuz);
  EXPECT_THAT(run(command, 2).err, HasSubstr("FNUZ formats"));
  save(DType::e5m2);
  run(command);
  EXPECT_TRUE(to_floats(read_values({path("x.npy")})) == dequantize(q));
  command.insert(command.end(), {"--format", "mxfp8_e4m3"});
  EXPECT_THAT(run(command, 2).err, HasSubstr("its type is F8_E5M2"));
  command.back() = "nvfp4";
  EXPECT_THAT(run(command, 2).err, HasSubstr("nvfp4 is not supported"));
}

TEST_F(TensorCommands, DeepSeeksExpertsAreSignedBytesBesideAScale) {
  const reference::Quantized q = sample_matrix(0, 4);
  write_tensor_file(path("w.safetensors"),
                    {{"experts.0.w1.weight", Tensor::borrow(DType::i8, {4, 32}, q.data.flat())},
                     {"experts.0.w1.scale", Tensor::borrow(DType::e8m0, {4, 2}, q.scale.flat())}});
  EXPECT_TRUE(read_quantized({{path("w.safetensors:experts.0.w1")}}).matrix == q);
  EXPECT_THAT(run({"inspect", "w.safetensors"}).out, HasSubstr("DeepSeek form: 4x64"));
}

TEST_F(TensorCommands, ASizeThatCannotFitIsRefused) {
  // A file with a hole holds 2^21 rows and costs nothing; their product with itself has 2^42 outputs.
  for (const char* name : {"a.bin", "q.bin", "s.bin"}) folder_.write(name, "");
  fs::resize_file(path("a.bin"), 64 << 21);
  fs::resize_file(path("q.bin"), 16 << 21);
  fs::resize_file(path("s.bin"), 1 << 21);
  EXPECT_THAT(run({"gemm", "--a", "a.bin:bf16:2097152x32", "--b-q", "q.bin:u8:2097152x16", "--b-scale",
                   "s.bin:u8:2097152x1", "-o", "c.npy"},
                  2)
                  .err,
              HasSubstr("limit"));
  fs::resize_file(path("a.bin"), std::uintmax_t{1} << 43);
  const std::string huge = "a.bin:bf16:2097152x2097152";
  for (const std::vector<std::string>& command : std::vector<std::vector<std::string>>{
           {"quantize", huge, "-o", "q.npz"},
           {"diagnose", "quant", "--input", huge, "--data", "q.bin:u8:2097152x16"},
           {"diagnose", "layout", "--expected", huge, "--actual", huge},
           {"layout", "convert", "a.bin:u8:2097152x4194304", "--to", "aiter_weight_16x16", "-o", "x.npy"},
           {"fixtures", "generate", "--shape", "65536x65536x65536", "out"}}) {
    EXPECT_THAT(run(command, 2).err, ::testing::ContainsRegex("memory|limit")) << command[0];
  }
}

TEST_F(TensorCommands, GemmTakesOneExpertOfACheckpoint) {
  std::vector<std::string> command{"gemm", "--a",          sample("values.npy"), "--b-q", sample("model:oss.proj"),
                                   "-o",   "c.safetensors"};
  EXPECT_THAT(run(command, 2).err, HasSubstr("--expert"));
  command.insert(command.end(), {"--expert", "1"});
  run(command);
  const auto want = reference::exact_gemm(reference::quantize(sample_values().view(), {}), sample_matrix(4, 4));
  EXPECT_TRUE(
      std::ranges::equal(read_bf16({path("c.safetensors:c")}).matrix<reference::Bf16>().flat(), want.nearest.flat()));
}

TEST_F(TensorCommands, GemmTakesOneRanksPartOfK) {
  reference::Matrix<float> a(4, 32);
  reference::Matrix<float> padded = sample_values();
  for (std::size_t row = 0; row < a.rows(); ++row) {
    std::copy_n(&padded(row, 32), 32, &a(row, 0));
    std::fill_n(&padded(row, 0), 32, 0.0F);
  }
  write_tensor_file(path("a.npy"), {{"a", Tensor::borrow(DType::f32, {4, 32}, a.flat())}});
  std::vector<std::string> command{"gemm",     "--a", "a.npy", "--b-q",        sample("model:oss.proj"),
                                   "--expert", "1",   "-o",    "c.safetensors"};
  EXPECT_THAT(run(command, 2).err, HasSubstr("--k FIRST:END"));
  command.insert(command.end(), {"--k", "32:64"});
  run(command);
  const auto want = reference::exact_gemm(reference::quantize(padded.view(), {}), sample_matrix(4, 4));
  EXPECT_TRUE(
      std::ranges::equal(read_bf16({path("c.safetensors:c")}).matrix<reference::Bf16>().flat(), want.nearest.flat()));
  EXPECT_TRUE(to_floats(read_values({.text = sample("values.npy"), .k_range = RowRange{32}})) == a);
  for (const char* range : {"16:48", "32:96", "32:32"}) {
    command.back() = range;
    EXPECT_THAT(run(command, 2).err, HasSubstr("whole blocks"));
  }
}

TEST_F(TensorCommands, LayoutConvertsTheCodesAndScalesOfGgufBlocks) {
  const std::string blocks = sample("model.gguf:experts.weight");
  EXPECT_THAT(run({"layout", "convert", blocks, "-o", "q.npy"}, 2).err, HasSubstr("add .data or .scale"));
  run({"layout", "convert", blocks + ".data", "--expert", "1", "-o", "q.npy"});
  run({"layout", "convert", blocks + ".scale", "--expert", "1", "--to", "aiter_e8m0_shuffle", "-o", "s.npy"});
  EXPECT_TRUE(
      read_quantized({.data = {path("q.npy")}, .scale = path("s.npy"), .scale_layout = "aiter_e8m0_shuffle"}).matrix ==
      sample_matrix(4, 4));
}

TEST_F(TensorCommands, InspectSaysHowEachTensorIsUnderstood) {
  const std::string listing = run({"inspect", sample("model")}).out;
  EXPECT_THAT(listing, HasSubstr("gpt-oss form: 2 experts of 4x64"));
  EXPECT_THAT(listing, HasSubstr("Quark form"));
  EXPECT_THAT(listing, HasSubstr("NVFP4 codes"));
  EXPECT_THAT(run({"inspect", sample("values.pt:column")}).out, HasSubstr("strides 1x4"));
}

TEST_F(TensorCommands, AnOutputNeverReplacesAnInput) {
  fs::copy(sample("model"), path("model"));
  fs::copy(sample("values.safetensors"), path("x.safetensors"));
  fs::create_symlink("x.safetensors", path("link.safetensors"));
  EXPECT_THAT(run({"quantize", "x.safetensors:f32", "-o", "link.safetensors"}, 2).err, HasSubstr("would replace"));
  EXPECT_THAT(run({"dequantize", "--data", "model:quark", "-o", "model/model-2.safetensors"}, 2).err,
              HasSubstr("would replace"));
  EXPECT_EQ(read_text(path("x.safetensors")), read_text(sample("values.safetensors")));
  run({"quantize", "x.safetensors:f32", "-o", "two-tensors.npy"}, 2);
  EXPECT_FALSE(fs::exists(path("two-tensors.npy")));
}

TEST_F(TensorCommands, OneExpertOfASixtyGigabyteFileIsReadAlone) {
  const std::string header =
      R"({"w_blocks":{"dtype":"U8","shape":[30000,2048,64,16],"data_offsets":[0,62914560000]},)"
      R"("w_scales":{"dtype":"U8","shape":[30000,2048,64],"data_offsets":[62914560000,66846720000]}})";
  const std::uint64_t length = header.size();
  const fs::path file =
      folder_.write("big.safetensors", std::string(reinterpret_cast<const char*>(&length), 8) + header);
  fs::resize_file(file, 8 + length + 66846720000);
  run({"dequantize", "--data", "big.safetensors:w", "--expert", "29999", "--rows", "2040:", "-o", "x.npy"});
  EXPECT_EQ(read_values({path("x.npy")}).shape, (Dims{8, 2048}));
}

TEST_F(TensorCommands, LayoutListsMapsAndConverts) {
  const std::string list = run({"layout", "list"}).out;
  for (const reference::Layout& layout : reference::layouts()) EXPECT_THAT(list, HasSubstr(layout.name));
  EXPECT_THAT(run({"layout", "where", "aiter_e8m0_shuffle", "--rows", "33", "--k", "64", "--at", "32,0"}).out,
              HasSubstr("offset 256 of 2048"));
  EXPECT_THAT(run({"layout", "where", "aiter_e8m0_shuffle", "--shape", "33x2", "--offset", "2"}).out,
              HasSubstr("row 0, column 4 (padding)"));
  run({"layout", "convert", sample("model:quark.weight_scale"), "--expert", "1", "--from", "row_major", "--to",
       "nvidia_blocked", "-o", "nv.npy"});
  run({"layout", "convert", "nv.npy", "--from", "nvidia_blocked", "--to", "row_major", "--shape", "4x2", "-o",
       "back.safetensors"});
  EXPECT_TRUE(
      std::ranges::equal(read_bytes({path("back.safetensors:out")}).bytes.u8(), sample_matrix(4, 4).scale.flat()));
  EXPECT_THAT(run({"layout", "convert", "back.safetensors", "--to", "triton_cdna4_mfma16", "-o", "no.npy"}, 2).err,
              HasSubstr("multiple of 32 rows"));
}

TEST_F(TensorCommands, LayoutShowsAndProbes) {
  EXPECT_THAT(run({"layout", "show", "aiter_e8m0_shuffle"}).out, HasSubstr(".permute(0, 3, 5, 2, 4, 1)"));
  run({"layout", "probe", "--shape", "2x33x9", "-o", "probe.safetensors"});
  EXPECT_EQ(read_bytes({path("probe.safetensors:index0")}).shape, (Dims{2, 33, 9}));
  EXPECT_THAT(run({"layout", "probe", "--shape", "1000000x1000000", "-o", "probe.safetensors"}, 2).err,
              HasSubstr("limit"));
}

}  // namespace
}  // namespace mxv::io
