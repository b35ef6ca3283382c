#include <gmock/gmock.h>

#include "emulator/isa_report.hpp"
#include "emulator/loader/disassembler.hpp"
#include "emulator/test_kernel.hpp"
#include "testing/testing.hpp"

namespace mxv::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Loader, NamesTheProcessorOfForeignCode) {
  const auto bundle = compile_hip("__global__ void k() {}", {"--no-offload-arch=gfx950", "--offload-arch=gfx942"});
  EXPECT_THAT([&] { emulator::survey(bundle); }, ThrowsMessage<emulator::LoadError>(HasSubstr("gfx942")));
}

TEST(Loader, RefusesEveryTruncation) {
  const std::vector<std::byte> whole = assemble("");
  for (std::size_t size = 0; size < whole.size(); size += 37) {
    EXPECT_THROW(emulator::survey(std::span(whole).first(size)), emulator::LoadError) << size;
  }
}

TEST(Loader, ALiteralWithNoBytesLeftIsNoInstruction) {
  using Code = std::vector<uint32_t>;
  for (const Code& code : {Code{0x7E0002FF}, Code{0xD3AC0000, 0x000218FF, 0xD3AD0C14, 0x82021104},
                           Code{0xD3AC0000, 0x0002190D, 0xD3AD0C14, 0x83FE1104}}) {
    std::vector<emulator::DisassembledLine> lines;
    emulator::loader::disassemble(std::as_bytes(std::span(code)), 0, lines);
    EXPECT_EQ(lines.at(0).text, "");
  }
}

TEST(Loader, FindsTheSizeOfAnImage) {
  for (const auto& image : {assemble(""), compile_hip("__global__ void k() {}", {"--offload-compress"})}) {
    EXPECT_EQ(emulator::image_at(image.data()).size(), image.size());
  }
}

std::string write_code_object(const TempDir& folder, const std::string& body) {
  const std::vector<std::byte> bytes = assemble(body);
  return folder.write("kernel.co", {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

TEST(IsaCommand, ListsWhatIsModelledWithItsEvidence) {
  const ProgramResult result = run_mxverify({"isa"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, HasSubstr("v_mfma_scale_f32_16x16x128_f8f6f4"));
  EXPECT_THAT(result.out, HasSubstr("Evidence: The ISA guide"));
}

TEST(IsaCommand, ExitsWithThreeForAFileThatHoldsSomethingUnsupported) {
  const TempDir folder;
  EXPECT_EQ(run_mxverify({"isa", write_code_object(folder, "v_mov_b32 v2, 0")}).status, 0);
  const ProgramResult result = run_mxverify({"isa", write_code_object(folder, "s_sendmsg 1")});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, HasSubstr("s_sendmsg is not modelled"));
}

TEST(IsaCommand, CompilesSourceAndRefusesOtherFiles) {
  const TempDir folder;
  const auto source =
      folder.write("k.hip", "#include <hip/hip_runtime.h>\n__global__ void halve(float* x) { *x /= 2; }");
  EXPECT_THAT(run_mxverify({"isa", source}).out, HasSubstr("halve"));
  EXPECT_EQ(run_mxverify({"isa", folder.write("bad.hip", "not C++")}).status, 3);
  EXPECT_EQ(run_mxverify({"isa", folder.write("text.co", "not a code object")}).status, 2);
  EXPECT_EQ(run_mxverify({"isa", folder / "missing.co"}).status, 2);
}

}  // namespace
}  // namespace mxv::testing
