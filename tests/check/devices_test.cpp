#include <cstdlib>

#include "checking.hpp"
#include "support/install_paths.hpp"

namespace mxv::check {
namespace {

class Devices : public Checking {
 protected:
  ~Devices() override { unsetenv("MXVERIFY_HIP_LIBRARY"); }

  /// The path of a real GPU, with our runtime in the place of ROCm's.
  Checked check_as_hardware(Words arguments) {
    setenv("MXVERIFY_HIP_LIBRARY", (private_lib_dir() / "libmxv_hip.so").c_str(), 1);
    arguments.insert(arguments.end(), {"--device", "hip", "--shape", "5x32x192"});
    return check(arguments);
  }
};

TEST_F(Devices, AMissingGpuIsUnchecked) {
  if (std::filesystem::exists("/dev/kfd") || std::filesystem::exists("/dev/nvidiactl"))
    GTEST_SKIP() << "there is a GPU";
  folder.write("kernel.cu", "");
  for (const Words& arguments : {Words{"fused", "--device", "hip"}, Words{"--device", "cuda"}, Words{"kernel.cu"}}) {
    const Checked checked = check(arguments);
    EXPECT_EQ(checked.status, 3);
    EXPECT_THAT(checked.out, HasSubstr("no device"));
  }
  setenv("MXVERIFY_DEVICE", "hip", 1);
  EXPECT_EQ(check({"fused"}).status, 3);
  EXPECT_EQ(check({"fused", "--device", "emulator", "--shape", "1x16x64"}).status, 0);
  setenv("MXVERIFY_DEVICE", "tpu", 1);
  EXPECT_EQ(check({"fused"}).status, 2);
}

TEST_F(Devices, ARightKernelPassesWithOnlyHipCalls) {
  const Checked checked = check_as_hardware({"external-quant"});
  EXPECT_EQ(checked.status, 0) << checked.out;
  EXPECT_EQ(checked.target().at("sanitized"), false);
}

TEST_F(Devices, GuardZonesAndPoisonShowStrayAndMissingStores) {
  const Checked checked = check_as_hardware({starter_with({"if (row < m)", "if (row > 0)"})});
  EXPECT_THAT(checked.kinds(), ElementsAre("out-of-bounds", "unwritten-output")) << checked.out;
}

TEST_F(Devices, DoctorSaysWhatIsThere) {
  const auto result = testing::run_mxverify({"doctor"});
  EXPECT_EQ(result.status, 0) << result.out;
  EXPECT_THAT(result.out, HasSubstr("found    emulator"));
  const auto without =
      testing::run_program({"/usr/bin/env", "MXVERIFY_CLANG=/no/clang", install_root() / "bin/mxverify", "doctor"});
  EXPECT_THAT(without.out, HasSubstr("missing  HIP compiler"));
}

}  // namespace
}  // namespace mxv::check
