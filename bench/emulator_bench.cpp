// The emulator alone, on one thread: our variants, Triton's kernels and, with MXVERIFY_AITER_DIR, a binary of aiter's.
#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <cstring>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "bench/builds.hpp"
#include "bench/ratio.hpp"
#include "fixtures/problem.hpp"
#include "hip/extension.h"
#include "worker/devices/library.hpp"

namespace mxv::bench {
namespace {

using worker::require_function;

constexpr unsigned kM = 256;
constexpr unsigned kN = 3072;
constexpr unsigned kK = 1536;

/// Kernel arguments by their offsets. Each may take up to 8 bytes.
using Arguments = std::map<std::size_t, std::uint64_t>;

/// One runtime library, in a namespace of its own so that two can be loaded, with a problem in its memory.
class Runtime {
 public:
  explicit Runtime(const Build& build)
      : runtime_(dlmopen(LM_ID_NEWLM, (build.folder / "lib/mxverify/libmxv_hip.so").c_str(), RTLD_NOW)) {
    if (runtime_ == nullptr || dlinfo(runtime_, RTLD_DI_LMID, &space_) != 0) throw std::runtime_error(dlerror());
    const fixtures::Problem problem = fixtures::generate({.shape = {kM, kN, kK}, .keep_b = true});
    const auto add = [&](const char* name, const auto& matrix) { upload(name, std::as_bytes(matrix.flat())); };
    add("a", problem.a);
    add("a_q", problem.a_q.data);
    add("a_scale", problem.a_q.scale);
    add("a_scale_sh", problem.a_scale_sh);
    add("b", problem.b);
    add("b_q", problem.b_q.data);
    add("b_scale", problem.b_q.scale);
    add("b_shuffle", problem.b_shuffle);
    add("b_scale_sh", problem.b_scale_sh);
    upload("c", std::vector<std::byte>(std::size_t{2} * kM * kN));
  }

  std::uint64_t operator[](const std::string& buffer) const { return buffers_.at(buffer); }

  void call_variant(const std::string& variant) const {
    void* library = dlmopen(space_, (private_lib_dir() / "variants/gfx950" / (variant + ".so")).c_str(), RTLD_NOW);
    if (library == nullptr) throw std::runtime_error(dlerror());
    using Address = std::uint64_t;
    const Runtime& at = *this;
    require_function<int(Address, Address, Address, Address, Address, int, int, int)>(library, "mxv_gemm")(
        at["a"], at["b_q"], at["b_shuffle"], at["b_scale_sh"], at["c"], kM, kN, kK);
  }

  /// In workgroups of four waves.
  void launch(const std::string& file, const std::string& symbol, std::array<unsigned, 2> grid, unsigned lds_bytes,
              const Arguments& arguments) {
    void*& function = functions_[file];
    if (void* module = nullptr; function == nullptr) {
      hip("hipModuleLoad", &module, file.c_str());
      hip("hipModuleGetFunction", &function, module, symbol.c_str());
    }
    std::array<std::byte, 384> block{};
    std::size_t size = block.size();
    for (const auto& [offset, value] : arguments) std::memcpy(&block.at(offset), &value, sizeof value);
    std::array<void*, 5> extra{reinterpret_cast<void*>(1), block.data(), reinterpret_cast<void*>(2), &size,
                               reinterpret_cast<void*>(3)};
    void* const null = nullptr;
    hip("hipModuleLaunchKernel", function, grid[0], grid[1], 1U, 256U, 1U, 1U, lds_bytes, null, null, extra.data());
  }

  void time(benchmark::State& state, const std::function<void(Runtime&)>& work, bool sanitize) {
    MXV_FUNCTION_OF(runtime_, mxv_emu_configure)(fmt::format(R"({{"sanitize": {}, "threads": 1}})", sanitize).c_str());
    // The first call loads and decodes the code.
    run(work);
    double instructions = 0;
    for ([[maybe_unused]] const auto step : state) instructions += run(work);
    state.counters["wave instructions"] = {instructions, benchmark::Counter::kIsRate};
  }

 private:
  template <class... Args>
  void hip(const char* name, Args... arguments) const {
    if (require_function<int(Args...)>(runtime_, name)(arguments...) != 0)
      throw std::runtime_error(fmt::format("{}: {}", name, MXV_FUNCTION_OF(runtime_, mxv_emu_take_report)()));
  }

  void upload(const std::string& name, std::span<const std::byte> bytes) {
    constexpr int kHostToDevice = 1;
    void* buffer = nullptr;
    hip("hipMalloc", &buffer, bytes.size());
    hip("hipMemcpy", buffer, bytes.data(), bytes.size(), kHostToDevice);
    buffers_[name] = reinterpret_cast<std::uint64_t>(buffer);
  }

