#include <fmt/core.h>
#include <gtest/gtest.h>

#include "emulator/plain_formats.hpp"
#include "emulator/test_kernel.hpp"

namespace mxv::testing {
namespace {

using emulator::Row;

/// Makes s[12:15] a descriptor of the input, whose word i holds 1000 + i, and then runs `body`.
std::vector<Row> with_buffer(unsigned records, const std::string& body, unsigned results = 1,
                             unsigned word3 = 0x20000) {
  const auto words = [](unsigned first) { return row_of([=](unsigned lane) { return 1000 + first + lane; }); };
  const std::string code =
      fmt::format("s_mov_b64 s[12:13], s[4:5]\n s_mov_b32 s14, {}\n s_mov_b32 s15, {}\n {}", records, word3, body);
  return Snippet(code, 0, results)({words(0), words(64), words(128), words(192)});
}

TEST(Buffer, TheScalarOffsetCountsInTheRangeCheck) {
  EXPECT_EQ(with_buffer(64, "buffer_load_dword v100, v1, s[12:15], 32 offen offset:8")[0],
            row_of([](unsigned lane) { return lane < 6 ? 1010 + lane : 0; }));
}

TEST(Buffer, AWideLoadIsCutDwordByDword) {
  const auto result =
      with_buffer(26, "v_lshlrev_b32 v3, 4, v0\n buffer_load_dwordx4 v[100:103], v3, s[12:15], 0 offen", 4);
  for (unsigned part = 0; part < 4; ++part) {
    EXPECT_EQ(result[part], row_of([&](unsigned lane) { return 4 * lane + part < 6 ? 1000 + 4 * lane + part : 0; }));
  }
}

TEST(Buffer, DataFormatZeroMeansUnbound) {
  EXPECT_EQ(with_buffer(1024, "buffer_load_dword v100, v1, s[12:15], 0 offen", 1, 0)[0], uniform(0));
}

TEST(Buffer, AStrideMattersOnlyWithAnIndex) {
  const auto result = with_buffer(8, R"(
    s_or_b32 s13, s13, 0x80000
    buffer_load_dword v100, v0, s[12:15], 0 idxen
    buffer_load_dword v101, v1, s[12:15], 0 offen)",
                                  2);
  EXPECT_EQ(result[0], row_of([](unsigned lane) { return lane < 8 ? 1000 + 2 * lane : 0; }));
  EXPECT_EQ(result[1], row_of([](unsigned lane) { return lane < 2 ? 1000 + lane : 0; }));
}

TEST(Buffer, AClippedStoreIsDroppedAndIsNoFault) {
  const auto result = with_buffer(12, R"(
    s_mov_b64 s[12:13], s[8:9]
    v_add_u32 v3, 1, v0
    buffer_store_dword v3, v1, s[12:15], 0 offen
    global_load_dword v100, v1, s[8:9])");
  EXPECT_EQ(result[0], row_of([](unsigned lane) { return lane < 3 ? lane + 1 : 0; }));
}

TEST(LoadIntoLds, ClippedLanesWriteZerosAndInactiveOnesNothing) {
  const auto result = with_buffer(16, R"(
    v_mov_b32 v3, 7
    ds_write_b32 v1, v3 offset:260
    s_mov_b32 m0, 256
    s_mov_b64 exec, 29
    buffer_load_dword v1, s[12:15], 0 offen offset:4 lds
    s_mov_b64 exec, -1
    ds_read_b32 v100, v1 offset:260)");
  const Words expected{1001, 7, 1003, 0, 0, 7};
  EXPECT_EQ(Words(result[0].begin(), result[0].begin() + 6), expected);
}

TEST(LoadIntoLds, ThreeDwordsTakeASlotOfFour) {
  const auto result = with_buffer(1024, R"(
    v_mov_b32 v3, 7
    ds_write_b32 v1, v3
    s_mov_b32 m0, 0
    buffer_load_dwordx3 v1, s[12:15], 0 offen lds
    ds_read_b32 v100, v1)");
  EXPECT_EQ(result[0], row_of([](unsigned lane) { return lane % 4 == 3 ? 7 : 1000 + lane / 4 + lane % 4; }));
}

TEST(Lds, AnAddressWrapsAt32Bits) {
  const Snippet snippet(R"(
    ds_write_b32 v1, v10
    v_subrev_u32 v3, 64, v1
    ds_read_b32 v100, v3 offset:64)",
                        1, 1);
  const Row values = row_of([](unsigned lane) { return 7 * lane; });
  EXPECT_EQ(snippet({values})[0], values);
}

