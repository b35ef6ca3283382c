#pragma once

#include <deque>

#include "emulator/place.hpp"
#include "tools/usage/byte_set.hpp"

namespace mxv::usage {

/// `indivisible` is an atomic, or a device-scope access that is narrow enough to be one.
enum class Manner : uint8_t { reads, writes, reads_indivisibly, writes_indivisibly };

constexpr bool is_write(Manner manner) { return manner == Manner::writes || manner == Manner::writes_indivisibly; }
constexpr bool is_indivisible(Manner manner) { return manner >= Manner::reads_indivisibly; }

/// Some bytes of one allocation that a launch, a copy or the host has used in one manner.
struct Use {
  uint64_t allocation = 0;
  std::string name;
  Manner manner = Manner::reads;
  Ranges ranges;
  /// False if it is known only that some of `ranges` was used.
  bool exact = true;
  /// A launch's first such access.
  emulator::Place place;
};

/// Records which bytes a launch uses, so that launches can be held against each other.
class UsageTool final : public emulator::Tool {
 public:
  /// Following every load takes time. Without `exact_reads`, a read counts for its whole allocation.
  UsageTool(const emulator::Memory& memory, bool exact_reads) : memory_(memory), exact_reads_(exact_reads) {}

  void pass_started(emulator::Pass pass) override;
  emulator::Observer& observer_for(unsigned slot) override;
  void pass_stood(std::span<const emulator::Writes::Page* const> written) override;

  std::vector<Use> take() { return std::move(uses_); }

 private:
  struct Used {
    const emulator::Allocation* allocation = nullptr;
    ByteSet bytes;
    emulator::Place first;
    uint64_t workgroup = UINT64_MAX;
  };
  using Key = std::pair<uint64_t, Manner>;

  struct Slot final : emulator::Observer {
    explicit Slot(bool exact_reads) : exact_reads(exact_reads) {}
    emulator::Interest interest() const override {
      return exact_reads ? emulator::Interest::accesses : emulator::Interest::stores;
    }
    void access(const emulator::Wave& wave, const emulator::Op& op, const emulator::Access& access) override;

    bool exact_reads;
    std::map<Key, Used> used;
  };

  const emulator::Memory& memory_;
  bool exact_reads_;
  std::deque<Slot> slots_;
  std::vector<Use> uses_;
};

}  // namespace mxv::usage
