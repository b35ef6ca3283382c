#include "emulator/test_kernel.hpp"

#include <fmt/core.h>

#include <cstring>
#include <set>
#include <stdexcept>

#include "support/install_paths.hpp"
#include "testing/testing.hpp"

namespace mxv::testing {
namespace {

using emulator::Row;

constexpr const char* kKernelFrame = R"(
  .text
  .globl test
  .p2align 8
  .type test,@function
test:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dwordx2 s[8:9], s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  s_nop 7
  {}
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel test
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_group_segment_fixed_size 4096
    .amdhsa_private_segment_fixed_size 64
    .amdhsa_next_free_vgpr 192
    .amdhsa_next_free_sgpr 64
    .amdhsa_accum_offset 160
    .amdhsa_float_denorm_mode_32 3
  .end_amdhsa_kernel
  .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {{.name: test, .symbol: test.kd, .kernarg_segment_size: 24, .kernarg_segment_align: 8, .wavefront_size: 64,
     .group_segment_fixed_size: 4096, .private_segment_fixed_size: 64, .sgpr_count: 64, .vgpr_count: 192,
     .max_flat_workgroup_size: 256}}
  .end_amdgpu_metadata
)";

std::vector<std::byte> build(const std::string& name, const std::string& source, std::vector<std::string> command) {
  const TempDir folder;
  command.insert(command.begin(), MXV_CLANG);
  command.insert(command.end(), {folder.write(name, source), "-o", folder / "test.co"});
  const ProgramResult result = run_program(command);
  if (result.status != 0) throw std::runtime_error(result.err);
  const std::string bytes = read_text(folder / "test.co");
  const auto view = std::as_bytes(std::span(bytes));
  return {view.begin(), view.end()};
}

std::string with_rows(const std::string& body, unsigned inputs, unsigned results) {
  std::string text;
  for (unsigned row = 0; row < inputs; ++row) {
    text += fmt::format("v_add_u32 v2, {}, v1\nglobal_load_dword v{}, v2, s[4:5]\n", 256 * row, 10 + row);
  }
  text += "s_waitcnt vmcnt(0)\n" + body + "\ns_mov_b64 exec, -1\n";
  for (unsigned row = 0; row < results; ++row) {
    text += fmt::format("v_add_u32 v2, {}, v1\nglobal_store_dword v2, v{}, s[6:7]\n", 256 * row, 100 + row);
  }
  return text;
}

}  // namespace

std::vector<std::byte> assemble(const std::string& body) {
  return build("test.s", fmt::format(fmt::runtime(kKernelFrame), body),
               {"--target=amdgcn-amd-amdhsa", "-mcpu=gfx950", "-nogpulib"});
}

std::vector<std::byte> compile_hip(const std::string& source, const std::vector<std::string>& flags) {
  std::vector<std::string> command{"--config=" + (share_dir() / "hip.cfg").string(),
                                   "--offload-arch=gfx950",
                                   "--cuda-device-only",
                                   "-O2",
                                   "-gline-tables-only",
                                   "-xhip"};
  command.insert(command.end(), flags.begin(), flags.end());
  return build("test.hip", "#include <hip/hip_runtime.h>\n#line 1\n" + source, command);
}

std::vector<std::string> Ran::kinds() const {
  std::set<std::string> names;
  for (const auto& finding : findings)
    names.insert(std::string(name_of(finding.kind)) + (finding.severity == Severity::error ? "" : "?"));
  return {names.begin(), names.end()};
}

std::string Ran::messages() const {
  std::string text;
  for (const auto& finding : findings) text += std::string(name_of(finding.kind)) + ": " + finding.message + "\n";
  return text;
}

Ran run_kernel(const std::vector<std::byte>& code_object, const Scene& scene) {
  constexpr std::size_t kWorkspaceBytes = 4096;
  WatchedDevice device;
  device.settings() = scene.settings;
  const std::size_t output_bytes = 4 * scene.output_words;
  const std::array buffers{device.allocate(4 * scene.input.size()), device.allocate(output_bytes),
                           device.allocate(kWorkspaceBytes)};
  device.copy(buffers[0], scene.input.data(), 4 * scene.input.size());
  if (scene.zero_workspace) device.fill(buffers[2], std::array{std::byte{0}}, kWorkspaceBytes);
  device.describe(buffers[0], "in", true);
  device.describe(buffers[1], "out", false);
  device.describe(buffers[2], "work", false);

  emulator::Module& module = device.load(code_object);
  Ran ran;
  ran.completed = device
                      .launch({&module,
                               module.find_kernel("test"),
                               {scene.workgroups},
                               {scene.threads},
                               0,
                               std::as_bytes(std::span(buffers))})
                      .completed;
  ran.output.resize(scene.output_words);
  device.copy(ran.output.data(), buffers[1], output_bytes);
  device.inspect_output(buffers[1], output_bytes, nullptr, nullptr);
  Activity report = device.take_report();
  ran.findings = std::move(report.findings);
  ran.counts = report.launches.front();
  return ran;
}

Snippet::Snippet(const std::string& body, unsigned inputs, unsigned results)
    : code_object_(assemble(with_rows(body, inputs, results))), results_(results) {}

std::vector<Row> Snippet::operator()(const std::vector<Row>& inputs) const {
  Scene scene{
      .input = {}, .output_words = std::size_t{results_} * emulator::kWaveSize, .settings = {.sanitize = false}};
  for (const Row& row : inputs) scene.input.insert(scene.input.end(), row.begin(), row.end());
  const Ran ran = run_kernel(code_object_, scene);
  if (!ran.completed || !ran.findings.empty()) throw std::runtime_error(ran.messages());
  std::vector<Row> results(results_);
  std::memcpy(static_cast<void*>(results.data()), ran.output.data(), 4 * ran.output.size());
  return results;
}

Row uniform(uint32_t value) {
  return row_of([=](unsigned) { return value; });
}

uint32_t compute(const std::string& body, const Words& inputs) {
  std::vector<Row> rows;
  for (const uint32_t value : inputs) rows.push_back(uniform(value));
  return Snippet(body, inputs.size(), 1)(rows)[0][0];
}

}  // namespace mxv::testing
