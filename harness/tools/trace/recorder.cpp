#include "tools/trace/recorder.hpp"

#include <algorithm>

#include "tools/trace/slicer.hpp"
#include "tools/trace/workgroup_recorder.hpp"

namespace mxv::trace {
namespace {

constexpr std::size_t kMostBytes = std::size_t{512} << 20;
constexpr uint64_t kLargestInput = uint64_t{1} << 30;

}  // namespace

Recorder::Recorder(std::vector<Bytes> inputs) : cells_(inputs) {
  if (inputs.size() > kFirstEvent - kFirstInput ||
      std::ranges::any_of(inputs, [](const Bytes& input) { return input.size > kLargestInput; }))
    failure_ = "the inputs are too large to record";
}

Recorder::~Recorder() = default;

bool Recorder::has_room(uint64_t bytes) {
  if (failure_.empty() && recording_.bytes + cells_.bytes() + bytes * sizeof(Cell) > kMostBytes)
    failure_ = "the run is too long to record";
  return failure_.empty();
}

void Recorder::launching(const emulator::Launch& launch) {
  recording_.kernels.push_back({launch.kernel->name, launch.kernel->entry, &launch.module->program()});
}

void Recorder::copied(Bytes to, Bytes from) {
  if (has_room(cells_.holds_data(from) ? from.size : 0)) cells_.copy(to, from);
}

void Recorder::filled(Bytes bytes) {
  if (has_room()) cells_.fill(bytes, kConstant);
}

void Recorder::computed_on_host(std::span<const Bytes> written, std::span<const Bytes> read) {
  // An operator that makes a new tensor declares what it reads first, and what it writes once that exists.
  const bool from_data = read.empty()
                             ? host_has_read_data_
                             : std::ranges::any_of(read, [&](Bytes bytes) { return cells_.holds_data(bytes); });
  host_has_read_data_ = from_data && written.empty();
  for (const Bytes bytes : written) {
    if (has_room(from_data ? bytes.size : 0)) cells_.fill(bytes, from_data ? kOpaque : kConstant);
  }
}

Slice Recorder::slice(uint64_t allocation, uint64_t offset, uint32_t bits) const {
  if (has_given_up()) return {.failure = failure_};
  std::array<Cell, 4> cells;
  for (std::size_t byte = 0; byte < cells.size(); ++byte) cells[byte] = cells_.at(allocation, offset + byte);
  return slice_back(recording_, cells, bits);
}

emulator::Observer& Recorder::observer_for(unsigned slot) {
  while (slots_.size() <= slot) slots_.push_back(std::make_unique<WorkgroupRecorder>(*this));
  return *slots_[slot];
}

}  // namespace mxv::trace
