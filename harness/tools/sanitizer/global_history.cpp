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
  for (unsigned wave = 0; wave < kMostWaves; ++wave) {
    seen[wave] = std::max(seen[wave], other.seen[wave]);
    released[wave] = std::max(released[wave], other.released[wave]);
  }
}

void GlobalHistory::clear() {
  cells_ = {};
  records_.assign(1, {});
  nodes_.assign(1, {});
  announcements_.assign(1, {});
}

GlobalHistory::Visit GlobalHistory::add(const Record& record) {
  require_room(records_.size() < kMostRecords && cells_.bytes_covered() < kMostBytes);
  records_.push_back(record);
  return static_cast<Visit>((records_.size() - 1) * kWaveSize);
}

GlobalHistory::News GlobalHistory::announce(uint64_t workgroup, const Progress& progress, News heard) {
  require_room(announcements_.size() < kMostRecords);
  nodes_.push_back({heard, 0, static_cast<uint32_t>(announcements_.size())});
  announcements_.push_back({workgroup, progress});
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

void GlobalHistory::learn(News news, Knowledge& knowledge) const {
  if (news == 0 || knowledge.included.contains(news)) return;
  for (std::vector<News> open{news}; !open.empty();) {
    const News next = open.back();
    open.pop_back();
    if (next == 0 || !knowledge.included.insert(next).second) continue;
    const Node& node = nodes_[next];
    open.insert(open.end(), {node.first, node.second});
    if (node.announcement == 0) continue;
    const Announcement& announcement = announcements_[node.announcement];
    knowledge.workgroups[announcement.workgroup].join(announcement.progress);
  }
}

}  // namespace mxv::sanitizer
