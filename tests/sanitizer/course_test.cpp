// A fault must show though earlier workgroups on the same thread were sound, and have spared the sanitizers its start.

#include <fmt/core.h>

#include <random>
#include <set>

#include "sanitizer/twins.hpp"
#include "tools/sanitizer/footprint.hpp"

namespace mxv::testing {
namespace {

constexpr uint32_t kWorkgroups = 6;

Scene scene_of(uint32_t threads) {
  return {.output_words = std::size_t{kWorkgroups} * threads,
          .zero_workspace = false,
          .workgroups = kWorkgroups,
          .threads = threads,
          .settings = {.threads = 1}};
}

std::string store_v2(uint32_t threads) {
  return fmt::format("\n s_mul_i32 s20, s2, {}\n v_add_u32 v30, s20, v1\n s_nop 1\n global_store_dword v30, v2, s[6:7]",
                     4 * threads);
}

std::vector<Twins> twins() {
  // Sets SCC in workgroup 4, and in the twin in none.
  const std::string odd = "s_cmp_eq_u32 s2, {{4|9}}\n";
  const std::string store = store_v2(64);
  const std::string in_workgroup = "workgroup (4, 0, 0)";
  std::vector<Twins> all{
      {"AWaitThatIsSkipped", {"missing-wait"}, in_workgroup, "global_load_dword v3, v1, s[4:5]\n" + odd + R"(
        s_cbranch_scc1 late
        s_waitcnt vmcnt(0)
      late:
        v_mov_b32 v5, v3)"},
      {"ANopThatIsSkipped", {"hazard"}, in_workgroup, odd + R"(
        v_readfirstlane_b32 s10, v1
        s_cbranch_scc1 late
        s_nop 7
      late:
        v_readlane_b32 s11, v0, s10)"},
      {"ABranchThatAKnownBitMostlyDecides", {"uninitialized"}, "a branch depends on", odd + R"(
        s_cselect_b32 vcc_lo, 0, 1
        s_cbranch_vccnz next
      next:)"},
      {"OtherLanes",
       {"uninitialized"},
       "(v2)",
       odd + "s_cselect_b64 exec, -2, -1\n v_mov_b32 v2, 0\n s_mov_b64 exec, -1" + store},
      {"AnotherLdsAddressInOneLane",
       {"uninitialized"},
       "LDS that was never written (LDS+256)",
       "ds_write_b32 v1, v0\n v_mov_b32 v3, v1\n" + odd + R"(
        s_cselect_b32 s10, 256, 0
        v_writelane_b32 v3, s10, 37
        ds_read_b32 v2, v3
        s_waitcnt lgkmcnt(0))" +
           store},
      {"ALoadOfUndefinedMemory", {"uninitialized"}, "work+0", odd + R"(
        s_cselect_b64 s[10:11], s[8:9], s[4:5]
        global_load_dword v2, v1, s[10:11]
        s_waitcnt vmcnt(0))" + store},
      {"AStrayLoadThatIsUsed", {"out-of-bounds"}, "a load out of bounds", odd + R"(
        s_cselect_b32 s10, 4096, 0
        v_add_u32 v3, s10, v1
        global_load_dword v2, v3, s[4:5]
        s_waitcnt vmcnt(0))" + store},
      {"AValueThatLeavesTheOutcomeOpen", {"unspecified?"}, "exponent field is 255", odd + R"(
        s_cselect_b32 s10, 0x7f800000, 1.0
        v_mov_b32 v3, s10
        v_mov_b32 v2, 0
        s_waitcnt vmcnt(0)
        v_cvt_scalef32_pk_fp4_f32 v2, v0, v0, v3)" + store},
      {"AMaskThatLetsATaintThrough",
       {"uninitialized"},
       "(v3)",
       odd + "s_cselect_b32 s10, 1, 0\n v_and_b32 v2, s10, v3" + store},
      {"ATaintThatOnlyOneWorkgroupStores", {"uninitialized"}, "(v2)", odd + R"(
        s_mov_b64 s[12:13], s[6:7]
        s_cselect_b32 s14, 256, 0
        s_mov_b32 s15, 0x20000
        buffer_store_dword v2, v1, s[12:15], 0 offen)"},
      {"AnotherPlaceInScratch",
       {"uninitialized"},
       "a local that was never written",
       "scratch_store_dword off, v0, off\n" + odd + R"(
        s_cselect_b32 s10, 4, 0
        scratch_load_dword v2, off, s10
        s_waitcnt vmcnt(0))" +
           store},
      {"AnotherIndexedRegister", {"uninitialized"}, "(v4)", "v_mov_b32 v3, 0\n" + odd + R"(
        s_cselect_b32 s10, 1, 0
        s_set_gpr_idx_on s10, gpr_idx(SRC0)
        v_mov_b32 v2, v3
        s_set_gpr_idx_off)" + store}};
  for (Twins& each : all) each.scene = scene_of(64);
  all.push_back({"WavesThatWriteOtherValues",
                 {"lds-race"},
                 in_workgroup,
                 odd + R"(
        s_cselect_b32 s10, -1, 0
        v_and_b32 v3, s10, v0
        v_and_b32 v4, 255, v1
        ds_write_b32 v4, v3)",
                 scene_of(128)});
  return all;
}

