// `mxverify check` on an NVIDIA GPU, and without one.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "gpu.hpp"
#include "testing/testing.hpp"

namespace mxv::cuda {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

std::string planted_file() { return testing::source_dir() / "tests/cuda/planted.cu"; }

TEST(CheckOnCuda, CannotCheckWithoutAGpu) {
  if (gpu_generation() != 0) GTEST_SKIP() << "needs a machine with no NVIDIA GPU";
  const testing::TempDir folder;
  for (const auto& arguments :
       {std::vector<std::string>{"check", "auto", "--device", "cuda"}, {"check", planted_file()}}) {
    const auto result = testing::run_mxverify(arguments, folder.path());
    EXPECT_EQ(result.status, 3);
    EXPECT_THAT(result.out + result.err, HasSubstr("no device"));
  }
}

TEST(CheckOnCuda, PassesARightCuFile) {
  MXV_SKIP_WITHOUT_HOPPER();
  const testing::TempDir folder;
  const auto result = testing::run_mxverify({"check", planted_file()}, folder.path());
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

struct Planted {
  const char* fault;
  const char* key;
  const char* named;
};

class PlantedOnCuda : public ::testing::TestWithParam<Planted> {};

TEST_P(PlantedOnCuda, IsCaughtAndNamed) {
  MXV_SKIP_WITHOUT_HOPPER();
  const testing::TempDir folder;
  const auto result =
      testing::run_mxverify({"check", planted_file(), "--cflags", std::string("-DFAULT=") + GetParam().fault, "--shape",
                             "33x64x256", "--values", "normal", "--timeout", "3", "--json", "report.json"},
                            folder.path());
  ASSERT_EQ(result.status, 1) << result.out << result.err;
  const auto report = nlohmann::json::parse(testing::read_text(folder / "report.json"));
  std::vector<nlohmann::json> names;
  for (const auto& finding : report["targets"][0]["findings"]) names.push_back(finding[GetParam().key]);
  EXPECT_THAT(names, Contains(GetParam().named)) << result.out;
}

INSTANTIATE_TEST_SUITE_P(
    Faults, PlantedOnCuda,
    ::testing::Values(Planted{"ties_away", "cause", "aiter_pre975"}, Planted{"row_major_scales", "cause", "row_major"},
                      Planted{"truncates", "cause", "output-truncated"},
                      Planted{"skips_a_row", "kind", "unwritten-output"}, Planted{"overruns", "kind", "out-of-bounds"},
                      Planted{"writes_a", "kind", "input-modified"}, Planted{"wild_store", "kind", "out-of-bounds"},
                      Planted{"traps", "kind", "crash"}, Planted{"stalls", "kind", "hang"},
                      Planted{"caches", "kind", "stale-state"}),
    [](const auto& info) { return info.param.fault; });

}  // namespace
}  // namespace mxv::cuda
