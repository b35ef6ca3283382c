#include "tools/watched_device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "emulator/device.hpp"
#include "emulator/program.hpp"
#include "support/threads.hpp"
#include "tools/sanitizer/launch_watch.hpp"
#include "tools/trace/recorder.hpp"

namespace mxv {

using namespace sanitizer;

namespace {

uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

/// A range that the host names. It has no allocation if it lies in the host's own memory.
struct Range {
  const Allocation* allocation = nullptr;
  uint64_t offset = 0;
  bool valid = true;

  template <class Pointer>
  Pointer bytes(Pointer named) const {
    return allocation != nullptr ? allocation->data + offset : named;
  }
  trace::Bytes recorded(uint64_t size) const { return {allocation != nullptr ? allocation->id : 0, offset, size}; }
};

LaunchRecord record_of(const Launch& launch, const Outcome& outcome) {
  const KernelInfo& kernel = *launch.kernel;
  const Counts& counts = outcome.counts;
  return {kernel.name,
          {launch.grid.x, launch.grid.y, launch.grid.z},
          {launch.block.x, launch.block.y, launch.block.z},
          launch.grid.count(),
          counts.workgroups,
          outcome.completed,
          counts.instructions,
          counts.mfmas,
          counts.bytes_loaded,
          counts.bytes_stored,
          kernel.vgprs,
          kernel.agprs,
          kernel.sgprs,
          kernel.lds_bytes + launch.dynamic_lds_bytes,
          kernel.scratch_bytes,
          kernel.spills};
}

std::string identity_of(const Module& module, const KernelInfo& kernel) {
  return fmt::format("{:x}+{:x}", module.hash(), kernel.entry);
}

}  // namespace

struct WatchedDevice::State {
  Settings settings;
  Device device;
  GlobalShadows shadows;
  LaunchWatch watch{shadows};
  std::unique_ptr<trace::Recorder> recorder;
  std::vector<std::unique_ptr<Module>> modules;
  std::map<const Module*, std::vector<Patch>> patches;
  std::vector<std::pair<Module*, const KernelInfo*>> launched;
  /// The sizes that count against the memory limit, by allocation.
  std::map<uint64_t, uint64_t> charged;
  uint64_t charged_bytes = 0;
  Activity report;
  /// Against `Settings::budget`.
  uint64_t instructions = 0;
  /// Allocations up to this id were there for some launch.
  uint64_t last_launched_id = 0;

  Allocation* holding(const void* pointer, std::size_t size) const {
    Allocation* allocation = device.memory().find(address_of(pointer));
    return allocation != nullptr && allocation->holds(address_of(pointer), size) ? allocation : nullptr;
  }

  /// Calls `work(first, count)` for parts of `size` bytes, side by side.
  void in_parts(std::size_t size, const std::function<void(std::size_t, std::size_t)>& work) const {
    for_each_part(size, 1, work, settings.threads);
  }
  void set_bytes(void* to, int value, std::size_t size) const {
    in_parts(size,
             [=](std::size_t first, std::size_t count) { std::memset(static_cast<char*>(to) + first, value, count); });
  }