INSTANTIATE_TEST_SUITE_P(LateWorkgroup, Diagnostic, ::testing::ValuesIn(twins()), name_of_twins);

TEST(Course, AFaultIsFoundAgainInTheNextLaunch) {
  WatchedDevice device;
  const std::array buffers{device.allocate(256), device.allocate(256), device.allocate(256)};
  device.mark_defined(buffers[0], 256);
  emulator::Module& module = device.load(assemble("global_load_dword v3, v1, s[4:5]\n v_mov_b32 v5, v3"));
  for (int launch = 0; launch < 2; ++launch) {
    device.launch({&module, module.find_kernel("test"), {1}, {64}, 0, std::as_bytes(std::span(buffers))});
    EXPECT_NE(device.take_report().find(FindingKind::missing_wait), nullptr) << launch;
  }
}

TEST(Course, ARecordedFootprintEqualsOneThatIsWorkedOutAgain) {
  emulator::Row offsets = row_of([](unsigned lane) { return 4 * lane; });
  const emulator::Access access{.lanes = emulator::kAllLanes, .size = 4, .offsets = {128, &offsets}};
  const sanitizer::Footprint recorded = sanitizer::FootprintCache().of(access, 4096);
  const sanitizer::Footprint again = sanitizer::FootprintCache().of(access, 4096);
  EXPECT_TRUE(again == recorded);
  EXPECT_EQ(again.hash(), recorded.hash());
  offsets[37] = 0;
  EXPECT_FALSE(sanitizer::FootprintCache().of(access, 4096) == recorded);
}

/// A sound kernel of two waves, except that here and there one workgroup does something else.
class RandomKernel {
 public:
  explicit RandomKernel(unsigned seed) : random_(seed) {
    // A coherent load forces the pass in order, in which no workgroup stands for another.
    add("s_load_dword s10, s[4:5], 0\n s_waitcnt lgkmcnt(0)\n s_cmp_eq_u32 s10, 0\n s_cbranch_scc1 apart");
    add("global_load_dword v2, v1, s[8:9] sc1\n s_waitcnt vmcnt(0)\n apart:");
    for (unsigned number = 2; number < 6; ++number) mostly(fmt::format("v_mov_b32 v{}, v0", number));
    add("ds_write_b32 v1, v0");
    synchronize();
    for (int count = 0; count < 10; ++count) add_statement();
    add(store_v2(128));
  }

  const std::string& code() const { return code_; }

 private:
  void add(const std::string& lines) { code_ += lines + "\n"; }
  unsigned below(unsigned limit) { return random_() % limit; }
  void pick_workgroup() { add(fmt::format("s_cmp_eq_u32 s2, {}", 1 + below(10 * kWorkgroups))); }

  void mostly(const std::string& line) {
    pick_workgroup();
    const std::size_t label = code_.size();
    add(below(2) == 0 || line.starts_with("s_")
            ? fmt::format("s_cbranch_scc1 past{0}\n {1}\n past{0}:", label, line)
            : fmt::format("s_cselect_b64 exec, 15, -1\n {}\n s_mov_b64 exec, -1", line));
  }

  void synchronize() {
    mostly("s_waitcnt lgkmcnt(0)");
    mostly("s_barrier");
  }

  void add_statement() {
    const unsigned number = 2 + below(4);
    const unsigned kind = below(4);
    pick_workgroup();
    if (kind == 0) {
      add("s_cselect_b64 s[10:11], s[8:9], s[4:5]");
      mostly(fmt::format("global_load_dword v{}, v1, s[10:11]", number));
      mostly("s_waitcnt vmcnt(0)");
    } else if (kind == 1) {
      mostly(fmt::format("v_add_u32 v{}, v{}, v0", number, 2 + below(4)));
    } else {
      add(fmt::format("s_mov_b32 s11, {}\n s_cselect_b32 s10, 1024, s11\n v_xor_b32 v7, s10, v1", 256 * below(2)));
      mostly(fmt::format(fmt::runtime(kind == 2 ? "ds_write_b32 v7, v{}" : "ds_read_b32 v{}, v7"), number));
      synchronize();
    }
  }

  std::mt19937 random_;
  std::string code_;
};

TEST(Course, RandomKernelsGetTheFindingsOfAPassInOrder) {
  std::set<std::string> kinds;
  unsigned sound = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    const RandomKernel kernel(seed);
    const std::vector<std::byte> code_object = assemble(kernel.code());
    Scene scene = scene_of(128);
    const Ran in_order = run_kernel(code_object, scene);
    scene.input[0] = 0;
    ASSERT_EQ(run_kernel(code_object, scene).messages(), in_order.messages()) << kernel.code();
    for (const std::string& kind : in_order.kinds()) kinds.insert(kind);
    sound += in_order.findings.empty() ? 1 : 0;
  }
  EXPECT_GT(sound, 10);
  for (const char* kind : {"lds-race", "missing-wait", "uninitialized"}) EXPECT_TRUE(kinds.contains(kind)) << kind;
}

}  // namespace
}  // namespace mxv::testing
