// The compiler as a witness: one source, compiled for the host and for gfx950, must compute the same on both. The
// sanitizers must have nothing to say about any of it.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <hip/hip_runtime_api.h>

#include "hip/extension.h"
#include "hip/hip_program.hpp"
#include "support/shell.hpp"
#include "witness/random.hpp"

namespace mxv::witness {
namespace {

namespace fs = std::filesystem;
using namespace ::testing;

bool agree(const Slot& slot, uint64_t host, uint64_t device) {
  if (host == device) return true;
  if (slot.exponent_bits == 0) return false;
  const uint64_t sign = uint64_t{1} << (slot.exponent_bits + slot.mantissa_bits);
  const uint64_t infinity = sign - (uint64_t{1} << slot.mantissa_bits);
  const auto is_nan = [&](uint64_t bits) { return (bits & ~sign) > infinity; };
  if (is_nan(host) || is_nan(device)) return is_nan(host) && is_nan(device);
  return std::max(host, device) - std::min(host, device) <= slot.ulps;
}

std::string describe(const Input& input) {
  std::string text;
  for (int i = 0; i < 3; ++i) {
    text += fmt::format("\n  {}: integer {:#x}, f64 {:a}, f32 {:a}, f16 {:#x}, bf16 {:#x}", "abc"[i], input.integer[i],
                        input.f64[i], input.f32[i], input.f16[i], input.bf16[i]);
  }
  return text;
}

std::vector<uint64_t> run_on_device(const Function& function, const std::vector<Input>& inputs, int slots) {
  std::vector<uint64_t> results(slots * kInputCount);
  const std::size_t input_bytes = inputs.size() * sizeof(Input);
  const std::size_t result_bytes = results.size() * sizeof(uint64_t);
  Input* device_inputs = nullptr;
  uint64_t* device_results = nullptr;
  hipMalloc(&device_inputs, input_bytes);
  hipMalloc(&device_results, result_bytes);
  hipMemcpy(device_inputs, inputs.data(), input_bytes, hipMemcpyHostToDevice);
  function.launch(device_inputs, device_results);
  mxv_emu_inspect_output(device_results, result_bytes, nullptr, nullptr);
  hipMemcpy(results.data(), device_results, result_bytes, hipMemcpyDeviceToHost);
  hipFree(device_inputs);
  hipFree(device_results);
  EXPECT_EQ(hipGetLastError(), hipSuccess);
  return results;
}

/// The sanitizers' findings, or else the first disagreement of each expression.
std::vector<std::string> disagreements(const Function& function, const std::vector<Input>& inputs) {
  std::vector<uint64_t> host((kMostSlots + 1) * kInputCount);
  std::vector<Slot> slots(kMostSlots);
  slots.resize(function.run_on_host(inputs.data(), host.data(), slots.data()));
  const std::vector<uint64_t> device = run_on_device(function, inputs, static_cast<int>(slots.size()));
  std::vector<std::string> faults = testing::take_findings();
  for (std::size_t slot = 0; slot < slots.size() && (slot > 0 || faults.empty()); ++slot) {
    for (std::size_t at = slot * kInputCount; at < (slot + 1) * kInputCount; ++at) {
      if (agree(slots[slot], host[at], device[at])) continue;
      faults.push_back(fmt::format("{} is {:#x} on the host and {:#x} emulated, for input {}{}", slots[slot].text,
                                   host[at], device[at], at % kInputCount, describe(inputs[at % kInputCount])));
      break;
    }
  }
  return faults;
}

fs::path corpus() { return testing::source_dir() / "tests/witness/corpus"; }

std::vector<std::string> disagreements(const fs::path& source, int level, uint64_t seed) {
  const testing::HipLibrary library(
      source, {fmt::format("-O{}", level), "-Xarch_host", "-O0", "-ffp-contract=off", "-fwrapv", "-w", "-I", corpus()});
  const std::vector<Input> inputs = random_inputs(seed);
  std::vector<std::string> faults;
  const Function* function = library.function<const Function*()>("witness_functions")();
  EXPECT_NE(function, nullptr);
  for (; function != nullptr; function = function->next) {
    for (const auto& fault : disagreements(*function, inputs)) faults.push_back(function->name + (": " + fault));
  }
  return faults;
}

void expect_agreement(const fs::path& source, int level, uint64_t seed) {
  for (const auto& fault : disagreements(source, level, seed)) ADD_FAILURE() << "seed " << seed << ", " << fault;
}

/// MXVERIFY_WITNESS_SEED and MXVERIFY_WITNESS_PROGRAMS make a longer or another run.
uint64_t setting(const char* name, uint64_t otherwise) {
  const auto value = environment_value(name);
  return value ? std::stoull(*value) : otherwise;
}

class AtEachLevel : public TestWithParam<int> {};

TEST_P(AtEachLevel, TheCorpusAgrees) {
  expect_agreement(corpus() / "all.hip", GetParam(), setting("MXVERIFY_WITNESS_SEED", 0) * 4 + GetParam());
}

TEST_P(AtEachLevel, RandomExpressionsAgree) {
  const testing::TempDir folder;
  const uint64_t first = setting("MXVERIFY_WITNESS_SEED", 0);
  for (uint64_t program = first; program < first + setting("MXVERIFY_WITNESS_PROGRAMS", 1); ++program) {
    const uint64_t seed = program * 4 + GetParam();
    expect_agreement(folder.write("random.hip", random_witness(seed)), GetParam(), seed);
  }
}

INSTANTIATE_TEST_SUITE_P(Witness, AtEachLevel, Range(0, 4),
                         [](const auto& test) { return fmt::format("O{}", test.param); });

TEST(Witness, NoticesOneWrongBitInOneLane) {
  const testing::TempDir folder;
  const auto source = folder.write("planted.hip", R"(
    #include "witness.hpp"
    struct Planted {
      static BOTH void run(Thread& t) {
        SAME(t.index == 77 ? 1 : 0, 0), SAME(-0.0f, 0.0f), NEAR(1, 0x1.000004p0f, 1.0f), NEAR(2, 0x1.000004p0f, 1.0f);
      }
    };
    WITNESS(Planted);)");
  EXPECT_THAT(disagreements(source, 1, 0), ElementsAre(HasSubstr("for input 77"), HasSubstr("0x80000000 emulated"),
                                                       HasSubstr("0x3f800002 emulated")));
}

}  // namespace
}  // namespace mxv::witness
