#include "emulator/store_log.hpp"

#include <cstring>
#include <unordered_map>

#include "emulator/bitmap.hpp"

namespace mxv::emulator {
namespace {

// Past this a kernel is most likely storing in an endless loop, which the pass in order handles in constant memory.
constexpr size_t most_entries = size_t{8} << 20;
constexpr size_t most_bytes = size_t{256} << 20;

}  // namespace

std::byte* StoreLog::add(const Allocation& allocation, std::span<const Extent> extents) {
  note(allocation, stored);
  if (entries_.size() >= most_entries || used_ >= most_bytes) throw SharedMemoryFound{};
  const size_t start = used_;
  for (const Extent& extent : extents) {
    entries_.push_back({&allocation, extent.offset, extent.size});
    used_ += extent.size;
  }
  if (used_ > bytes_.size()) bytes_.resize(2 * used_);
  return &bytes_[start];
}

void StoreLog::clear() {
  entries_.clear();
  used_ = 0;
}

bool StoreLog::commit(std::span<const StoreLog* const> logs) {
  std::unordered_map<const Allocation*, Bitmap> written;
  for (const StoreLog* log : logs) {
    const Allocation* current = nullptr;
    Bitmap* bytes = nullptr;
    for (const Entry& entry : log->entries_) {
      if (entry.allocation != current) {
        current = entry.allocation;
        bytes = &written.try_emplace(current, current->size).first->second;
      }
      if (bytes->any(entry.offset, entry.size)) return false;
      bytes->set(entry.offset, entry.size);
    }
  }
  for (const StoreLog* log : logs) {
    const std::byte* next = log->bytes_.data();
    for (const Entry& entry : log->entries_) {
      std::memcpy(entry.allocation->data + entry.offset, next, entry.size);
      next += entry.size;
    }
  }
  return true;
}

}  // namespace mxv::emulator
