#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/code_object.hpp"
#include "emulator/launch.hpp"
#include "findings/activity.hpp"
#include "findings/slice.hpp"
#include "tools/sanitizer/global_shadows.hpp"
#include "tools/usage/usage.hpp"

namespace mxv {

struct LaunchResult {
  /// False if the kernel did not run to its end.
  bool completed = false;
  /// Empty with the sanitizers off.
  std::vector<usage::Use> uses;
};

/// An emulated gfx950 with its tools attached: all that a HIP runtime needs. The host can reach memory at its device
/// address until it is hidden. Calls are synchronous, and come from one thread at a time.
class WatchedDevice {
 public:
  WatchedDevice();
  ~WatchedDevice();

  Settings& settings();

  /// Poisoned, undefined memory with exact bounds; null past the memory limit.
  void* allocate(std::size_t size);
  /// Zeroed, defined memory whose untouched pages cost nothing.
  void* allocate_sparse(std::size_t size);
  /// Gives the address at which kernels reach memory that the host owns. It counts as defined.
  void* map(void* pointer, std::size_t size);
  /// False, with a finding, if `pointer` does not start a live allocation.
  bool release(void* pointer);
  /// The live allocation that holds these bytes; null if there is none.
  emulator::Allocation* allocation_of(const void* pointer, std::size_t size = 0) const;
  sanitizer::GlobalShadows& shadows();

  /// Either side may be host memory. False, with a finding, if a range leaves its allocation.
  bool copy(void* to, const void* from, std::size_t size);
  bool fill(void* to, std::span<const std::byte> pattern, std::size_t count);

  /// Maps a code object into device memory. Throws emulator::LoadError.
  emulator::Module& load(std::span<const std::byte> image);

  /// Throws emulator::LaunchError for what HIP would refuse. See `UsageTool` for `exact_reads`.
  LaunchResult launch(const emulator::Launch& launch, bool exact_reads = false);

  /// These four are described in hip/extension.h. They return false for a range outside every allocation.
  bool describe(const void* pointer, std::string name, bool read_only);
  bool mark_undefined(const void* pointer, std::size_t size, const uint8_t* mask, std::string_view what);
  bool mark_defined(const void* pointer, std::size_t size);
  bool inspect_output(const void* pointer, std::size_t size, const uint8_t* mask, uint8_t* states);

  /// The findings of bytes that reach the host, those that were never written included.
  std::vector<Finding> inspect_download(const void* pointer, std::size_t size);

  /// These two are `mxv_emu_record` and `mxv_emu_trace`. False if an input lies outside every allocation.
  bool record(std::span<const std::span<const std::byte>> inputs);
  Slice trace(const void* pointer, uint32_t bits) const;
  /// Tells the recording, if there is one, what an operator that ran on the host has used.
  void note_host_operator(std::span<const usage::Use> uses);

  /// For faults that the runtime finds itself.
  void add_finding(Finding finding);
  const Activity& report() const;
  Activity take_report();
  std::vector<KernelListing> listing(bool in_full) const;
  Residue residue() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mxv
