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

bool is_mixed(const Allocation& allocation) {
  return allocation.use.load(std::memory_order_relaxed) == Allocation::kMixed;
}

void note_use(const Allocation& allocation, uint8_t use) {
  if ((allocation.use.fetch_or(use) | use) != use) throw SharedMemoryFound{&allocation};
}

}  // namespace

Writes::Table::Table(const Allocation& allocation)
    : pages(allocation.size / kPageBytes + 1),
      read(is_mixed(allocation) ? allocation.size : 0),
      shared(is_mixed(allocation) ? allocation.size : 0) {}

// A wave mostly writes in the order in which it read, so the search goes on from where the last one ended.
uint64_t Writes::Writer::OwnReads::others(const uint64_t* word, uint64_t mask) {
  const std::size_t kept = std::min(count_, reads_.size());
  for (std::size_t step = 0; step < kept && mask != 0; ++step) {
    if (++last_found_ >= kept) last_found_ = 0;
    if (reads_[last_found_].first == word) mask &= ~reads_[last_found_].second;
  }
  return mask;
}

Writes::Writer::OwnReads& Writes::Writer::reads_of(unsigned wave) {
  if (wave >= own_reads_.size()) own_reads_.resize(wave + 1);
  return own_reads_[wave];
}

Writes::Table& Writes::Writer::table_of(const Allocation& allocation) {
  for (const auto& [owner, table] : tables_) {
    if (owner == &allocation) return *table;
  }
  if (!is_mixed(allocation)) note_use(allocation, Allocation::kStored);
  const std::lock_guard lock(writes_.tables_mutex_);
  return *tables_.emplace_back(&allocation, &writes_.tables_.try_emplace(&allocation, allocation).first->second).second;
}

void Writes::Writer::follow_load(unsigned wave, const Allocation& allocation, Addresses offsets, LaneMask lanes,
                                 unsigned size) {
  if (!is_mixed(allocation)) return note_use(allocation, Allocation::kLoaded);
  Table& table = table_of(allocation);
  OwnReads& own = reads_of(wave);
  for_each_word(offsets, lanes, size, [&](uint64_t word, uint64_t mask) {
    uint64_t* read = &table.read.words()[word];
    const std::atomic_ref shared(table.shared.words()[word]);
    if (const uint64_t unshared = mask & ~shared.load(); unshared != 0) {
      const uint64_t again = std::atomic_ref(*read).fetch_or(unshared) & unshared;
      if (const uint64_t others = own.others(read, again); others != 0) shared |= others;
      if (again != unshared) own.add(read, unshared & ~again);
    }
    Page* page = std::atomic_ref(table.pages.data()[word / kPageWords]).load();
    if (page != nullptr && page != &being_saved &&
        (std::atomic_ref(page->written[word % kPageWords]).load() & mask) != 0)
      throw SharedMemoryFound{};
  });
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
    shared.store(&pages_.emplace_back(std::move(page)));
  } catch (const std::bad_alloc&) {
    shared = nullptr;
    throw;
  }
  return pages_.back();
}

void Writes::Writer::claim(unsigned wave, const Allocation& allocation, Addresses offsets, LaneMask lanes,
                           unsigned size) {
  Table& table = table_of(allocation);
  struct Claim {
    uint64_t* written;
    uint64_t word;
    uint64_t mask;
  };
  std::array<Claim, std::size_t{2} * kWaveSize> claims;
  std::size_t count = 0;
  // An atomic waits for its cache line alone, so all the lines are asked for first.
  for_each_word(offsets, lanes, size, [&](uint64_t word, uint64_t mask) {
    Page*& entry = table.pages.data()[word / kPageWords];
    Page* page = std::atomic_ref(entry).load(std::memory_order_acquire);
    if (page == nullptr || page == &being_saved) page = &save(allocation, word / kPageWords, entry);
    claims[count] = {&page->written[word % kPageWords], word, mask};
    __builtin_prefetch(claims[count++].written, 1);
    __builtin_prefetch(allocation.data + word * 64, 1);
  });
  OwnReads* own = is_mixed(allocation) ? &reads_of(wave) : nullptr;
  for (const auto [written, word, mask] : std::span(claims).first(count)) {
    // An addition is one instruction where an OR is a loop, and its carries matter only in a pass that is dropped.
    if ((std::atomic_ref(*written).fetch_add(mask) & mask) != 0) throw SharedMemoryFound{};
    if (own == nullptr) continue;
    uint64_t* read = &table.read.words()[word];
    if (own->others(read, std::atomic_ref(*read).load() & mask) != 0 ||
        (std::atomic_ref(table.shared.words()[word]).load() & mask) != 0)
      throw SharedMemoryFound{};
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
