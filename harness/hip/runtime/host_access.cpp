#include "hip/runtime/host_access.hpp"

#include <fmt/core.h>
#include <ucontext.h>

#include <cerrno>
#include <csignal>
#include <utility>

namespace mxv::hip {
namespace {

using emulator::Allocation;
using emulator::Memory;
using usage::Manner;

struct sigaction previous_action;

struct Touch {
  void* address;
  bool writes;
  const void* instruction;
};

Touch touch_of(const siginfo_t& info, [[maybe_unused]] const ucontext_t& context) {
#if defined(__x86_64__)
  const greg_t* registers = context.uc_mcontext.gregs;
  return {info.si_addr, (registers[REG_ERR] & 2) != 0, reinterpret_cast<const void*>(registers[REG_RIP])};
#else
  return {info.si_addr, false, nullptr};
#endif
}

void judge_device_memory(Runtime& runtime, const StreamRaces::Past& touch) {
  const uint64_t offset = touch.use.ranges.front().first;
  const auto busy = runtime.races.unordered(touch.use.allocation, runtime.scheduler.now().clock);
  if (!busy.empty()) return runtime.device.add_finding(StreamRaces::describe(touch, busy.back(), offset));
  Finding finding{
      FindingKind::host_access, Severity::warning,
      fmt::format("host code {} {}, which is device memory; that works only on machines that map all of it "
                  "(a large BAR), so use hipMemcpy",
                  is_write(touch.use.manner) ? "writes" : "reads", emulator::describe_offset(touch.use.name, offset)),
      "host-access warning"};
  touch.actor->add_lines("at", finding.locations);
  runtime.device.add_finding(std::move(finding));
}

/// False if the fault is none of ours.
bool answer(Runtime& runtime, const Touch& touch) {
  Allocation* allocation = runtime.device.allocation_of(touch.address);
  if (allocation == nullptr || allocation->hiding_place.empty()) return false;
  if (!allocation->hidden()) return true;
  const bool is_shared = runtime.shared_allocations.contains(allocation->address());
  // A write to shared memory may be the signal that a pending kernel waits for.
  if (!is_shared || !touch.writes) runtime.scheduler.run_all();
  if (runtime.device.allocation_of(touch.address) != allocation) return false;
  Memory::set_hidden(*allocation, false);
  runtime.exposed.insert(allocation->address());

  const uint64_t offset = reinterpret_cast<uint64_t>(touch.address) - allocation->address();
  const Actor host{"host code", emulator::HostCall::at_fault(touch.instruction)};
  usage::Use use{
      allocation->id, allocation->name, touch.writes ? Manner::writes : Manner::reads, {{offset, offset + 1}}};
  if (!is_shared) {
    judge_device_memory(runtime, {kHostStream, 0, std::make_shared<Actor>(host), use});
    // What the host writes from here on cannot be seen.
    if (touch.writes) runtime.device.shadows().mark_defined(*allocation, 0, allocation->size);
    return true;
  }
  // To poll a flag that a kernel sets is to wait for that kernel.
  for (const StreamRaces::Past& past : runtime.races.unordered(allocation->id, runtime.scheduler.host_clock())) {
    if (is_indivisible(past.use.manner) && first_common(past.use.ranges, use.ranges))
      runtime.scheduler.host_learns(past.stream, past.number);
  }
  runtime.note_uses(host, {use});
  return true;
}

void on_fault(int signal, siginfo_t* info, void* context) {
  const int saved = errno;
  bool ours = false;
  if (info->si_code == SEGV_ACCERR)
    call([&](Runtime& runtime) { ours = answer(runtime, touch_of(*info, *static_cast<ucontext_t*>(context))); });
  errno = saved;
  if (ours) return;
  if ((previous_action.sa_flags & SA_SIGINFO) != 0) return previous_action.sa_sigaction(signal, info, context);
  sigaction(SIGSEGV, &previous_action, nullptr);
  std::raise(signal);
}

// Programs and interpreters install handlers of their own at any time, so ours is put back in front.
void catch_faults() {
  struct sigaction current{};
  sigaction(SIGSEGV, nullptr, &current);
  if ((current.sa_flags & SA_SIGINFO) != 0 && current.sa_sigaction == on_fault) return;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  sigaction(SIGSEGV, &action, &previous_action);
}

}  // namespace

void hide_from_host(Runtime& runtime) {
  for (const uint64_t address : std::exchange(runtime.exposed, {}))
    hide_from_host(runtime, reinterpret_cast<void*>(address));
}

void hide_from_host(Runtime& runtime, const void* allocation) {
  if (!runtime.device.settings().sanitize) return;
  catch_faults();
  Memory::set_hidden(*runtime.device.allocation_of(allocation), true);
}

void expose_idle_memory(Runtime& runtime) {
  for (const auto& [address, type] : runtime.shared_allocations) {
    Allocation& allocation = *runtime.device.allocation_of(reinterpret_cast<void*>(address));
    if (allocation.hiding_place.empty() || !allocation.hidden()) continue;
    if (!runtime.races.unordered(allocation.id, runtime.scheduler.host_clock()).empty()) continue;
    Memory::set_hidden(allocation, false);
    runtime.exposed.insert(address);
    if (runtime.device.settings().supervised) continue;
    for (Finding& finding : runtime.device.shadows().inspect(allocation, 0, allocation.size, nullptr, nullptr))
      runtime.device.add_finding(std::move(finding));
  }
}

}  // namespace mxv::hip
