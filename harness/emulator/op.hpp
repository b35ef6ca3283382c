#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "emulator/registers.hpp"

namespace mxv::emulator {

struct Op;
struct Stretch;
struct Wave;

/// How an instruction reads the bits of an operand. It decides what constants and modifiers mean.
enum class Type : uint8_t { b8, b16, b32, b64, i64, f16, bf16, f32, f64, pk_b16, pk_f16, pk_bf16, pk_f32, mask };

constexpr unsigned bits_of(Type type) {
  switch (type) {
    case Type::b8:
      return 8;
    case Type::b16:
    case Type::f16:
    case Type::bf16:
      return 16;
    case Type::b64:
    case Type::i64:
    case Type::f64:
    case Type::pk_f32:
    case Type::mask:
      return 64;
    default:
      return 32;
  }
}

constexpr bool is_packed(Type type) { return type >= Type::pk_b16 && type <= Type::pk_f32; }

/// A byte or a half of a register.
struct Field {
  uint8_t shift = 0;
  uint8_t width = 32;

  uint32_t mask() const { return static_cast<uint32_t>(((uint64_t{1} << width) - 1) << shift); }
  bool whole() const { return width == 32; }
};

struct Operand {
  enum class Kind : uint8_t { none, vector, scalar, constant };

  uint64_t value = 0;
  Register first = 0;
  /// In registers; 0 for a constant.
  uint8_t count = 0;
  Kind kind = Kind::none;
  Type type = Type::b32;
  Field field;
  bool sign_extend : 1 = false;
  bool abs : 1 = false;
  bool neg : 1 = false;
  /// Packed operands: which half feeds each half of the operation, and the high half's sign.
  bool low_from_high : 1 = false;
  bool high_from_high : 1 = true;
  bool neg_high : 1 = false;
  /// An f16 value that a mixed-precision instruction widens to f32.
  bool widen : 1 = false;

  explicit operator bool() const { return kind != Kind::none; }
  bool overlaps(const Operand& other) const {
    return count != 0 && other.count != 0 && first < other.first + other.count && other.first < first + count;
  }
};

enum class Unit : uint8_t { control, scalar_alu, vector_alu, matrix, scalar_memory, vector_memory, flat_memory, lds };

/// Facts about an instruction that the emulator or an observer needs.
enum Trait : uint32_t {
  ends_run = 1U << 0,      ///< The next instruction may be another than the one that follows.
  cross_lane = 1U << 1,    ///< A lane's result depends on other lanes, or on inactive ones.
  ignores_exec = 1U << 2,  ///< It writes inactive lanes too.
  compares = 1U << 3,
  transcendental = 1U << 4,
  dot_product = 1U << 5,
  uses_dpp = 1U << 6,
  swaps_lanes = 1U << 7,
  reads_one_lane = 1U << 8,  ///< v_readlane and v_readfirstlane.
  selects_lane = 1U << 9,    ///< The second source is a lane number.
  writes_exec = 1U << 10,    ///< v_cmpx.
  keeps_rest = 1U << 11,     ///< The bits of the destination outside its field survive.
  accumulates = 1U << 12,    ///< The destination is the last source too.
  stochastic = 1U << 13,
  fixed_rounding = 1U << 14,  ///< MODE's rounding does not apply.
  reads_vcc = 1U << 15,       ///< v_div_fmas, whose text does not name VCC.
  coherent = 1U << 16,        ///< A memory access at device scope or wider.
  releases = 1U << 17,        ///< Writes the cache back for the whole device.
  to_lds = 1U << 18,          ///< A load straight into LDS.
  waits = 1U << 19,
  sets_hardware_register = 1U << 20,
  gets_hardware_register = 1U << 21,
  through_descriptor = 1U << 22,  ///< A buffer instruction.
  assumed = 1U << 23,             ///< No source gives its lane map; ours is derived from its siblings'.
  seeds_swap = 1U << 24,          ///< A load that only gives a compare-and-swap its first guess.
  in_swap_loop = 1U << 25,        ///< The load, the swap or the test of a loop that stands in for one atomic.
  invalidates = 1U << 26,         ///< Drops the cache's stale lines for the whole device.
  workgroup_scope = 1U << 27,     ///< A load or store that is coherent within the workgroup.
  multi_pass = 1U << 28,          ///< It writes part of its result before it has read all its sources.
  limits_range = 1U << 29,        ///< A minimum, a median or a select.
  obeys_mode = 1U << 30,          ///< MODE's rounding and denormal bits apply to it.
  is_direct = 1U << 31,           ///< Its lane loop can write the destination itself.
};

/// Where a memory instruction keeps its operands in `Op::src`.
enum MemoryOperand : uint8_t { vector_address, scalar_address, scalar_offset, data, second_data };

enum class Action : uint8_t { none, load, store, atomic };

/// The operands once more, as the commonest instructions need them.
struct BriefOperands {
  /// A scalar instruction's source is the sum of this and its register, of which one is zero. For the vector ALU this
  /// says where the source's rows lie: at an offset in the wave or, for a constant, at an address.
  std::array<uint64_t, 3> values{};
  std::array<Register, 3> sources{};
  Register dst = 0;
};

/// One decoded instruction. The commonest ones touch only its first cache line, so that a loop stays in the cache.
struct alignas(64) Op {
  using Handler = void (*)(Wave&, const Op&);
  /// Computes all lanes of a vector instruction, and gives its lane mask if it has one. What does not fit in these
  /// arguments lies in the wave. If `result` is the destination itself, a narrow value goes to its field.
  using LaneLoop = LaneMask (*)(Wave&, const Op&, const Row* first, const Row* second, const Row* third, Row* result);

  Handler execute = nullptr;
  /// If the instruction `is_direct`: puts the sources that no register holds as they are needed in `Wave::prepared`.
  Handler prepare = nullptr;
  LaneLoop lanes = nullptr;
  uint32_t traits = 0;
  Unit unit = Unit::control;
  Action action = Action::none;
  /// Of the vector ALU: a comparison, or one with a carry.
  bool writes_flags = false;
  /// Memory: bytes that one lane moves. Matrix: passes.
  uint8_t size = 0;
  BriefOperands brief;
  std::array<int32_t, 2> immediate{};
  /// The stretch that starts here, if one does.
  const Stretch* stretch = nullptr;
  uint32_t index = 0;
  uint8_t sources = 0;
  bool clamp = false;
  float output_scale = 1;
  Operand dst;
  /// A lane mask or SCC that is written beside `dst`, or the second register of a swap.
  Operand second_dst;
  std::array<Operand, 5> src;
  const Op* target = nullptr;
  /// Says why no source settles what the instruction is about to do, or gives null. Of the wave, it may look
  /// only at EXEC and the last source.
  const char* (*unspecified)(const Wave&, const Op&) = nullptr;
  alignas(64) RegisterUse use;

  uint64_t (*atomic)(uint64_t old, uint64_t value, uint64_t expected, uint32_t mode) = nullptr;
  /// DPP and swizzles: the lane that each lane reads, or -1.
  std::array<int8_t, kWaveSize> lane_map{};
  LaneMask dpp_lanes = kAllLanes;
  bool dpp_reads_zero = false;

  /// In the loaded image.
  uint64_t offset = 0;
  uint32_t length = 0;
  std::string text;
  std::string mnemonic;
  /// Why it cannot run; empty if it can.
  std::string refusal;

  bool has(uint32_t any_of) const { return (traits & any_of) != 0; }
};

}  // namespace mxv::emulator
