#include "emulator/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cfenv>

#include "emulator/dispatch.hpp"
#include "support/threads.hpp"

namespace mxv::emulator {
namespace {

// A workgroup that waits for a later one keeps its slot, so descending order goes no further back than this.
constexpr uint64_t kLongestDescent = 256;

// Host code that was built with fast math may have turned denormals off.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

Fault endless(const Workgroup& workgroup) {
  return {FindingKind::hang,
          fmt::format("the workgroup is still running after {} wave instructions", workgroup.steps())};
}

/// The workgroups to run: all of them, or a sample with a quarter from each end of the grid and the rest spread.
class Schedule {
 public:
  Schedule(uint64_t total, const Settings& settings)
      : total_(total),
        size_(settings.sample_workgroups == 0 ? total : std::min(total, settings.sample_workgroups)),
        descent_(settings.descending ? kLongestDescent : 1) {}

  uint64_t size() const { return size_; }
  uint64_t operator[](uint64_t position) const {
    const uint64_t edge = (size_ + 3) / 4;
    if (size_ == total_ || position < edge) return position;
    if (position >= size_ - edge) return total_ - (size_ - position);
    return edge + static_cast<uint64_t>(__uint128_t{position - edge} * (total_ - 2 * edge) / (size_ - 2 * edge));
  }
  /// The one that starts as number `turn` in the pass in order.
  uint64_t in_order(uint64_t turn) const {
    const uint64_t first = turn / descent_ * descent_;
    return (*this)[std::min(size_, first + descent_) - 1 - (turn - first)];
  }

 private:
  uint64_t total_;
  uint64_t size_;
  uint64_t descent_;
};

}  // namespace

/// One pass over a launch.
class Device::Run {
 public:
  Run(Device& device, const Dispatch& dispatch, const Settings& settings, std::span<Tool* const> tools, uint64_t budget)
      : device_(device),
        dispatch_(dispatch),
        settings_(settings),
        tools_(tools),
        schedule_(dispatch.launch.grid.count(), settings),
        budget_(budget) {}

  /// A pass apart follows the bytes of the `mixed` allocations.
  Outcome pass(std::span<const Allocation* const> mixed = {}) {
    const bool apart = dispatch_.pass == Pass::apart;
    for (const auto& allocation : device_.memory_.live()) allocation->use = 0;
    for (const Allocation* allocation : mixed) allocation->use = Allocation::kMixed;
    for (Tool* tool : tools_) tool->pass_started(dispatch_.pass);
    Outcome outcome{.completed = apart ? run_apart() : run_in_order()};
    outcome.over_budget = over_budget_ && !outcome.completed;
    if (outcome.completed || !apart) {
      const std::vector<const Writes::Page*> written = writes_.pages();
      for (Tool* tool : tools_) tool->pass_stood(written);
    } else {
      writes_.undo();
    }
    for (const auto& slot : std::span(device_.slots_).first(slots_open_)) outcome.counts += slot->counts;
    return outcome;
  }

  /// An allocation that the pass apart was dropped for reading and writing; null if there is none.
  const Allocation* found_mixed() const { return found_mixed_; }

 private:
  Workgroup& open_slot() {
    auto& slots = device_.slots_;
    if (slots_open_ == slots.size()) slots.push_back(std::make_unique_for_overwrite<Workgroup>());
    std::vector<Observer*> observers;
    for (Tool* tool : tools_) observers.push_back(&tool->observer_for(slots_open_));
    slots[slots_open_]->begin_pass(dispatch_, std::move(observers),
                                   dispatch_.pass == Pass::apart ? &writes_.add_writer() : nullptr);
    return *slots[slots_open_++];
  }

  /// Adds a workgroup that has ended. The first stands for all, so that a huge launch is given up at once.
  bool stays_in_budget(const Workgroup& ended) {
    const uint64_t spent = spent_ += ended.steps();
    if (spent > budget_ || (ended.index() == 0 && ended.steps() / 4 > budget_ / schedule_.size())) over_budget_ = true;
    return !over_budget_;
  }

  bool run_apart();
  bool run_in_order();
  Fault deadlock() const;