  Range locate(const void* pointer, std::size_t size, const char* verb);
  void add(std::vector<Finding> findings);
};

Range WatchedDevice::State::locate(const void* pointer, std::size_t size, const char* verb) {
  const uint64_t address = address_of(pointer);
  if (const Allocation* allocation = holding(pointer, size)) return {allocation, address - allocation->address()};
  const Allocation* allocation = device.memory().find(address);
  if (allocation == nullptr) allocation = device.memory().reserving(address);
  if (allocation == nullptr) return {};
  add({{FindingKind::out_of_bounds, Severity::error,
        fmt::format("a copy or memset {} {} bytes at {}, {}", verb, size,
                    describe_offset(allocation->name, address - allocation->address()),
                    allocation->freed ? "which has been freed" : fmt::format("which has {} bytes", allocation->size)),
        fmt::format("out-of-bounds host {}", verb)}});
  return {.valid = false};
}

void WatchedDevice::State::add(std::vector<Finding> findings) {
  for (Finding& finding : findings) {
    const bool known = !finding.site.empty() && std::ranges::count(report.findings, finding.site, &Finding::site) != 0;
    if (!known) report.findings.push_back(std::move(finding));
  }
}

WatchedDevice::WatchedDevice() : state_(std::make_unique<State>()) {}

WatchedDevice::~WatchedDevice() = default;

Settings& WatchedDevice::settings() { return state_->settings; }

void* WatchedDevice::allocate(std::size_t size) {
  State& state = *state_;
  if (size > state.settings.memory_limit || state.charged_bytes > state.settings.memory_limit - size) return nullptr;
  const Allocation* allocation =
      state.device.memory().allocate(size, fmt::format("workspace[{} bytes]", size), !state.settings.poisons);
  if (allocation == nullptr) return nullptr;
  state.charged_bytes += state.charged[allocation->id] = size;
  if (state.settings.poisons) state.set_bytes(allocation->data, std::to_integer<int>(kPoison), size);
  state.shadows.note_name(*allocation);
  mark_undefined(allocation->data, size, nullptr, "memory that was never written");
  return allocation->data;
}

void* WatchedDevice::allocate_sparse(std::size_t size) {
  const Allocation* allocation = state_->device.memory().allocate(size, fmt::format("buffer[{} bytes]", size), true);
  return allocation != nullptr ? allocation->data : nullptr;
}

void* WatchedDevice::map(void* pointer, std::size_t size) {
  const Allocation* allocation = state_->device.memory().map(pointer, size, fmt::format("host memory[{} bytes]", size));
  if (allocation == nullptr) return nullptr;
  state_->shadows.note_name(*allocation);
  return reinterpret_cast<void*>(allocation->address());
}

bool WatchedDevice::release(void* pointer) {
  State& state = *state_;
  const Allocation* allocation = state.holding(pointer, 0);
  if (allocation == nullptr || allocation->address() != address_of(pointer)) {
    const Allocation* near = state.device.memory().reserving(address_of(pointer));
    const bool twice = near != nullptr && near->freed;
    add_finding({FindingKind::out_of_bounds, Severity::error,
                 twice ? near->name + " is freed twice" : "a pointer is freed that does not start an allocation",
                 "out-of-bounds free"});
    return false;
  }
  if (const auto charge = state.charged.extract(allocation->id)) state.charged_bytes -= charge.mapped();
  state.shadows.mark_defined(*allocation, 0, allocation->size);
  state.device.memory().release(*allocation);
  return true;
}

Allocation* WatchedDevice::allocation_of(const void* pointer, std::size_t size) const {
  return state_->holding(pointer, size);
}

GlobalShadows& WatchedDevice::shadows() { return state_->shadows; }

bool WatchedDevice::copy(void* to, const void* from, std::size_t size) {
  if (size == 0) return true;
  const Range target = state_->locate(to, size, "writes");
  const Range source = state_->locate(from, size, "reads");
  if (!target.valid || !source.valid) return false;
  auto* const into = static_cast<std::byte*>(target.bytes(to));
  const auto* const out_of = static_cast<const std::byte*>(source.bytes(from));
  if (std::less{}(into, out_of + size) && std::less{}(out_of, into + size)) {
    std::memmove(into, out_of, size);
  } else {
    state_->in_parts(size,
                     [=](std::size_t first, std::size_t count) { std::memcpy(into + first, out_of + first, count); });
  }
  if (target.allocation == nullptr) return true;
  target.allocation->note_write();
  if (state_->recorder) state_->recorder->copied(target.recorded(size), source.recorded(size));
  if (source.allocation == nullptr) return mark_defined(to, size);
  state_->shadows.copy(*target.allocation, target.offset, *source.allocation, source.offset, size);
  return true;
}

bool WatchedDevice::fill(void* to, std::span<const std::byte> pattern, std::size_t count) {
  const std::size_t size = pattern.size() * count;
  if (size == 0) return true;
  const Range target = state_->locate(to, size, "writes");
  if (!target.valid) return false;
  if (target.allocation != nullptr) target.allocation->note_write();
  auto* bytes = static_cast<std::byte*>(target.bytes(to));
  std::ranges::copy(pattern, bytes);
  for (std::size_t done = pattern.size(); done < size; done *= 2)
    std::memcpy(bytes + done, bytes, std::min(done, size - done));
  mark_defined(to, size);
  if (state_->recorder) state_->recorder->filled(target.recorded(size));
  return true;
}

Module& WatchedDevice::load(std::span<const std::byte> image) {
  return *state_->modules.emplace_back(std::make_unique<Module>(image, state_->device.memory()));
}

LaunchResult WatchedDevice::launch(const Launch& launch, bool exact_reads) {
  State& state = *state_;
  Program& program = launch.module->program();
  std::vector<Patch>& applied = state.patches[launch.module];
  const bool repatch = applied != state.settings.patches;
  state.watch.begin(program, state.settings.sanitize, repatch);
  if (repatch) {
    program.patch(state.settings.patches, launch.module->kernels());
    applied = state.settings.patches;
  }
  usage::UsageTool usage(state.device.memory(), exact_reads);
  std::vector<Tool*> tools{&state.watch};
  if (state.settings.sanitize) tools.push_back(&usage);
  if (state.recorder && !state.recorder->has_given_up()) {
    state.recorder->launching(launch);
    tools.push_back(state.recorder.get());
  }
  const uint64_t budget = state.settings.budget != 0 ? state.settings.budget : UINT64_MAX;
  const Outcome outcome =
      state.device.run(launch, state.settings, tools, budget - std::min(budget, state.instructions));
  state.instructions += outcome.counts.instructions;
  state.report.over_budget = state.report.over_budget || outcome.over_budget;
  for (const auto& each : state.device.memory().live())
    state.last_launched_id = std::max(state.last_launched_id, each->id);
  state.add(state.watch.take_findings());
  state.report.launches.push_back(record_of(launch, outcome));
  const std::pair kernel(launch.module, launch.kernel);
  if (std::ranges::count(state.launched, kernel) == 0) state.launched.push_back(kernel);
  // Unwatched stores leave the shadows stale.
  if (!state.settings.sanitize) state.shadows.clear();
  return {outcome.completed, usage.take()};
}

bool WatchedDevice::describe(const void* pointer, std::string name, bool read_only) {
  Allocation* allocation = state_->holding(pointer, 0);
  if (allocation == nullptr) return false;
  allocation->name = std::move(name);
  allocation->read_only = read_only;
  state_->shadows.note_name(*allocation);
  return true;
}

bool WatchedDevice::mark_undefined(const void* pointer, std::size_t size, const uint8_t* mask, std::string_view what) {
  const Allocation* allocation = state_->holding(pointer, size);
  if (allocation == nullptr) return false;
  if (!state_->settings.sanitize) return true;
  const uint64_t offset = address_of(pointer) - allocation->address();
  for (std::size_t first = 0; first < size;) {
    const std::size_t end = mask == nullptr ? size : std::find(mask + first, mask + size, 0) - mask;
    if (end > first) state_->shadows.mark_undefined(*allocation, offset + first, end - first, what);
    first = end + 1;
  }
  return true;
}

bool WatchedDevice::mark_defined(const void* pointer, std::size_t size) {
  const Allocation* allocation = state_->holding(pointer, size);
  if (allocation != nullptr)
    state_->shadows.mark_defined(*allocation, address_of(pointer) - allocation->address(), size);
  return allocation != nullptr;
}

bool WatchedDevice::inspect_output(const void* pointer, std::size_t size, const uint8_t* mask, uint8_t* states) {
  const Allocation* allocation = state_->holding(pointer, size);
  if (allocation == nullptr) return false;
  if (states != nullptr) state_->set_bytes(states, 0, size);
  state_->add(state_->shadows.inspect(*allocation, address_of(pointer) - allocation->address(), size, mask, states));
  return true;
}

// A program that only measures copies, and the padding in an array of structs, are no faults.
std::vector<Finding> WatchedDevice::inspect_download(const void* pointer, std::size_t size) {
  const Allocation* allocation = state_->holding(pointer, size);
  if (allocation == nullptr) return {};
  const uint64_t offset = address_of(pointer) - allocation->address();
  std::vector<Finding> findings = state_->shadows.inspect(*allocation, offset, size, nullptr, nullptr);
  const GlobalShadows::Unwritten unwritten = state_->shadows.unwritten(*allocation, offset, size);
  if (unwritten.bytes == 0) return findings;
  const bool is_padding = unwritten.runs > 1 && unwritten.bytes < 8 * unwritten.runs;
  const bool harmless = is_padding || allocation->id > state_->last_launched_id;
  findings.push_back({FindingKind::uninitialized, harmless ? Severity::warning : Severity::error,
                      fmt::format("{} bytes that were never written, from {} on, are copied to the host",
                                  unwritten.bytes, describe_offset(allocation->name, unwritten.first)),
                      harmless ? "uninitialized copy" : "uninitialized download"});
  return findings;
}

bool WatchedDevice::record(std::span<const std::span<const std::byte>> inputs) {
  state_->recorder.reset();
  std::vector<trace::Bytes> ranges;
  for (const std::span<const std::byte> input : inputs) {
    const Allocation* allocation = state_->holding(input.data(), input.size());
    if (allocation == nullptr) return false;
    ranges.push_back({allocation->id, address_of(input.data()) - allocation->address(), input.size()});
  }
  if (!ranges.empty()) state_->recorder = std::make_unique<trace::Recorder>(std::move(ranges));
  return true;
}

Slice WatchedDevice::trace(const void* pointer, uint32_t bits) const {
  const Allocation* allocation = state_->holding(pointer, 1);
  if (!state_->recorder) return {.failure = "nothing was recorded"};
  if (allocation == nullptr) return {.failure = "it does not lie on the device"};
  return state_->recorder->slice(allocation->id, address_of(pointer) - allocation->address(), bits);
}

void WatchedDevice::note_host_operator(std::span<const usage::Use> uses) {
  if (!state_->recorder) return;
  std::vector<trace::Bytes> written;
  std::vector<trace::Bytes> read;
  for (const usage::Use& use : uses) {
    for (const usage::Range range : use.ranges)
      (is_write(use.manner) ? written : read).push_back({use.allocation, range.first, range.end - range.first});
  }
  state_->recorder->computed_on_host(written, read);
}

void WatchedDevice::add_finding(Finding finding) { state_->add({std::move(finding)}); }

const Activity& WatchedDevice::report() const { return state_->report; }

Activity WatchedDevice::take_report() {
  state_->instructions = 0;
  return std::exchange(state_->report, {});
}

std::vector<KernelListing> WatchedDevice::listing(bool in_full) const {
  std::vector<KernelListing> listings;
  for (const auto& [module, kernel] : state_->launched) {
    const Program& program = module->program();
    KernelListing& listing = listings.emplace_back(KernelListing{kernel->name, {}, identity_of(*module, *kernel)});
    for (const Op& op : program.ops_of(*kernel)) {
      const bool reached = state_->watch.reached(program, op);
      listing.instructions.push_back(
          reached && !in_full ? ListedInstruction{.reached = true}
                              : ListedInstruction{op.offset - kernel->entry, op.text, program.source_of(op), reached});
    }
  }
  return listings;
}

Residue WatchedDevice::residue() const {
  Residue residue;
  for (const auto& allocation : state_->device.memory().live()) residue.allocations += allocation->is_as_loaded ? 0 : 1;
  for (const auto& [module, kernel] : state_->launched) {
    const Program& program = module->program();
    std::string& reached = residue.reached[identity_of(*module, *kernel)] = {};
    for (const Op& op : program.ops_of(*kernel)) reached += state_->watch.reached(program, op) ? '1' : '0';
  }
  return residue;
}

}  // namespace mxv
