#include "mutate/redundancy.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "listing.hpp"

namespace mxv::mutate {
namespace {

/// Whether the first wait or barrier of `lines` is proven redundant.
bool proven(const std::vector<std::string>& lines, Kind kind = Kind::wait) {
  const check::KernelListing listing = listing_of(lines);
  const std::vector<Mutant> mutants = mutants_of(listing);
  return prove_redundant(listing, *std::ranges::find(mutants, kind, &Mutant::kind)).has_value();
}

constexpr const char* load = "global_load_dword v0, v[2:3], off";
constexpr const char* other_load = "global_load_dword v1, v[2:3], off";
constexpr const char* load_to_lds = "buffer_load_dword v1, s[0:3], 0 offen lds";
constexpr const char* store = "global_store_dword v[2:3], v4, off";
constexpr const char* lds_read = "ds_read_b32 v5, v6";
constexpr const char* lds_write = "ds_write_b32 v6, v7";
constexpr const char* use = "v_add_u32_e32 v4, v0, v4";
constexpr const char* wait_all = "s_waitcnt vmcnt(0)";
constexpr const char* wait_lds = "s_waitcnt lgkmcnt(0)";
constexpr const char* end = "s_endpgm";

TEST(Redundancy, AWaitIsNeededIfItsRegisterIsTouched) {
  EXPECT_FALSE(proven({load, wait_all, use, end}));
  EXPECT_FALSE(proven({load, wait_all, "v_mov_b64_e32 v[0:1], 0", end}));
  EXPECT_TRUE(proven({load, wait_all, "v_mov_b32_e32 v1, 0", end}));
}

TEST(Redundancy, OnlyTheNewestLoadBecomesLate) {
  EXPECT_TRUE(proven({load, other_load, wait_all, use, end}));
  EXPECT_FALSE(proven({other_load, load, wait_all, use, end}));
}

TEST(Redundancy, ALaterWaitCoversItOnlyIfItIsStrongEnough) {
  EXPECT_TRUE(proven({load, wait_all, other_load, "s_waitcnt vmcnt(1)", use, end}));
  EXPECT_FALSE(proven({load, wait_all, other_load, "s_waitcnt vmcnt(2)", use, end}));
  EXPECT_FALSE(proven({load, wait_all, wait_lds, use, end}));
}

TEST(Redundancy, ScalarLoadsCompleteInAnyOrder) {
  EXPECT_FALSE(
      proven({"s_load_dword s4, s[0:1], 0x0", "s_load_dword s5, s[0:1], 0x4", wait_lds, "s_mov_b32 s6, s4", end}));
  EXPECT_FALSE(proven({"s_load_dwordx2 vcc, s[0:1], 0x0", wait_lds, "s_cbranch_vccz 0", end}));
}

TEST(Redundancy, FollowsBothSidesOfABranchAndLoops) {
  EXPECT_FALSE(proven({load, "s_cbranch_scc1 1", other_load, wait_all, use, end}));
  EXPECT_FALSE(proven({use, load, wait_all, "s_cbranch_scc1 65532", end}));
  EXPECT_TRUE(proven({use, load, wait_all, end}));
}

TEST(Redundancy, LateMemoryOperationsAreNoticedThroughMemory) {
  EXPECT_FALSE(proven({load_to_lds, wait_all, lds_read, end}));
  EXPECT_FALSE(proven({lds_read, wait_lds, load_to_lds, end}));
  EXPECT_FALSE(proven({lds_write, wait_lds, "s_barrier", end}));
  EXPECT_FALSE(proven({store, wait_all, "global_atomic_add v[2:3], v4, off", end}));
  EXPECT_TRUE(proven({lds_write, wait_lds, lds_read, end}));
}

TEST(Redundancy, ProvesNothingAcrossACall) {
  EXPECT_FALSE(proven({load, wait_all, "s_swappc_b64 s[30:31], s[4:5]", end}));
}

TEST(Redundancy, OnlyABarrierAfterAllSharingIsIdle) {
  EXPECT_TRUE(proven({lds_read, "s_barrier", store, end}, Kind::barrier));
  EXPECT_FALSE(proven({lds_write, "s_barrier", lds_read, end}, Kind::barrier));
  EXPECT_FALSE(proven({lds_read, "s_barrier", "s_cbranch_scc1 65533", end}, Kind::barrier));
  EXPECT_FALSE(proven({store, "s_barrier", load, end}, Kind::barrier));
}

}  // namespace
}  // namespace mxv::mutate
