#include "sanitizer/twins.hpp"

#include <gmock/gmock.h>

namespace mxv::testing {
namespace {

Ran run_twin(const Twins& twins, bool faulty) {
  std::string code = twins.code;
  for (std::size_t open = 0; (open = code.find("{{")) != std::string::npos;) {
    const std::size_t bar = code.find('|', open);
    const std::size_t close = code.find("}}", bar);
    code.replace(open, close + 2 - open,
                 faulty ? code.substr(open + 2, bar - open - 2) : code.substr(bar + 1, close - bar - 1));
  }
  if (code.find(';') == std::string::npos) return run_kernel(assemble(code), twins.scene);
  const std::string head = R"(extern "C" __global__ void test(const unsigned* in, unsigned* out, unsigned* work) {)"
                           "const unsigned t = threadIdx.x, group = blockIdx.x;";
  return run_kernel(compile_hip(head + code + "}"), twins.scene);
}

TEST_P(Diagnostic, FiresOnTheFaultAndNotOnItsTwin) {
  const Ran faulty = run_twin(GetParam(), true);
  EXPECT_EQ(faulty.kinds(), GetParam().kinds) << faulty.messages();
  EXPECT_THAT(faulty.messages(), ::testing::HasSubstr(GetParam().says));
  const Ran sound = run_twin(GetParam(), false);
  EXPECT_TRUE(sound.completed);
  EXPECT_EQ(sound.messages(), "");
}

}  // namespace
}  // namespace mxv::testing
