#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "diagnose/faulty_kernel.hpp"
#include "io/tensor_file.hpp"
#include "reference/gemm.hpp"
#include "testing/testing.hpp"

namespace mxv::diagnose::test {
namespace {

using namespace reference;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

template <class T>
io::NamedTensor named(const char* name, io::DType dtype, const Matrix<T>& matrix) {
  return {name, io::Tensor::borrow(dtype, {matrix.rows(), matrix.cols()}, matrix.flat())};
}

class DiagnoseCommand : public ::testing::Test {
 protected:
  void SetUp() override {
    const GemmInputs inputs = gaussian_inputs({8, 64, 320}, 1);
    const Quantized a = quantized(inputs.a, "aiter_pre975");
    const Quantized b = inputs.b.plain();
    const auto as_row_major = [](const StoredMatrix& stored) {
      return Bytes({stored.scale.data(), stored.rows, stored.k / 32});
    };
    io::write_tensor_file(folder_ / "t.safetensors",
                          {named("a", io::DType::f32, inputs.a), named("a_q", io::DType::u8, a.data),
                           named("a_scale", io::DType::u8, a.scale),
                           named("a_scale_sh", io::DType::u8, shuffled(a.scale, kDefaultScaleLayout)),
                           named("b_q", io::DType::u8, b.data), named("b_scale", io::DType::u8, b.scale),
                           named("b_scale_sh", io::DType::u8, shuffled(b.scale, kDefaultScaleLayout)),
                           named("right", io::DType::bf16, Kernel().run(inputs)),
                           named("away", io::DType::bf16, Kernel{.convention = "aiter_pre975"}.run(inputs)),
                           named("misread", io::DType::bf16, Kernel{.read_scales = as_row_major}.run(inputs))});
  }

  /// A word that starts with a colon is a tensor of the file.
  int diagnose(std::vector<std::string> words) {
    for (std::string& word : words) word.insert(0, word[0] == ':' ? "t.safetensors" : "");
    words.insert(words.begin(), "diagnose");
    words.insert(words.end(), {"--json", "report.json"});
    result_ = testing::run_mxverify(words, folder_.path());
    return result_.status;
  }

  nlohmann::json report() const { return nlohmann::json::parse(testing::read_text(folder_ / "report.json")); }
  std::vector<std::string> matches() const { return report().at("matches"); }

