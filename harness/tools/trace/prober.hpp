#pragma once

#include <map>
#include <memory>

#include "emulator/wave.hpp"
#include "tools/trace/recording.hpp"

namespace mxv::trace {

/// Some bits of a register in one lane, which is 0 for a scalar.
struct RegisterBits {
  Register number = 0;
  uint8_t lane = 0;
  uint32_t bits = 0;
};

/// Answers questions about a recorded instruction by executing it again.
class Prober {
 public:
  explicit Prober(const Recording& recording) : recording_(recording) {}

  /// The bits of data that can change `result`. An instruction needs no rule: each bit of data is flipped, among the
  /// real data and among several others, while selectors and shifts keep their real values.
  const std::vector<RegisterBits>& sources(const Event& event, RegisterBits result);

  /// A wave whose registers are as the instruction found them.
  const emulator::Wave& before(const Event& event);
  uint32_t result(const Event& event, Register number, unsigned lane);

  /// For each bit of a register that a load writes, the staged bit that goes there, or -1.
  const std::array<int16_t, 32>& staged_bits(const Op& op, Register number, unsigned lane);

 private:
  std::vector<RegisterBits> probe(const Event& event, RegisterBits result);
  uint32_t run(const Event& event, RegisterBits result);
  uint32_t& place(Register number, unsigned lane);

  const Recording& recording_;
  std::unique_ptr<emulator::Wave> start_ = std::make_unique<emulator::Wave>();
  std::unique_ptr<emulator::Wave> trial_ = std::make_unique<emulator::Wave>();
  const Event* loaded_ = nullptr;
  std::map<std::pair<const Op*, std::vector<uint64_t>>, std::vector<RegisterBits>> known_;
  std::map<const Op*, std::vector<std::array<int16_t, 32>>> deliveries_;
};

}  // namespace mxv::trace
