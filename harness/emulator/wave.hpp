#pragma once

#include <cstring>
#include <stdexcept>
#include <vector>

#include "emulator/op.hpp"
#include "findings/finding.hpp"

namespace mxv::emulator {

class Workgroup;

/// Ends a launch. `kind` is the finding's: unsupported, hang or crash.
class Fault : public std::runtime_error {
 public:
  Fault(FindingKind kind, const std::string& message) : std::runtime_error(message), kind(kind) {}
  FindingKind kind;
};

/// The fields of the MODE register.
namespace mode {
constexpr uint32_t kRounding = 0xF;
constexpr uint32_t kF32DenormalsIn = 1U << 4;
constexpr uint32_t kF32DenormalsOut = 1U << 5;
constexpr uint32_t kWideDenormalsIn = 1U << 6;  ///< f16 and f64.
constexpr uint32_t kWideDenormalsOut = 1U << 7;
constexpr uint32_t kDx10Clamp = 1U << 8;
constexpr uint32_t kIeee = 1U << 9;
constexpr uint32_t kFp16Overflow = 1U << 23;
constexpr uint32_t kGprIndexing = 1U << 27;
constexpr uint32_t kSkipsVector = 1U << 28;

/// Whether arithmetic is the host's: nearest even, denormals kept, overflow to infinity.
constexpr bool is_plain(uint32_t mode) { return (mode & (0xFF | kFp16Overflow)) == 0xF0; }
/// Whether vector instructions are skipped, or take other registers than they name.
constexpr bool is_special(uint32_t mode) { return (mode & (kGprIndexing | kSkipsVector)) != 0; }
}  // namespace mode

/// Flat addresses whose high dword is one of these lie in LDS or scratch. No host pointer has them.
constexpr uint64_t kLdsAperture = uint64_t{0x00010000} << 32;
constexpr uint64_t kScratchAperture = uint64_t{0x00020000} << 32;

struct Wave {
  enum class State : uint8_t { ready, sleeping, at_barrier, ended };

  std::array<Row, reg::kFirstScalar> rows;
  /// Room for the sources of the vector instruction at hand.
  std::array<std::array<Row, 2>, 4> prepared;
  /// With room to read any scalar operand as 64 bits.
  std::array<uint32_t, reg::kZero + 2 - reg::kFirstScalar> scalars;
  uint32_t mode = 0;
  /// Picks among the outcomes that no source settles. 0 is the one emulated; an observer may try others.
  uint32_t guess = 0;
  State state = State::ready;
  unsigned index = 0;
  const Op* next = nullptr;
  Workgroup* workgroup = nullptr;
  uint64_t instructions = 0;
  uint64_t mfmas = 0;
  /// Each lane's bytes in turn.
  std::vector<std::byte> scratch;

  uint32_t& scalar(Register number) { return scalars[number - reg::kFirstScalar]; }
  uint32_t scalar(Register number) const { return scalars[number - reg::kFirstScalar]; }

  uint64_t pair(Register first) const {
    uint64_t value = 0;
    std::memcpy(&value, &scalars[first - reg::kFirstScalar], sizeof value);
    return value;
  }
  void set_pair(Register first, uint64_t value) { std::memcpy(&scalar(first), &value, sizeof value); }

  LaneMask exec() const { return pair(reg::kExec); }

  /// A scalar or constant operand; 0 for an absent one.
  uint64_t uniform(const Operand& operand) const {
    if (operand.kind != Operand::Kind::scalar) return operand.value;
    return operand.count == 1 ? scalar(operand.first) : pair(operand.first);
  }
  /// The same for a source whose register, if it has one, is as wide as `Bits`.
  template <class Bits>
  Bits uniform(const BriefOperands& operands, std::size_t source) const {
    const Register first = operands.sources[source];
    return static_cast<Bits>(operands.values[source]) + (sizeof(Bits) == 8 ? pair(first) : scalar(first));
  }
  void set_uniform(const Operand& operand, uint64_t value) {
    if (operand.count == 1) {
      scalar(operand.first) = static_cast<uint32_t>(value);
    } else {
      set_pair(operand.first, value);
    }
  }

  /// Dword `part` of any operand in one lane.
  uint32_t read(const Operand& operand, unsigned lane, unsigned part = 0) const {
    if (operand.kind == Operand::Kind::vector) return rows[operand.first + part][lane];
    return static_cast<uint32_t>(uniform(operand) >> (part % 2 * 32));
  }
};

}  // namespace mxv::emulator
