#include "tools/sanitizer/lds_accesses.hpp"

namespace mxv::sanitizer {
namespace {

constexpr std::size_t kMostUnjoined = 96;
constexpr std::size_t kLeastBuckets = 32;
constexpr std::size_t kLdsWords = 160 * 1024 / 64;

}  // namespace

bool LdsAccesses::contains(uint64_t byte) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.footprint.contains(byte); });
}

uint32_t& LdsAccesses::bucket_of(const Footprint& footprint) {
  constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
  return buckets_[footprint.hash() * kMixer >> 32 & (buckets_.size() - 1)];
}

void LdsAccesses::index(std::size_t position) {
  const Footprint& footprint = entries_[position].footprint;
  outline_ |= footprint.outline();
  outlines_.push_back(footprint.outline());
  links_.push_back(std::exchange(bucket_of(footprint), static_cast<uint32_t>(position + 1)));
  if (!joined_.empty()) footprint.set_in(joined_.data());
}

void LdsAccesses::index_all(std::size_t buckets) {
  outline_ = 0;
  outlines_.clear();
  links_.clear();
  buckets_.assign(buckets, 0);
  joined_.assign(entries_.size() > kMostUnjoined ? kLdsWords : 0, 0);
  for (std::size_t position = 0; position < entries_.size(); ++position) index(position);
}

void LdsAccesses::add(Entry&& entry) {
  if (buckets_.empty()) index_all(kLeastBuckets);
  for (uint32_t next = bucket_of(entry.footprint); next != 0; next = links_[next - 1]) {
    Entry& last = entries_[next - 1];
    if (last.footprint != entry.footprint) continue;
    last = std::move(entry);
    last.is_repeated = true;
    return;
  }
  entries_.push_back(std::move(entry));
  if (entries_.size() > 3 * buckets_.size()) return index_all(4 * buckets_.size());
  index(entries_.size() - 1);
}

void LdsAccesses::drop_complete(const Counters* counters) {
  if (entries_.empty()) return;
  std::erase_if(entries_, [&](const Entry& entry) { return counters == nullptr || counters->complete(entry.ticket); });
  for (Entry& entry : entries_) entry.overdue = true;
  index_all(std::max(kLeastBuckets, std::bit_ceil(entries_.size() / 2)));
}

}  // namespace mxv::sanitizer
