#include "tools/sanitizer/global_history.hpp"

namespace mxv::sanitizer {
namespace {

constexpr std::size_t kMostRecords = std::size_t{1} << 25;
constexpr std::size_t kMostNodes = std::size_t{1} << 28;
constexpr std::size_t kMostBytes = std::size_t{1} << 29;

void require_room(bool room) {
  if (!room) throw Fault(FindingKind::unsupported, "the workgroups share too much memory for the race check to follow");
}

}  // namespace

void Progress::join(const Progress& other) {
  *this = {std::max(issued, other.issued), std::max(released, other.released), std::max(flushed, other.flushed),
           std::max(waited, other.waited)};
}

Progress GlobalHistory::Knowledge::of(const Record& record) const {
  const auto found = waves.find(record.workgroup * kMostWaves + record.place.wave);
  return found != waves.end() ? found->second : Progress{};
}

void GlobalHistory::clear() {
  cells_ = {};
  lines_ = {};
  progress_ = {};
  records_.assign(1, {});
  nodes_.assign(1, {});
  announcements_.assign(1, {});
}

GlobalHistory::Visit GlobalHistory::add(const Record& record) {
  require_room(records_.size() < kMostRecords && cells_.bytes_covered() < kMostBytes);
  records_.push_back(record);
  return static_cast<Visit>((records_.size() - 1) * kWaveSize);
}

GlobalHistory::News GlobalHistory::announce(uint64_t workgroup, std::span<const Progress> waves, News heard) {
  require_room(announcements_.size() < kMostRecords && progress_.size() < kMostNodes);
  nodes_.push_back({heard, 0, static_cast<uint32_t>(announcements_.size())});
  announcements_.push_back({workgroup, static_cast<uint32_t>(progress_.size()), static_cast<uint32_t>(waves.size())});
  progress_.insert(progress_.end(), waves.begin(), waves.end());
  return static_cast<News>(nodes_.size() - 1);
}

GlobalHistory::News GlobalHistory::combine(News first, News second) {
  const auto holds = [&](News whole, News part) {
    return part == 0 || whole == part || nodes_[whole].first == part || nodes_[whole].second == part;
  };
  if (holds(first, second)) return first;
  if (holds(second, first)) return second;
  // The lanes of one atomic mostly join the same two.
  if (nodes_.back().first == first && nodes_.back().second == second) return static_cast<News>(nodes_.size() - 1);
  require_room(nodes_.size() < kMostNodes);
  nodes_.push_back({first, second});
  return static_cast<News>(nodes_.size() - 1);
}

const GlobalHistory::Knowledge& GlobalHistory::learn(News news, Knowledge& knowledge) const {
  if (news == 0 || knowledge.included.contains(news)) return knowledge;
  for (std::vector<News> open{news}; !open.empty();) {
    const News next = open.back();
    open.pop_back();
    if (next == 0 || !knowledge.included.insert(next).second) continue;
    const Node& node = nodes_[next];
    open.insert(open.end(), {node.first, node.second});
    if (node.announcement == 0) continue;
    const Announcement& announcement = announcements_[node.announcement];
    for (uint32_t wave = 0; wave < announcement.waves; ++wave) {
      const Progress& progress = progress_[announcement.first + wave];
      if (progress.issued != 0) knowledge.waves[announcement.workgroup * kMostWaves + wave].join(progress);
    }
  }
  return knowledge;
}

}  // namespace mxv::sanitizer
