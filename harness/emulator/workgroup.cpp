#include "emulator/workgroup.hpp"

#include <algorithm>
#include <optional>

#include "emulator/isa/table.hpp"
#include "emulator/program.hpp"

namespace mxv::emulator {
namespace {

// A wave that spins on LDS must let the others run.
constexpr uint64_t kStepsInATurn = 8192;

/// The registers of a wave or two fill the processor's first cache, so an instruction has mostly left it.
void prefetch(const Op& op) {
  __builtin_prefetch(&op);
  __builtin_prefetch(static_cast<const void*>(&op.stretch));
  __builtin_prefetch(&op.src[1]);
  __builtin_prefetch(&op.use);
}

}  // namespace

void Workgroup::begin_pass(const Dispatch& dispatch, std::vector<Observer*> observers, Writes::Writer* own_writer) {
  dispatch_ = &dispatch;
  observers_ = std::move(observers);
  std::ranges::sort(observers_, std::greater{}, &Observer::interest);
  for (const Interest least : {Interest::stores, Interest::accesses, Interest::instructions}) {
    interested_[static_cast<std::size_t>(least)] =
        std::ranges::count_if(observers_, [&](const Observer* each) { return each->interest() >= least; });
  }
  wave_count_ = (dispatch.launch.block.count() + kWaveSize - 1) / kWaveSize;
  while (waves_.size() < wave_count_) waves_.push_back(std::make_unique_for_overwrite<Wave>());
  // The compiler widens a narrow atomic to its dword, and counts on LDS being allocated in whole ones.
  const std::size_t lds_bytes = (dispatch.lds_bytes + 3) & ~3U;
  lds_storage_.resize(lds_bytes / sizeof(Row) + 1);
  lds = std::as_writable_bytes(std::span(lds_storage_)).first(lds_bytes);
  recent_allocations_.fill(nullptr);
  writer = own_writer;
  counts = {};
}

void Workgroup::start(uint64_t index) {
  const Dim3 grid = dispatch_->launch.grid;
  index_ = index;
  id_ = {static_cast<uint32_t>(index % grid.x), static_cast<uint32_t>(index / grid.x % grid.y),
         static_cast<uint32_t>(index / grid.x / grid.y)};
  steps_ = 0;
  polled = false;
  ++counts.workgroups;
  if (writer != nullptr) writer->start_workgroup();
  std::ranges::fill(lds, kPoison);
  for (unsigned each = 0; each < wave_count_; ++each) {
    waves_[each]->index = each;
    start_wave(*waves_[each]);
  }
  for (Observer* observer : observers_) observer->workgroup_started(*this);
}

void Workgroup::start_wave(Wave& wave) {
  const Dispatch& dispatch = *dispatch_;
  wave.workgroup = this;
  wave.state = Wave::State::ready;
  wave.next = dispatch.entry;
  wave.mode = dispatch.mode;
  wave.instructions = 0;
  wave.scratch.assign(std::size_t{dispatch.scratch_bytes} * kWaveSize, kPoison);
  const int filler = std::to_integer<int>(kPoison);
  std::memset(wave.rows.data(), filler, dispatch.vgprs * sizeof(Row));
  std::memset(&wave.rows[reg::kFirstAgpr], filler, dispatch.agprs * sizeof(Row));
  std::memset(wave.scalars.data(), filler, sizeof wave.scalars);
  wave.scalar(reg::kScc) = 0;
  wave.set_pair(reg::kZero, 0);

  auto next = std::ranges::copy(dispatch.user_sgprs, wave.scalars.begin()).out;
  const uint32_t rsrc2 = dispatch.launch.kernel->rsrc2;
  const uint32_t info = (wave.index == 0 ? 1U << 31 : 0) | wave.index << 6 | static_cast<uint32_t>(wave_count_);
  const std::array system_sgprs{id_.x, id_.y, id_.z, info};
  for_each_bit(rsrc2 >> 7 & 0xF, [&](unsigned enabled) { *next++ = system_sgprs[enabled]; });
  initial_sgprs_ = static_cast<unsigned>(next - wave.scalars.begin());

  const Dim3 block = dispatch.launch.block;
  const uint32_t first = wave.index * kWaveSize;
  const auto lanes = static_cast<unsigned>(std::min<uint64_t>(kWaveSize, block.count() - first));
  wave.set_pair(reg::kExec, kAllLanes >> (kWaveSize - lanes));
  if (block.x == block.count()) {
    for (unsigned lane = 0; lane < lanes; ++lane) wave.rows[0][lane] = first + lane;
    return;
  }
  Dim3 item{first % block.x, first / block.x % block.y, first / block.x / block.y};
  const uint32_t dimensions = rsrc2 >> 11 & 3;
  const uint32_t enabled = dimensions == 0 ? 0x3FF : dimensions == 1 ? 0xFFFFF : ~0U;
  for (unsigned lane = 0; lane < lanes; ++lane) {
    wave.rows[0][lane] = (item.x | item.y << 10 | item.z << 20) & enabled;
    if (++item.x < block.x) continue;
    item.x = 0;
    if (++item.y < block.y) continue;
    item.y = 0;
    ++item.z;
  }
}

Workgroup::Progress Workgroup::advance() {
  bool finished = true;
  for (const auto& wave : waves()) {
    if (wave->state == Wave::State::sleeping) wave->state = Wave::State::ready;
    try {
      if (wave->state == Wave::State::ready) run(*wave);
    } catch (const Fault& fault) {
      for (Observer* observer : observers_) observer->faulted(*wave, *current_, fault);
      return Progress::faulted;
    }
    finished = finished && wave->state == Wave::State::ended;
  }
  if (finished) return Progress::finished;
  release_barrier_if_full();
  return Progress::running;
}

void Workgroup::give_up(const Fault& fault) {
  const auto spins = [](const auto& wave) { return wave->state <= Wave::State::sleeping; };
  const auto found = std::ranges::find_if(waves(), spins);
  const Wave& wave = found != waves().end() ? **found : *waves().front();
  for (Observer* observer : observers_) observer->faulted(wave, *wave.next, fault);
}

// Waves that have ended drop out of the barrier.
void Workgroup::release_barrier_if_full() {
  for (const auto& wave : waves()) {
    if (wave->state == Wave::State::ready || wave->state == Wave::State::sleeping) return;
  }
  for (const auto& wave : waves()) {
    if (wave->state == Wave::State::at_barrier) wave->state = Wave::State::ready;
  }
  for (Observer* observer : observers_) observer->barrier_released(*this);
}

void Workgroup::run(Wave& wave) {
  const uint64_t before = wave.instructions;
  wave.mfmas = 0;
  while (wave.state == Wave::State::ready && wave.instructions - before < kStepsInATurn) {
    const Op* first = wave.next;
    if (mode::is_special(wave.mode)) {
      run_in_special_mode(wave);
    } else if (!observers(Interest::instructions).empty()) {
      run_straight<true>(wave);
    } else {
      run_straight<false>(wave);
    }
    wave.instructions += current_ - first + 1;
    for (Observer* observer : observers_) observer->ran(wave, *first, *current_);
  }
  if (wave.state == Wave::State::ready || wave.state == Wave::State::sleeping) polled = polled || sampled_shared_memory;
  sampled_shared_memory = false;
  steps_ += wave.instructions - before;
  counts.instructions += wave.instructions - before;
  counts.mfmas += wave.mfmas;
}

template <bool Watched>
void Workgroup::run_straight(Wave& wave) {
  const std::span<Observer* const> watchers = observers(Interest::instructions);
  Observer* const first = watchers.empty() ? nullptr : watchers.front();
  const auto tell = [&](const Op& op) {
    first->before(wave, op);
    for (std::size_t other = 1; other < watchers.size(); ++other) watchers[other]->before(wave, op);
  };
  const Op* op = wave.next;
  while (!op->has(ends_run)) {
    const Stretch* stretch = op->stretch;
    if (stretch != nullptr && (!Watched || (watchers.size() == 1 && first->skips(wave, *stretch)))) {
      prefetch(*stretch->end);
      stretch->run(wave, current_);
      op = stretch->end;
      continue;
    }
    current_ = op++;
    prefetch(*op);
    if constexpr (Watched) tell(*current_);
    current_->execute(wave, *current_);
  }
  current_ = op;
  wave.next = op + 1;
  if constexpr (Watched) tell(*op);
  op->execute(wave, *op);
}

// Under GPR indexing M0 moves register operands, so both the instruction and its observers get a copy that says so.
// A vector instruction that s_setvskip skips is not issued, and so counts in no counter.
void Workgroup::run_in_special_mode(Wave& wave) {
  current_ = wave.next++;
  const Unit unit = current_->unit;
  const bool is_scalar = unit == Unit::control || unit == Unit::scalar_alu || unit == Unit::scalar_memory;
  if ((wave.mode & mode::kSkipsVector) != 0 && !is_scalar) return;
  std::optional<Op> copy;
  if ((wave.mode & mode::kGprIndexing) != 0) copy = isa::with_indexing(*current_, wave.scalar(reg::kM0));
  const Op& moved = copy ? *copy : *current_;
  for (Observer* observer : observers(Interest::instructions)) observer->before(wave, moved);
  moved.execute(wave, moved);
}

}  // namespace mxv::emulator
