#include "emulator/device.hpp"

#include <algorithm>
#include <atomic>
#include <cfenv>

#include "emulator/dispatch.hpp"
#include "support/threads.hpp"

namespace mxv::emulator {
namespace {

// An MI355X holds at least this many workgroups at once: 256 compute units with four each, where resources allow.
constexpr std::size_t kMostResident = 1024;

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

}  // namespace

/// The workgroups to run: all of them, or a sample with a quarter from each end of the grid and the rest spread.
class Device::Schedule {
 public:
  Schedule(uint64_t total, uint64_t sample) : total_(total), size_(sample == 0 ? total : std::min(total, sample)) {}

  uint64_t size() const { return size_; }
  uint64_t operator[](uint64_t position) const {
    const uint64_t edge = (size_ + 3) / 4;
    if (size_ == total_ || position < edge) return position;
    if (position >= size_ - edge) return total_ - (size_ - position);
    return edge + static_cast<uint64_t>(__uint128_t{position - edge} * (total_ - 2 * edge) / (size_ - 2 * edge));
  }

 private:
  uint64_t total_;
  uint64_t size_;
};

Device::Device() = default;
Device::~Device() = default;

Outcome Device::run(const Launch& launch, const Settings& settings, LaunchObserver& observer) {
  std::vector<std::byte> launch_bytes(launch_memory_size(launch));
  const auto release = [&](Allocation* allocation) { memory_.release(*allocation); };
  const std::unique_ptr<Allocation, decltype(release)> launch_memory(
      memory_.adopt(launch_bytes.data(), launch_bytes.size(), "the kernel's arguments"), release);
  launch_memory->read_only = true;
  Dispatch dispatch = prepare_dispatch(launch, memory_, *launch_memory);
  const Schedule schedule(launch.grid.count(), settings.sample_workgroups);
  const DefaultFloatEnvironment environment;

  Outcome outcome;
  slots_open_ = 0;
  observer.pass_started(Pass::apart);
  outcome.completed = run_apart(dispatch, schedule, settings, observer);
  observer.pass_ended(outcome.completed);
  for (std::size_t slot = 0; slot < slots_open_; ++slot) slots_[slot]->stores = {};
  if (!outcome.completed) {
    slots_open_ = 0;
    dispatch.pass = Pass::in_order;
    observer.pass_started(Pass::in_order);
    outcome.completed = run_in_order(dispatch, schedule, settings, observer);
    observer.pass_ended(true);
  }
  for (std::size_t slot = 0; slot < slots_open_; ++slot) outcome.counts += slots_[slot]->counts;
  return outcome;
}

Workgroup& Device::open_slot(const Dispatch& dispatch, LaunchObserver& observer) {
  if (slots_open_ == slots_.size()) slots_.push_back(std::make_unique<Workgroup>());
  Workgroup& slot = *slots_[slots_open_];
  slot.begin_pass(dispatch, observer.observer_for(static_cast<unsigned>(slots_open_++)));
  return slot;
}

bool Device::run_apart(const Dispatch& dispatch, const Schedule& schedule, const Settings& settings,
                       LaunchObserver& observer) {
  for (const auto& allocation : memory_.live()) allocation->use = 0;
  std::atomic<uint64_t> next = 0;
  std::atomic<bool> dropped = false;
  // The pass in order finds any fault again, and always the same one first. Giving up early halves a hang's cost.
  const uint64_t step_limit = settings.step_limit / 4;
  const auto work = [&](Workgroup& slot) {
    std::fesetenv(FE_DFL_ENV);
    try {
      for (uint64_t position = next++; position < schedule.size() && !dropped; position = next++) {
        slot.start(schedule[position]);
        auto progress = Workgroup::Progress::running;
        while (progress == Workgroup::Progress::running && !dropped) progress = slot.advance(step_limit);
        if (progress == Workgroup::Progress::faulted) dropped = true;
      }
    } catch (const SharedMemoryFound&) {
      dropped = true;
    }
  };

  const uint64_t threads =
      std::min<uint64_t>(settings.threads != 0 ? settings.threads : usable_cores(), schedule.size());
  std::vector<const StoreLog*> logs;
  while (logs.size() < threads) logs.push_back(&open_slot(dispatch, observer).stores);
  run_on_threads(threads, [&](unsigned slot) { work(*slots_[slot]); });
  return !dropped && StoreLog::commit(logs);
}

// One workgroup runs to its end before the next starts, unless all that are resident seem to wait for another.
bool Device::run_in_order(const Dispatch& dispatch, const Schedule& schedule, const Settings& settings,
                          LaunchObserver& observer) {
  std::vector<Workgroup*> resident;
  std::vector<Workgroup*> idle;
  uint64_t next = 0;
  bool all_polling = true;
  while (next < schedule.size() || !resident.empty()) {
    if ((all_polling || resident.empty()) && next < schedule.size() && resident.size() < kMostResident) {
      if (idle.empty()) idle.push_back(&open_slot(dispatch, observer));
      resident.push_back(idle.back());
      idle.pop_back();
      resident.back()->start(schedule[next++]);
      // The others are waiting, so the newcomer alone gets a turn.
      std::rotate(resident.begin(), resident.end() - 1, resident.end());
    }
    const bool admitting = next < schedule.size() && resident.size() < kMostResident;
    const std::size_t turns = admitting && all_polling ? 1 : resident.size();
    // Resident workgroups share the budget, or a deadlock among many would take as many times longer to report.
    const uint64_t step_limit = settings.step_limit / std::min<uint64_t>(resident.size(), 64);
    all_polling = true;
    for (std::size_t turn = turns; turn-- > 0;) {
      Workgroup& slot = *resident[turn];
      slot.polled = false;
      const Workgroup::Progress progress = slot.advance(step_limit);
      if (progress == Workgroup::Progress::faulted) return false;
      all_polling = all_polling && slot.polled && progress == Workgroup::Progress::running;
      if (progress == Workgroup::Progress::finished) {
        idle.push_back(&slot);
        resident.erase(resident.begin() + static_cast<ptrdiff_t>(turn));
      }
    }
  }
  return true;
}

}  // namespace mxv::emulator
