#pragma once

#include <memory>
#include <span>

#include "emulator/launch.hpp"
#include "emulator/observer.hpp"
#include "findings/slice.hpp"
#include "tools/trace/global_cells.hpp"

namespace mxv::trace {

/// Records where the values in device memory come from, over any number of launches and copies. A run that would take
/// too much memory is given up, and goes on unrecorded.
class Recorder final : public emulator::Tool {
 public:
  explicit Recorder(std::vector<Bytes> inputs);
  ~Recorder() override;

  void launching(const emulator::Launch& launch);
  void copied(Bytes to, Bytes from);
  /// With constants, or from the host's memory.
  void filled(Bytes bytes);
  /// The host has computed `written` from `read`, in the place of a kernel.
  void computed_on_host(std::span<const Bytes> written, std::span<const Bytes> read);

  /// What went into these bits of the four bytes at `offset`.
  Slice slice(uint64_t allocation, uint64_t offset, uint32_t bits) const;

  bool has_given_up() const { return !failure_.empty(); }

  bool needs_order() const override { return true; }
  void pass_started(emulator::Pass /*pass*/) override {}
  emulator::Observer& observer_for(unsigned slot) override;
  void pass_stood(std::span<const emulator::Writes::Page* const> /*written*/) override {}

 private:
  friend class WorkgroupRecorder;

  /// Gives up unless the cells of that many more bytes of memory would fit.
  bool has_room(uint64_t bytes = 0);

  Recording recording_;
  GlobalCells cells_;
  std::vector<std::unique_ptr<emulator::Observer>> slots_;
  std::string failure_;
  bool host_has_read_data_ = false;
};

}  // namespace mxv::trace
