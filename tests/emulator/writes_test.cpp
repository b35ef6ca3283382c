#include "emulator/writes.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <set>

#include "emulator/test_kernel.hpp"
#include "tools/usage/byte_set.hpp"

namespace mxv::testing {
namespace {

using namespace emulator;

TEST(Writes, UndoRestoresPagesOfEveryKind) {
  // A repeating page, one that does not repeat, and a short one that does.
  std::vector<std::byte> bytes(2 * Writes::kPageBytes + 13);
  for (std::size_t at = 0; at < bytes.size(); ++at)
    bytes[at] = static_cast<std::byte>(at / Writes::kPageBytes == 1 ? at / 7 : at % 4);
  const std::vector<std::byte> before = bytes;
  const Allocation allocation{.data = bytes.data(), .size = bytes.size()};
  Writes writes;
  Writes::Writer& writer = writes.add_writer();
  for (const uint64_t offset : {uint64_t{5}, Writes::kPageBytes - 2, bytes.size() - 4}) {
    writer.claim(0, allocation, {offset}, 1, 4);
    std::memset(&bytes[offset], 0xEE, 4);
  }
  EXPECT_EQ(writes.pages().size(), 3);
  writes.undo();
  EXPECT_EQ(bytes, before);
}

TEST(Writes, AClaimFailsJustIfAByteIsWrittenTwice) {
  std::vector<std::byte> bytes(3 * Writes::kPageBytes);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Allocation allocation{.data = bytes.data(), .size = bytes.size()};
    const unsigned size = std::array{1U, 2U, 4U, 12U, 16U}[random() % 5];
    const LaneMask lanes = trial % 2 == 0 ? kAllLanes : (LaneMask{random()} << 32 | random() | 1);
    const unsigned step = size - 1 + random() % 3;
    const bool is_tile = random() % 2 == 0;
    const Row row =
        row_of([&](unsigned lane) { return is_tile ? lane % 16 * 4 * step + lane / 16 * size : lane * step; });
    const std::array bases{random() % 4000, random() % 4000};
    std::vector<int> counts(bytes.size());
    for (const uint64_t base : bases) {
      for_each_bit(lanes, [&](unsigned lane) {
        for (unsigned byte = 0; byte < size; ++byte) ++counts[base + row[lane] + byte];
      });
    }
    Writes writes;
    const auto claim_both = [&] {
      for (const uint64_t base : bases) writes.add_writer().claim(0, allocation, {base, &row}, lanes, size);
    };
    if (std::ranges::max(counts) > 1) {
      ++refused;
      ASSERT_THROW(claim_both(), SharedMemoryFound) << trial;
      continue;
    }
    claim_both();
    std::vector<int> listed(bytes.size());
    for (const Writes::Page* page : writes.pages()) {
      for (uint64_t byte = 0; byte < Writes::kPageBytes; ++byte)
        listed[page->number * Writes::kPageBytes + byte] = static_cast<int>(page->written[byte / 64] >> byte % 64 & 1);
    }
    ASSERT_EQ(listed, counts) << trial;
  }
  EXPECT_GT(refused, 300);
  EXPECT_LT(refused, 1700);
}

/// The rule for a mixed allocation, byte by byte.
class PlainUse {
 public:
  bool allows(bool stores, unsigned wave, uint64_t first, uint64_t count) {
    bool allowed = true;
    for (uint64_t byte = first; byte < first + count; ++byte) {
      allowed &= !written_.contains(byte) && (!stores || (readers_[byte] & ~(1U << wave)) == 0);
      readers_[byte] |= 1U << wave;
      if (stores) written_.insert(byte);
    }
    return allowed;
  }

 private:
  std::set<uint64_t> written_;
  std::map<uint64_t, unsigned> readers_;
};

TEST(Writes, AWaveMayWriteJustWhatNoOtherWaveHasRead) {
  std::vector<std::byte> bytes(2 * Writes::kPageBytes);
  const Row row = row_of([](unsigned lane) { return 4 * lane; });
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  int stood = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const Allocation allocation{.data = bytes.data(), .size = bytes.size(), .use = Allocation::kMixed};
    Writes writes;
    const std::array writers{&writes.add_writer(), &writes.add_writer()};
    std::array<unsigned, 2> groups{0, 1};
    PlainUse plain;
    bool allowed = true;
    for (unsigned step = 0; step < 6 && allowed; ++step) {
      const unsigned thread = random() % 2;
      if (random() % 4 == 0) {
        writers[thread]->start_workgroup();
        groups[thread] = 2 + step;
      }
      const unsigned wave = random() % 2;
      const unsigned lanes = 1 + random() % 8;
      const bool stores = random() % 3 == 0;
      const uint64_t first = Writes::kPageBytes - 70 + random() % 140;
      const auto access = [&] {
        std::invoke(stores ? &Writes::Writer::claim : &Writes::Writer::note_load, writers[thread], wave, allocation,
                    Addresses{first, &row}, (LaneMask{1} << lanes) - 1, 4);
      };
      allowed = plain.allows(stores, 2 * groups[thread] + wave, first, uint64_t{4} * lanes);
      if (allowed) {
        ASSERT_NO_THROW(access()) << trial;
      } else {
        ASSERT_THROW(access(), SharedMemoryFound) << trial;
      }
    }
    stood += allowed ? 1 : 0;
  }
  EXPECT_GT(stood, 300);
  EXPECT_LT(stood, 2700);
}

// The first pass apart finds that `work` is mixed, and the second stands.
TEST(Writes, AnUpdateInPlaceHappensOnce) {
  const auto kernel =
      compile_hip(R"(extern "C" __global__ void test(const unsigned* in, unsigned* out, unsigned* work) {
    const unsigned at = blockIdx.x * 64 + threadIdx.x;
    out[at] = work[at] += in[at] + at;
  })");
  Words expected(1024);
  std::iota(expected.begin(), expected.end(), 1);
  for (const unsigned threads : {1, 2, 7}) {
    const Ran ran = run_kernel(kernel, {.output_words = 1024, .workgroups = 16, .settings = {.threads = threads}});
    EXPECT_EQ(ran.output, expected);
    EXPECT_EQ(ran.messages(), "");
  }
}

// Apart, workgroup 0 has stored by the time that workgroup 1 loads. In order, workgroup 1 goes first.
TEST(Writes, ThePassInOrderStartsFromTheOldValues) {
  const auto kernel = assemble(R"(
    s_cmp_eq_u32 s2, 0
    s_cbranch_scc0 second
    v_mov_b32 v2, 7
    global_store_dword v1, v2, s[8:9]
    s_endpgm
  second:
    global_load_dword v2, v1, s[8:9]
    s_waitcnt vmcnt(0)
    global_store_dword v1, v2, s[6:7])");
  const Ran ran = run_kernel(kernel, {.workgroups = 2, .settings = {.threads = 1, .descending = true}});
  EXPECT_EQ(ran.output, Words(64, 0));
}

TEST(Ranges, WithoutCutsOutEachPart) {
  using usage::Ranges;
  EXPECT_EQ(usage::without({{0, 10}, {20, 30}, {40, 50}}, {{0, 2}, {4, 6}, {20, 30}, {48, 50}}),
            (Ranges{{2, 4}, {6, 10}, {40, 48}}));
}

}  // namespace
}  // namespace mxv::testing
