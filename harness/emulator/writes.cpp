#include "emulator/writes.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

namespace mxv::emulator {
namespace {

std::span<std::byte> bytes_of(const Writes::Page& page) {
  const uint64_t first = page.number * Writes::kPageBytes;
  return {page.allocation->data + first, std::min(Writes::kPageBytes, page.allocation->size - first)};
}

/// The entry of a page that some thread is saving.
Writes::Page being_saved;

}  // namespace

Writes::Page** Writes::Writer::table_of(const Allocation& allocation) {
  for (const auto& [owner, table] : tables_) {
    if (owner == &allocation) return table;
  }
  note(allocation, Allocation::kStored);
  const std::lock_guard lock(writes_.tables_mutex_);
  Page** table = writes_.tables_.try_emplace(&allocation, allocation.size / kPageBytes + 1).first->second.data();
  return tables_.emplace_back(&allocation, table).second;
}

[[gnu::noinline]] Writes::Page& Writes::Writer::save(const Allocation& allocation, uint64_t number, Page*& entry) {
  constexpr std::size_t kWord = 8;
  const std::atomic_ref shared(entry);
  for (Page* found = nullptr; !shared.compare_exchange_strong(found, &being_saved); found = nullptr) {
    if (found != &being_saved) return *found;
    std::this_thread::yield();
  }
  try {
    Page page{&allocation, number};
    const std::span<const std::byte> bytes = bytes_of(page);
    const bool repeats = bytes.size() > kWord && std::memcmp(bytes.data(), &bytes[kWord], bytes.size() - kWord) == 0;
    page.before.assign(bytes.begin(), repeats ? bytes.begin() + kWord : bytes.end());
    shared.store(&pages_.emplace_back(std::move(page)), std::memory_order_release);
  } catch (const std::bad_alloc&) {
    shared = nullptr;
    throw;
  }
  return pages_.back();
}

void Writes::Writer::claim(const Allocation& allocation, Addresses offsets, LaneMask lanes, unsigned size) {
  Page** const table = table_of(allocation);
  struct Claim {
    uint64_t* word;
    uint64_t mask;
  };
  std::array<Claim, std::size_t{2} * kWaveSize> claims;
  std::size_t count = 0;
  // An atomic waits for its cache line alone, so all the lines are asked for first.
  for_each_word(offsets, lanes, size, [&](uint64_t word, uint64_t mask) {
    Page*& entry = table[word / kPageWords];
    Page* page = std::atomic_ref(entry).load(std::memory_order_acquire);
    if (page == nullptr || page == &being_saved) page = &save(allocation, word / kPageWords, entry);
    claims[count] = {&page->written[word % kPageWords], mask};
    __builtin_prefetch(claims[count++].word, 1);
    __builtin_prefetch(allocation.data + word * 64, 1);
  });
  for (const auto [word, mask] : std::span(claims).first(count)) {
    // An addition is one instruction where an OR is a loop, and its carries matter only in a pass that is dropped.
    if ((std::atomic_ref(*word).fetch_add(mask, std::memory_order_relaxed) & mask) != 0) throw SharedMemoryFound{};
  }
}

std::vector<const Writes::Page*> Writes::pages() const {
  std::vector<const Page*> all;
  for (const Writer& writer : writers_) {
    for (const Page& page : writer.pages_) all.push_back(&page);
  }
  std::ranges::sort(all, {}, [](const Page* page) { return std::pair(page->allocation->id, page->number); });
  return all;
}

void Writes::undo() const {
  for (const Page* page : pages()) {
    const std::span<std::byte> bytes = bytes_of(*page);
    for (std::size_t done = 0; done < bytes.size(); done += page->before.size())
      std::memcpy(&bytes[done], page->before.data(), std::min(page->before.size(), bytes.size() - done));
  }
}

}  // namespace mxv::emulator
