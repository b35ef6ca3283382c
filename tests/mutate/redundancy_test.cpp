#include "mutate/redundancy.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "listing.hpp"

namespace mxv::mutate {
namespace {

/// Whether the first wait or barrier of `lines` is proven redundant.
bool proven(const std::vector<std::string>& lines, Kind kind = Kind::wait) {
  const KernelListing listing = listing_of(lines);
  const std::vector<Mutant> mutants = mutants_of(listing);
  return prove_redundant(listing, *std::ranges::find(mutants, kind, &Mutant::kind)).has_value();
}

constexpr const char* kLoad = "global_load_dword v0, v[2:3], off";
constexpr const char* kOtherLoad = "global_load_dword v1, v[2:3], off";
constexpr const char* kLoadToLds = "buffer_load_dword v1, s[0:3], 0 offen lds";
constexpr const char* kStore = "global_store_dword v[2:3], v4, off";
constexpr const char* kLdsRead = "ds_read_b32 v5, v6";
constexpr const char* kLdsWrite = "ds_write_b32 v6, v7";
constexpr const char* kUse = "v_add_u32_e32 v4, v0, v4";
constexpr const char* kWaitAll = "s_waitcnt vmcnt(0)";
constexpr const char* kWaitLds = "s_waitcnt lgkmcnt(0)";
constexpr const char* kEnd = "s_endpgm";

TEST(Redundancy, AWaitIsNeededIfItsRegisterIsTouched) {
  EXPECT_FALSE(proven({kLoad, kWaitAll, kUse, kEnd}));
  EXPECT_FALSE(proven({kLoad, kWaitAll, "v_mov_b64_e32 v[0:1], 0", kEnd}));
  EXPECT_TRUE(proven({kLoad, kWaitAll, "v_mov_b32_e32 v1, 0", kEnd}));
}

TEST(Redundancy, OnlyTheNewestLoadBecomesLate) {
  EXPECT_TRUE(proven({kLoad, kOtherLoad, kWaitAll, kUse, kEnd}));
  EXPECT_FALSE(proven({kOtherLoad, kLoad, kWaitAll, kUse, kEnd}));
}

TEST(Redundancy, ALaterWaitCoversItOnlyIfItIsStrongEnough) {
  EXPECT_TRUE(proven({kLoad, kWaitAll, kOtherLoad, "s_waitcnt vmcnt(1)", kUse, kEnd}));
  EXPECT_FALSE(proven({kLoad, kWaitAll, kOtherLoad, "s_waitcnt vmcnt(2)", kUse, kEnd}));
  EXPECT_FALSE(proven({kLoad, kWaitAll, kWaitLds, kUse, kEnd}));
}

TEST(Redundancy, ScalarLoadsCompleteInAnyOrder) {
  EXPECT_FALSE(
      proven({"s_load_dword s4, s[0:1], 0x0", "s_load_dword s5, s[0:1], 0x4", kWaitLds, "s_mov_b32 s6, s4", kEnd}));
  EXPECT_FALSE(proven({"s_load_dwordx2 vcc, s[0:1], 0x0", kWaitLds, "s_cbranch_vccz 0", kEnd}));
}

TEST(Redundancy, FollowsBothSidesOfABranchAndLoops) {
  EXPECT_FALSE(proven({kLoad, "s_cbranch_scc1 1", kOtherLoad, kWaitAll, kUse, kEnd}));
  EXPECT_FALSE(proven({kUse, kLoad, kWaitAll, "s_cbranch_scc1 65532", kEnd}));
  EXPECT_TRUE(proven({kUse, kLoad, kWaitAll, kEnd}));
}

TEST(Redundancy, LateMemoryOperationsAreNoticedThroughMemory) {
  EXPECT_FALSE(proven({kLoadToLds, kWaitAll, kLdsRead, kEnd}));
  EXPECT_FALSE(proven({kLdsRead, kWaitLds, kLoadToLds, kEnd}));
  EXPECT_FALSE(proven({kLdsWrite, kWaitLds, "s_barrier", kEnd}));
  EXPECT_FALSE(proven({kStore, kWaitAll, "global_atomic_add v[2:3], v4, off", kEnd}));
  EXPECT_TRUE(proven({kLdsWrite, kWaitLds, kLdsRead, kEnd}));
}

TEST(Redundancy, ProvesNothingAcrossACall) {
  EXPECT_FALSE(proven({kLoad, kWaitAll, "s_swappc_b64 s[30:31], s[4:5]", kEnd}));
}

TEST(Redundancy, OnlyABarrierAfterAllSharingIsIdle) {
  EXPECT_TRUE(proven({kLdsRead, "s_barrier", kStore, kEnd}, Kind::barrier));
  EXPECT_FALSE(proven({kLdsWrite, "s_barrier", kLdsRead, kEnd}, Kind::barrier));
  EXPECT_FALSE(proven({kLdsRead, "s_barrier", "s_cbranch_scc1 65533", kEnd}, Kind::barrier));
  EXPECT_FALSE(proven({kStore, "s_barrier", kLoad, kEnd}, Kind::barrier));
}

}  // namespace
}  // namespace mxv::mutate
