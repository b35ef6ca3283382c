#include "emulator/store_log.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "emulator/bitmap.hpp"

namespace mxv::emulator {
namespace {

constexpr std::size_t kPageBytes = std::size_t{32} << 10;

// Past this a workgroup is most likely storing in an endless loop, which the pass in order handles in constant memory.
constexpr uint64_t kMostForAWorkgroup = uint64_t{256} << 20;

}  // namespace

StoreLog::Page& StoreLog::page_for(const Allocation& allocation) {
  const auto open = std::ranges::find(open_, &allocation, [&](std::size_t index) { return pages_[index].allocation; });
  if (open != open_.end()) {
    Page& page = pages_[*open];
    if (page.used + sizeof(Staging) <= kPageBytes) return page;
    page.entries.shrink_to_fit();
    open_.erase(open);
  }
  open_.push_back(pages_.size());
  return pages_.emplace_back(Page{&allocation, std::make_unique_for_overwrite<std::byte[]>(kPageBytes)});
}

std::byte* StoreLog::add(const Allocation& allocation, std::span<const Extent> extents) {
  note(allocation, Allocation::kStored);
  Page& page = page_for(allocation);
  std::size_t size = 0;
  for (const Extent& extent : extents) {
    page.entries.push_back({extent.offset, extent.size});
    size += extent.size;
  }
  cost_ += size + extents.size() * sizeof(Entry);
  if (size > bytes_left_ || cost_ - workgroup_start_ > kMostForAWorkgroup) throw SharedMemoryFound{};
  bytes_left_ -= size;
  page.used += size;
  return &page.bytes[page.used - size];
}

void StoreLog::begin_pass(uint64_t writable_bytes) {
  *this = {};
  bytes_left_ = writable_bytes;
}

bool StoreLog::commit(std::span<const StoreLog* const> logs) {
  std::unordered_map<const Allocation*, Bitmap> written;
  for (const StoreLog* log : logs) {
    for (const Page& page : log->pages_) {
      Bitmap& bytes = written.try_emplace(page.allocation, page.allocation->size).first->second;
      for (const Entry entry : page.entries) {
        if (bytes.any(entry.offset, entry.size)) return false;
        bytes.set(entry.offset, entry.size);
      }
    }
  }
  for (const StoreLog* log : logs) {
    log->for_each([](const Allocation& allocation, Extent extent, const std::byte* bytes) {
      std::memcpy(allocation.data + extent.offset, bytes, extent.size);
    });
  }
  return true;
}

}  // namespace mxv::emulator
