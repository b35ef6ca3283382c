#include "emulator/memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <new>
#include <utility>

namespace mxv::emulator {
namespace {

// Wider than any 32-bit offset, signed or not.
constexpr uint64_t kWidestGap = uint64_t{4} << 30;
constexpr uint64_t kHugePage = uint64_t{2} << 20;
constexpr std::size_t kFreedKept = 256;

uint64_t round_up(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }

void* map_inaccessible(void* at, uint64_t size) {
  return mmap(at, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at != nullptr ? MAP_FIXED : 0), -1,
              0);
}

// Under a cap on address space, the gaps shrink.
std::span<std::byte> reserve(uint64_t size) {
  rlimit limit{};
  const bool capped = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  for (uint64_t gap = capped ? kHugePage : kWidestGap; gap >= kHugePage; gap /= 2) {
    void* start = map_inaccessible(nullptr, size + 2 * gap);
    if (start != MAP_FAILED) return {static_cast<std::byte*>(start), size + 2 * gap};
  }
  return {};
}

void unmap(const Allocation& allocation) {
  for (const std::span<std::byte> range : {allocation.reservation, allocation.hiding_place}) {
    if (!range.empty()) munmap(range.data(), range.size());
  }
}

uint64_t mapped_size(uint64_t size) { return round_up(size + 1, 4096); }

uint64_t middle_of(std::span<std::byte> reservation, uint64_t size) {
  return (reinterpret_cast<uint64_t>(reservation.data()) + (reservation.size() - size) / 2) / kHugePage * kHugePage;
}

uint64_t distance(const Allocation& allocation, uint64_t address) {
  if (address < allocation.address()) return allocation.address() - address;
  return address - std::min(address, allocation.address() + allocation.size);
}

}  // namespace

bool Allocation::is_near(uint64_t stray) const { return distance(*this, stray) <= kWidestGap; }

Memory::~Memory() {
  for (const auto& allocation : live_) unmap(*allocation);
  for (const auto& allocation : freed_) unmap(*allocation);
}

Allocation* Memory::allocate(uint64_t size, std::string name, bool sparse) {
  if (size >= uint64_t{1} << 44) return nullptr;
  const uint64_t mapped = mapped_size(size);
  const std::span<std::byte> reservation = reserve(mapped);
  if (reservation.empty()) return nullptr;
  void* data = reinterpret_cast<void*>(middle_of(reservation, mapped));
  if (mprotect(data, mapped, PROT_READ | PROT_WRITE) != 0) {
    munmap(reservation.data(), reservation.size());
    return nullptr;
  }
  madvise(data, mapped, sparse ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  Allocation* allocation = adopt(data, size, std::move(name));
  allocation->reservation = reservation;
  return allocation;
}

Allocation* Memory::adopt(void* data, uint64_t size, std::string name) {
  return add(data, reinterpret_cast<uint64_t>(data), size, std::move(name));
}

Allocation* Memory::map(void* data, uint64_t size, std::string name) {
  const std::span<std::byte> reservation = reserve(mapped_size(size + 4096));
  if (reservation.empty()) return nullptr;
  const uint64_t address = middle_of(reservation, mapped_size(size + 4096)) + reinterpret_cast<uint64_t>(data) % 4096;
  Allocation* allocation = add(data, address, size, std::move(name));
  allocation->reservation = reservation;
  return allocation;
}

void Memory::set_hidden(Allocation& allocation, bool hidden) {
  if (allocation.hidden() == hidden) return;
  const uint64_t mapped = mapped_size(allocation.size);
  if (allocation.hiding_place.empty()) {
    void* start = map_inaccessible(nullptr, mapped + kHugePage);
    if (start == MAP_FAILED) throw std::bad_alloc();
    allocation.hiding_place = {static_cast<std::byte*>(start), mapped + kHugePage};
  }
  const auto place = reinterpret_cast<uint64_t>(allocation.hiding_place.data());
  void* to = reinterpret_cast<void*>(hidden ? round_up(place, kHugePage) : allocation.address());
  if (mremap(allocation.data, mapped, mapped, MREMAP_MAYMOVE | MREMAP_FIXED, to) != to) throw std::bad_alloc();
  map_inaccessible(allocation.data, mapped);
  allocation.data = static_cast<std::byte*>(to);
}

Allocation* Memory::add(void* data, uint64_t address, uint64_t size, std::string name) {
  auto allocation = std::make_unique<Allocation>();
  allocation->data = static_cast<std::byte*>(data);
  allocation->device_address = address;
  allocation->size = size;
  allocation->id = ++last_id_;
  allocation->name = std::move(name);
  const auto position = std::ranges::upper_bound(starts_, allocation->address()) - starts_.begin();
  starts_.insert(starts_.begin() + position, allocation->address());
  return live_.insert(live_.begin() + position, std::move(allocation))->get();
}

void Memory::release(const Allocation& allocation) {
  const auto entry = std::ranges::find(live_, &allocation, &std::unique_ptr<Allocation>::get);
  (*entry)->freed = true;
  if (!allocation.reservation.empty()) map_inaccessible(allocation.reservation.data(), allocation.reservation.size());
  if (const std::span<std::byte> place = std::exchange((*entry)->hiding_place, {}); !place.empty())
    munmap(place.data(), place.size());
  starts_.erase(starts_.begin() + (entry - live_.begin()));
  freed_.push_back(std::move(*entry));
  live_.erase(entry);
  const bool roomy = allocation.reservation.empty() || allocation.reservation.size() > kWidestGap;
  while (freed_.size() > (roomy ? kFreedKept : 4)) {
    unmap(*freed_.front());
    freed_.pop_front();
  }
}

Allocation* Memory::find(uint64_t address) const {
  if (starts_.empty()) return nullptr;
  // A binary search without branches: kernels go back and forth between buffers, which no predictor follows.
  std::size_t first = 0;
  for (std::size_t count = starts_.size(); count > 1; count -= count / 2) {
    first += static_cast<std::size_t>(starts_[first + count / 2] <= address) * (count / 2);
  }
  Allocation* allocation = live_[first].get();
  return address - allocation->address() < std::max<uint64_t>(allocation->size, 1) ? allocation : nullptr;
}

const Allocation* Memory::nearest(uint64_t address) const {
  const Allocation* best = nullptr;
  const auto consider = [&](const Allocation& each) {
    if (each.is_near(address) && (best == nullptr || distance(each, address) < distance(*best, address))) best = &each;
  };
  for (const auto& each : live_) consider(*each);
  for (const auto& each : freed_) consider(*each);
  return best;
}

const Allocation* Memory::reserving(uint64_t address) const {
  const auto reserves = [&](const std::unique_ptr<Allocation>& each) {
    return address - reinterpret_cast<uint64_t>(each->reservation.data()) < each->reservation.size();
  };
  if (const auto found = std::ranges::find_if(live_, reserves); found != live_.end()) return found->get();
  const auto found = std::ranges::find_if(freed_, reserves);
  return found != freed_.end() ? found->get() : nullptr;
}

}  // namespace mxv::emulator
