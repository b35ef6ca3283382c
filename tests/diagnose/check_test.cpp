#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "testing/testing.hpp"

namespace mxv::diagnose {
namespace {

struct Planted {
  const char* fault;
  const char* cause;
  bool in_quantizer = false;
  const char* shape = "3x48x320";  ///< Null for the quick suite, which shrinks the case.
};

class CheckNames : public ::testing::TestWithParam<Planted> {};

TEST_P(CheckNames, TheCause) {
  const Planted& planted = GetParam();
  const testing::TempDir folder;
  std::vector<std::string> words{
      "check",    (testing::source_dir() / "tests/diagnose/faulty.hip").string(),
      "--json",   "report.json",
      "--cflags", std::string(planted.in_quantizer ? "-DQUANTIZER " : "") + "-DFAULT=" + planted.fault};
  if (planted.shape != nullptr) words.insert(words.end(), {"--shape", planted.shape, "--values", "normal"});
  const testing::ProgramResult result = testing::run_mxverify(words, folder.path());
  ASSERT_EQ(result.status, 1) << result.out << result.err;

  const auto report = nlohmann::json::parse(testing::read_text(folder / "report.json"));
  int mismatches = 0;
  for (const auto& finding : report["targets"][0]["findings"]) {
    if (finding["kind"] != "mismatch") continue;
    ++mismatches;
    EXPECT_EQ(finding["cause"], planted.cause) << result.out;
  }
  EXPECT_GT(mismatches, 0) << result.out;
}

INSTANTIATE_TEST_SUITE_P(
    OfAFaultyKernel, CheckNames,
    ::testing::Values(Planted{"ties_away", "aiter_pre975"}, Planted{"floor_rule", "ocp_gfloat"},
                      Planted{"bias_off_by_one", "constant-factor"}, Planted{"swapped_nibbles", "nibbles-swapped"},
                      Planted{"row_major_scales", "row_major", false, nullptr},
                      Planted{"unpadded_stride", "unpadded-stride"}, Planted{"swapped_scales", "scales-swapped"},
                      Planted{"shuffled_weights", "row_major"}, Planted{"dropped_tail", "k-range"},
                      Planted{"truncated_output", "output-truncated"}, Planted{"bf16_partials", "bf16-partials"},
                      Planted{"unquantized_a", "unquantized-a"}, Planted{"floor_rule", "ocp_gfloat", true, nullptr},
                      Planted{"bias_off_by_one", "scale-offset", true}, Planted{"row_major_scales", "row_major", true}),
    [](const auto& test) { return std::string(test.param.in_quantizer ? "quantizer_" : "") + test.param.fault; });

}  // namespace
}  // namespace mxv::diagnose