  Device& device_;
  const Dispatch& dispatch_;
  const Settings& settings_;
  std::span<Tool* const> tools_;
  Schedule schedule_;
  uint64_t budget_;
  Writes writes_;
  std::atomic<uint64_t> spent_ = 0;
  std::atomic<bool> over_budget_ = false;
  std::atomic<const Allocation*> found_mixed_ = nullptr;
  unsigned slots_open_ = 0;
};

bool Device::Run::run_apart() {
  std::atomic<uint64_t> next = 0;
  std::atomic<bool> dropped = false;
  // The pass in order finds any fault again, and always the same one first. Giving up early halves a hang's cost.
  const uint64_t step_limit = settings_.step_limit / 4;
  const uint64_t threads = std::min<uint64_t>(thread_count(settings_.threads), schedule_.size());
  // Neighbours store to the same cache lines, so a thread takes several at once.
  const uint64_t batch = std::clamp<uint64_t>(schedule_.size() / threads / 32, 1, 16);
  const auto run_workgroup = [&](Workgroup& slot, uint64_t position) {
    slot.start(schedule_[position]);
    auto progress = Workgroup::Progress::running;
    while (progress == Workgroup::Progress::running && !dropped && slot.steps() <= step_limit)
      progress = slot.advance();
    if (progress != Workgroup::Progress::finished || !stays_in_budget(slot)) dropped = true;
  };
  const auto work = [&](unsigned slot) {
    std::fesetenv(FE_DFL_ENV);
    try {
      for (uint64_t first = next.fetch_add(batch); first < schedule_.size() && !dropped;
           first = next.fetch_add(batch)) {
        for (uint64_t position = first; position < std::min(first + batch, schedule_.size()) && !dropped; ++position)
          run_workgroup(*device_.slots_[slot], position);
      }
    } catch (const SharedMemoryFound& found) {
      found_mixed_ = found.mixed;
      dropped = true;
    }
  };
  while (slots_open_ < threads) open_slot();
  run_on_threads(threads, work);
  return !dropped;
}

Fault Device::Run::deadlock() const {
  const Launch& launch = dispatch_.launch;
  if (launch.grid.count() <= most_resident(launch))
    return {FindingKind::hang, "every workgroup that is left waits for a value that none of them writes"};
  return {FindingKind::hang,
          fmt::format("the workgroups wait for others that cannot start: with this kernel's registers, LDS and threads "
                      "an MI355X holds {} of the {} at once",
                      most_resident(launch), launch.grid.count())};
}

// One workgroup runs to its end before the next starts, unless all that are resident seem to wait for another.
bool Device::Run::run_in_order() {
  const uint64_t room = most_resident(dispatch_.launch);
  std::vector<Workgroup*> resident;
  std::vector<Workgroup*> idle;
  uint64_t next = 0;
  bool all_polling = true;
  // The instructions since any workgroup last started, stored, or did anything but poll.
  uint64_t stalled = 0;
  while (next < schedule_.size() || !resident.empty()) {
    const bool admits = (all_polling || resident.empty()) && next < schedule_.size() && resident.size() < room;
    if (admits) {
      if (idle.empty()) idle.push_back(&open_slot());
      resident.insert(resident.begin(), idle.back());
      idle.pop_back();
      resident.front()->start(schedule_.in_order(next++));
    }
    // The others are waiting, so a newcomer alone gets a turn.
    const bool more_fit = next < schedule_.size() && resident.size() < room;
    const std::size_t turns = more_fit && all_polling ? 1 : resident.size();
    // Resident workgroups share the limit, or a deadlock among many would take as many times longer to report.
    const uint64_t step_limit = settings_.step_limit / std::min<uint64_t>(resident.size(), 64);
    all_polling = true;
    for (std::size_t turn = turns; turn-- > 0;) {
      Workgroup& slot = *resident[turn];
      const Counts before = slot.counts;
      slot.polled = false;
      const Workgroup::Progress progress = slot.advance();
      if (progress == Workgroup::Progress::faulted) return false;
      all_polling = all_polling && slot.polled && progress == Workgroup::Progress::running;
      const bool stalls = all_polling && !admits && slot.counts.bytes_stored == before.bytes_stored;
      stalled = stalls ? stalled + slot.counts.instructions - before.instructions : 0;
      if (progress == Workgroup::Progress::finished) {
        if (!stays_in_budget(slot)) return false;
        idle.push_back(&slot);
        resident.erase(resident.begin() + static_cast<ptrdiff_t>(turn));
      } else if (stalled > std::max(settings_.step_limit / 16, 16384 * resident.size()) && resident.size() > 1) {
        slot.give_up(deadlock());
        return false;
      } else if (slot.steps() > step_limit) {
        slot.give_up(slot.polled && resident.size() > 1 ? deadlock() : endless(slot));
        return false;
      }
    }
  }
  return true;
}

Device::Device() = default;
Device::~Device() = default;

Outcome Device::run(const Launch& launch, const Settings& settings, std::span<Tool* const> tools, uint64_t budget) {
  std::vector<std::byte> launch_bytes(launch_memory_size(launch));
  const auto release = [&](Allocation* allocation) { memory_.release(*allocation); };
  const std::unique_ptr<Allocation, decltype(release)> launch_memory(
      memory_.adopt(launch_bytes.data(), launch_bytes.size(), "the kernel's arguments"), release);
  launch_memory->read_only = true;
  Dispatch dispatch = prepare_dispatch(launch, memory_, *launch_memory);
  const DefaultFloatEnvironment environment;
  for (std::vector<const Allocation*> mixed; std::ranges::none_of(tools, &Tool::needs_order);) {
    Run apart(*this, dispatch, settings, tools, budget);
    const Outcome outcome = apart.pass(mixed);
    if (outcome.completed || outcome.over_budget) return outcome;
    if (apart.found_mixed() == nullptr) break;
    mixed.push_back(apart.found_mixed());
  }
  dispatch.pass = Pass::in_order;
  return Run(*this, dispatch, settings, tools, budget).pass();
}

}  // namespace mxv::emulator