  /// Gives the wave instructions.
  double run(const std::function<void(Runtime&)>& work) {
    work(*this);
    hip("hipDeviceSynchronize");
    const auto report = nlohmann::json::parse(MXV_FUNCTION_OF(runtime_, mxv_emu_take_report)());
    double instructions = 0;
    for (const auto& launch : report.at("launches")) instructions += launch.at("instructions").get<double>();
    return instructions;
  }

  void* runtime_;
  Lmid_t space_ = 0;
  std::map<std::string, std::uint64_t> buffers_;
  std::map<std::string, void*> functions_;
};

void launch_triton(Runtime& on, const std::string& name, std::array<unsigned, 2> grid, const Arguments& arguments) {
  static const testing::TempDir folder;
  static const testing::ProgramResult compiled =
      testing::run_program({python(), testing::source_dir() / "bench/triton_kernels.py", folder.path()});
  if (compiled.status != 0) throw std::runtime_error(compiled.err);
  on.launch(folder / (name + ".co"), name, grid, std::stoi(testing::read_text(folder / (name + ".lds"))), arguments);
}

void launch_triton_gemm(Runtime& on) {
  launch_triton(on, "gemm", {kM / 64, kN / 128},
                {{0, on["a_q"]},
                 {8, on["a_scale"]},
                 {16, on["b_q"]},
                 {24, on["b_scale"]},
                 {32, on["c"]},
                 {40, kM},
                 {44, kN},
                 {48, kK}});
}

void launch_bf16_gemm(Runtime& on) {
  launch_triton(on, "bf16_gemm", {kM / 64, kN / 128}, {{0, on["a"]}, {8, on["b"]}, {16, on["c"]}, {24, kN}, {28, kK}});
}

/// The emulator must follow which wave reads which bytes of C.
void launch_in_place(Runtime& on) {
  launch_triton(on, "add", {kM * kN / 2048, 1}, {{0, on["c"]}, {8, on["b"]}, {16, on["c"]}, {24, kM * kN}});
}

/// Fills C from two parts of B.
void launch_elementwise(const std::string& name, Runtime& on) {
  constexpr unsigned kCount = kM * kN;
  launch_triton(on, name, {kCount / 2048, 1},
                {{0, on["b"]}, {8, on["b"] + std::uint64_t{2} * kCount}, {16, on["c"]}, {24, kCount}});
}

/// worker/adapters/aiter_f4gemm.cpp says what the arguments are.
void launch_aiter(const std::string& checkout, Runtime& on) {
  const std::string name = "f4gemm_bf16_per1x32Fp4_BpreShuffle_64x128";
  const Arguments arguments{{0x000, on["c"]},
                            {0x020, on["a_q"]},
                            {0x030, on["b_shuffle"]},
                            {0x040, std::bit_cast<std::uint32_t>(1.0F)},
                            {0x080, kN},
                            {0x0a0, kK},
                            {0x0c0, kK},
                            {0x0e0, kM},
                            {0x0f0, kN},
                            {0x100, kK},
                            {0x110, on["a_scale_sh"]},
                            {0x120, on["b_scale_sh"]},
                            {0x130, kK / 32},
                            {0x150, kK / 32}};
  on.launch(fmt::format("{}/hsa/gfx950/f4gemm/{}.co", checkout, name), fmt::format("_ZN5aiter41{}E", name),
            {kN / 128, kM / 64}, 0, arguments);
}

void add(const std::string& workload, const std::function<void(Runtime&)>& work) {
  const auto add_run = [&](const std::string& name, const Build& build, bool sanitize) {
    const auto run = [=](benchmark::State& state) {
      static std::map<std::string, Runtime> runtimes;
      runtimes.try_emplace(build.suffix, build).first->second.time(state, work, sanitize);
    };
    benchmark::RegisterBenchmark(name.c_str(), run)->UseRealTime()->Apply(timed<9>);
  };
  const std::string sanitized = "emulate_" + workload;
  for (const Build& build : builds()) add_run(sanitized + build.suffix, build, true);
  add_run(sanitized + "_unwatched", builds().front(), false);
  const Ratio ratios[] = {{sanitized, sanitized + "_unwatched", "the cost of the sanitizers"},
                          {sanitized + kOtherSuffix, sanitized, "the other build's emulation"}};
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const std::string variant : {"fused", "splitk", "splitk-lds", "blocked", "external-quant"})
    add(variant, [variant](Runtime& on) { on.call_variant(variant); });
  add("triton_gemm", launch_triton_gemm);
  add("triton_bf16_gemm", launch_bf16_gemm);
  add("triton_in_place", launch_in_place);
  for (const std::string name : {"add", "gated_silu"}) add("triton_" + name, std::bind_front(launch_elementwise, name));
  if (const auto aiter = environment_value("MXVERIFY_AITER_DIR")) add("aiter", std::bind_front(launch_aiter, *aiter));
  return true;
}();

}  // namespace
}  // namespace mxv::bench