  testing::TempDir folder_;
  testing::ProgramResult result_;
};

TEST_F(DiagnoseCommand, Layout) {
  EXPECT_EQ(diagnose({"layout", "--expected", ":b_scale", "--actual", ":b_scale"}), 0);
  EXPECT_EQ(report()["verdict"], "match");
  EXPECT_EQ(diagnose({"layout", "--expected", ":b_scale", "--actual", ":b_scale_sh"}), 1);
  EXPECT_EQ(report()["version"], 1);
  EXPECT_EQ(report()["verdict"], "mismatch");
  EXPECT_THAT(matches(), Contains("aiter_e8m0_shuffle"));
  EXPECT_THAT(result_.out, Not(HasSubstr("\x1b")));
  EXPECT_EQ(diagnose({"layout", "--expected", ":b_scale", "--actual", ":b_q"}), 1);
  EXPECT_TRUE(matches().empty());
}

TEST_F(DiagnoseCommand, Quant) {
  EXPECT_EQ(diagnose({"quant", "--input", ":a", "--data", ":a_q", "--scale", ":a_scale"}), 1);
  EXPECT_EQ(report()["cause"], "aiter_pre975");
  EXPECT_EQ(diagnose({"quant", "--input", ":a", "--data", ":a_q", "--scale", ":a_scale_sh"}), 1);
  EXPECT_EQ(report()["cause"], "aiter_pre975+aiter_e8m0_shuffle");
  EXPECT_EQ(diagnose({"quant", "--input", ":a", "--data", ":a_q", "--scale", ":a_scale_sh", "--convention",
                      "aiter_pre975", "--scale-layout", "aiter_e8m0_shuffle"}),
            0);
}

TEST_F(DiagnoseCommand, Gemm) {
  EXPECT_EQ(diagnose({"gemm", "--a", ":a", "--b-q", ":b_q", "--b-scale", ":b_scale", "--c", ":right"}), 0);
  EXPECT_EQ(diagnose({"gemm", "--a", ":a", "--b-q", ":b_q", "--b-scale", ":b_scale", "--c", ":away", "--convention",
                      "aiter_pre975"}),
            0);
  EXPECT_EQ(diagnose({"gemm", "--a-q", ":a_q", "--a-scale", ":a_scale", "--b-q", ":b_q", "--b-scale", ":b_scale", "--c",
                      ":away"}),
            0);
  EXPECT_EQ(diagnose({"gemm", "--a", ":a", "--b-q", ":b_q", "--b-scale", ":b_scale_sh", "--scale-layout",
                      "aiter_e8m0_shuffle", "--c", ":misread", "--html", "page.html"}),
            1);
  EXPECT_EQ(report()["cause"], "row_major");
  EXPECT_THAT(result_.out, HasSubstr("reads them as row-major"));
  EXPECT_THAT(testing::read_text(folder_ / "page.html"), HasSubstr("reproduces all 512 outputs"));
}

TEST_F(DiagnoseCommand, BadInputIsNamedAndNothingIsLost) {
  EXPECT_EQ(diagnose({"gemm", "--a", ":a", "--b-q", ":b_q", "--b-scale", ":b_scale", "--c", ":a"}), 2);
  EXPECT_THAT(result_.err, HasSubstr("C is 8x320"));
  EXPECT_EQ(diagnose({"gemm", "--b-q", ":b_q", "--b-scale", ":b_scale", "--c", ":right"}), 2);
  EXPECT_EQ(diagnose({"quant", "--input", ":a", "--data", ":b_q", "--scale", ":b_scale"}), 2);
  const std::string before = testing::read_text(folder_ / "t.safetensors");
  EXPECT_EQ(diagnose({"layout", "--expected", ":b_q", "--actual", ":b_q", "--html", "t.safetensors"}), 2);
  EXPECT_EQ(testing::read_text(folder_ / "t.safetensors"), before);
  EXPECT_EQ(diagnose({"layout", "--expected", ":b_q", "--actual", ":b_q", "--html", "report.json"}), 2);
}

TEST_F(DiagnoseCommand, SearchesBeyondTheRowsThatWereChosen) {
  const GemmInputs inputs = gaussian_inputs({8, 64, 320}, 1);
  const Quantized b = inputs.b.plain();
  const QuantizedView used = b.view().row_range(24, 16);
  const Matrix<float> c = gemm_bounds(quantized(inputs.a), used, {&kF32}).nearest;
  io::write_tensor_file(folder_ / "rank.safetensors",
                        {named("c", io::DType::f32, c), named("codes", io::DType::u8, Bytes(used.data))});
  EXPECT_EQ(diagnose({"gemm", "--a", ":a", "--b-q", ":b_q", "--rows", "16:32", "--c", "rank.safetensors:c"}), 1);
  EXPECT_THAT(result_.out, HasSubstr("rows 24 to 39, not those of rows 16 to 31"));
  EXPECT_EQ(diagnose({"gemm", "--a", ":a", "--b-q", ":b_q", "--rows", "24:40", "--c", "rank.safetensors:c"}), 0);
  EXPECT_EQ(diagnose({"layout", "--expected", ":b_q", "--rows", "0:16", "--actual", "rank.safetensors:codes"}), 1);
  EXPECT_THAT(result_.out, HasSubstr("rows 24 to 39 of the tensor"));
}

TEST_F(DiagnoseCommand, NamesTheProducerOfEveryRecordedOutput) {
  MXV_SKIP_WITHOUT_SHARED_DIR();
  const auto tensor = [](const std::string& producer, const std::string& name) {
    return (testing::shared_dir() / "vectors" / ("quant_" + producer + ".safetensors:" + name)).string();
  };
  for (const Convention& convention : conventions()) {
    if (convention.name.starts_with("aiter_hip")) continue;  // It runs only on an AMD GPU.
    for (const std::string values : {"normal", "ties"}) {
      const std::string name(convention.name);
      if (name == "ggml" && values == "ties") continue;  // It holds blocks on which ggml's behaviour is undefined.
      diagnose({"quant", "--input", tensor("inputs", values + ".x"), "--data", tensor(name, values + ".data"),
                "--scale", tensor(name, values + ".scale")});
      EXPECT_THAT(matches(), Contains(name)) << values;
    }
  }
}

}  // namespace
}  // namespace mxv::diagnose::test