TEST(Global, TheLanesOfOneLoadMayGoToBuffersFarApart) {
  const auto result = with_buffer(0, R"(
    v_mov_b64 v[4:5], s[4:5]
    s_mov_b64 exec, 0x0f0f0f0f
    v_mov_b64 v[4:5], s[8:9]
    s_mov_b64 exec, -1
    v_mad_u64_u32 v[4:5], vcc, v0, 4, v[4:5]
    global_load_dword v100, v[4:5], off)");
  EXPECT_EQ(result[0], row_of([](unsigned lane) { return lane < 32 && lane % 8 < 4 ? 0 : 1000 + lane; }));
}

TEST(Global, AWideLoadGathersLanesInAnyOrder) {
  on_each_cpu_path([](std::string_view path) {
    const auto result = with_buffer(0, R"(
      v_xor_b32 v3, 21, v0
      v_lshlrev_b32 v3, 4, v3
      global_load_dwordx4 v[100:103], v3, s[4:5])",
                                    4);
    for (unsigned part = 0; part < 4; ++part)
      EXPECT_EQ(result[part], row_of([&](unsigned lane) { return 1000 + 4 * (lane ^ 21) + part; })) << path;
  });
}

TEST(Lds, TwoAddressOffsetsCountElements) {
  const auto result = Snippet(R"(
    ds_write2st64_b32 v1, v0, v1 offset0:1 offset1:2
    ds_read2_b32 v[100:101], v1 offset0:128 offset1:64)",
                              0, 2)({});
  EXPECT_EQ(result[0], row_of([](unsigned lane) { return 4 * lane; }));
  EXPECT_EQ(result[1], row_of([](unsigned lane) { return lane; }));
}

TEST(Lds, ATransposingReadGivesEachLaneAColumn) {
  // Element e of lane l is 4 * l + e.
  const auto pairs = [](unsigned first) {
    return row_of([=](unsigned lane) { return (4 * lane + first) * 0x10001 + 0x10000; });
  };
  const auto result = Snippet("v_lshlrev_b32 v3, 3, v0\n ds_write_b64 v3, v[10:11]\n ds_read_b64_tr_b16 v[100:101], v3",
                              2, 2)({pairs(0), pairs(2)});
  for (unsigned index = 0; index < 256; ++index) {
    const unsigned lane = index / 4;
    const unsigned n = index % 4;
    EXPECT_EQ(result[n / 2][lane] >> n % 2 * 16 & 0xFFFF, 4 * (lane / 16 * 16 + 4 * n + lane % 16 / 4) + lane % 4);
  }
}

TEST(Loads, NarrowOnesExtend) {
  EXPECT_EQ(compute("global_load_sbyte v100, v1, s[4:5] offset:1", {0x8000}), 0xFFFFFF80);
  EXPECT_EQ(compute("global_load_ushort v100, v1, s[4:5]", {0x12348000}), 0x8000);
  EXPECT_EQ(compute("v_mov_b32 v100, 0\n global_load_sbyte_d16_hi v100, v1, s[4:5]", {0x80}), 0xFF800000);
}

TEST(Atomics, Bf16AddsRoundEveryTime) {
  // 256 + 1 is a tie that goes back to 256, however often it is added.
  EXPECT_EQ(compute(R"(
    v_mov_b32 v3, 0
    global_store_dword v3, v10, s[8:9]
    global_atomic_pk_add_bf16 v3, v11, s[8:9]
    global_load_dword v100, v3, s[8:9])",
                    {0x00004380, 0x3F803F80}),
            0x42804380);
}

TEST(Atomics, FloatAddsFlushInGlobalMemoryButNotInLds) {
  EXPECT_EQ(compute("global_atomic_add_f32 v1, v10, s[8:9]\n global_load_dword v100, v1, s[8:9]", {5}), 0);
  EXPECT_EQ(compute("ds_write_b32 v1, v10\n ds_add_f32 v1, v10\n ds_read_b32 v100, v1", {5}), 10);
}

TEST(Flat, ReachesLdsAndScratchThroughTheirApertures) {
  const auto result = Snippet(R"(
    s_mov_b64 s[12:13], src_shared_base
    v_mov_b32 v4, v1
    v_mov_b32 v5, s13
    flat_store_dword v[4:5], v0
    ds_read_b32 v100, v1
    scratch_store_dword off, v1, off offset:8
    s_mov_b64 s[12:13], src_private_base
    v_mov_b32 v4, 8
    v_mov_b32 v5, s13
    flat_load_dword v101, v[4:5])",
                              0, 2)({});
  EXPECT_EQ(result[0], row_of([](unsigned lane) { return lane; }));
  EXPECT_EQ(result[1], row_of([](unsigned lane) { return 4 * lane; }));
}

}  // namespace
}  // namespace mxv::testing
