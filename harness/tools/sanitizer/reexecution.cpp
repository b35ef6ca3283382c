#include "tools/sanitizer/reexecution.hpp"

#include "support/cpu_path.hpp"

namespace mxv::sanitizer {
namespace {

/// Trial 0 keeps the real values. The others put zeros, ones and noise in the tainted bits.
constexpr unsigned kTrialCount = 4;
constexpr unsigned kOnesTrial = 2;
constexpr unsigned kNoiseTrial = 3;
/// As a scale, its filler is 1.
constexpr unsigned kUnitTrial = 4;

/// `values` with other bits in the place of the `tainted` ones.
Row varied(const Row& values, const Row& tainted, unsigned trial, Register number) {
  Row fillers;
  fillers.fill(trial == kUnitTrial ? 0x7F7F7F7F : (trial == kOnesTrial ? ~0U : 0));
  if (trial == kNoiseTrial) {
    for (unsigned lane = 0; lane < kWaveSize; ++lane) {
      const uint32_t mixed = (number * kWaveSize + lane + 1) * 0x9E3779B1U;
      fillers[lane] = (mixed ^ mixed >> 15) * 0x85EBCA6BU;
    }
  }
  Row result;
  for (unsigned lane = 0; lane < kWaveSize; ++lane)
    result[lane] = (values[lane] & ~tainted[lane]) | (fillers[lane] & tainted[lane]);
  return trial == 0 ? values : result;
}

void note_changes(const Row& actual, const Row& latest, Row& changed) {
  Row all;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) all[lane] = changed[lane] | (latest[lane] ^ actual[lane]);
  changed = all;
}

/// The lanes in which an operand's value, as the instruction reads it, is tainted.
LaneMask tainted_lanes(const Operand& operand, const ShadowRegisters& shadow) {
  const unsigned width = std::min<unsigned>(bits_of(operand.type), operand.field.width);
  const uint32_t used = Field{operand.field.shift, static_cast<uint8_t>(std::min(width, 32U))}.mask();
  LaneMask lanes = 0;
  for (Register number = operand.first; number < operand.first + operand.count; ++number) {
    for_each_bit(shadow.lanes(number), [&](unsigned lane) {
      if ((shadow.bits(number, lane) & used) != 0) lanes |= is_vector(number) ? LaneMask{1} << lane : kAllLanes;
    });
  }
  return lanes;
}

}  // namespace

void Reexecution::run(const Wave& wave, const Op& op, unsigned trial, bool vary_guess) {
  Wave& copy = *copy_;
  copy.scalars = wave.scalars;
  copy.guess = vary_guess ? trial : 0;
  for (const Output& output : outputs_) {
    if (is_vector(output.number)) copy.rows[output.number] = wave.rows[output.number];
  }
  for (const Input& input : inputs_) {
    if (is_vector(input.number)) {
      copy.rows[input.number] = PerCpuPath<varied>::select()(wave.rows[input.number], input.bits, trial, input.number);
    } else {
      const Row value{{wave.scalar(input.number)}};
      copy.scalar(input.number) = input.outcome.value_or(varied(value, input.bits, trial, input.number)[0]);
    }
  }
  op.execute(copy, op);
  for (Output& output : outputs_) {
    Row& result = output.latest;
    if (is_vector(output.number)) {
      result = copy.rows[output.number];
    } else {
      result[0] = copy.scalar(output.number);
    }
    if (trial == 0 || trial == kUnitTrial) output.actual = result;
    note_changes(output.actual, result, output.changed);
  }
}

// Tainted bits cannot say "anything but 255", which is all that a scale needs to be harmless beside zero codes. So
// where a clamp or a select keeps a byte from 255, one of its zero bits is taken as certain. The other bits stay
// tainted.
void Reexecution::keep_below_nan(const Wave& wave, const Op& op, const ShadowRegisters& shadow) {
  const Output before = outputs_.front();
  for (Input& input : inputs_) {
    if (is_vector(input.number)) continue;
    input.outcome = shadow.outcome_at_ones(input.number);
  }
  run(wave, op, kOnesTrial, false);
  Output& output = outputs_.front();
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    output.changed[lane] = before.changed[lane];
    for (unsigned shift = 0; shift < 32; shift += 8) {
      const uint32_t zeros = ~before.actual[lane] >> shift & 0xFF;
      const bool could_be_nan = (zeros & ~(before.changed[lane] >> shift)) == 0;
      const bool several_bits = std::popcount(before.changed[lane] >> shift & 0xFF) > 1;
      if (could_be_nan && several_bits && (output.latest[lane] >> shift & 0xFF) != 0xFF)
        output.changed[lane] &= ~((zeros & (0 - zeros)) << shift);
    }
  }
}

// A few trials would seldom hit the one value that makes two operands equal, so any taint in them counts.
void Reexecution::taint_comparison(const Wave& wave, const Op& op, const ShadowRegisters& shadow) {
  LaneMask lanes = tainted_lanes(op.src[0], shadow) | tainted_lanes(op.src[1], shadow);
  lanes &= op.unit == Unit::scalar_alu ? 1 : wave.exec();
  for (Output& output : outputs_) output.changed[0] = static_cast<uint32_t>(lanes >> output.number % 2 * 32);
}

// Whether an MFMA's taints are whole scales and whole accumulators. All ones is NaN in both, and reaches every output
// that they feed, so two trials tell all. That is the usual case, where a tile reads the padding of its scales.
bool Reexecution::has_only_nan_to_fear(const Op& op) const {
  if (op.unit != Unit::matrix || op.sources != 5) return false;
  return std::ranges::all_of(inputs_, [&](const Input& input) {
    const Operand holder{.first = input.number, .count = 1};
    const uint32_t least_bits = op.src[2].overlaps(holder) ? 1 : 0x01010101;
    uint32_t partial = 0;
    for (const uint32_t bits : input.bits) partial |= bits ^ (bits & least_bits) * (least_bits == 1 ? ~0U : 0xFF);
    return partial == 0 && !op.src[0].overlaps(holder) && !op.src[1].overlaps(holder);
  });
}

void Reexecution::propagate(const Wave& wave, const Op& op, ShadowRegisters& shadow, const Origin& origin,
                            bool vary_guess) {
  outputs_.clear();
  op.use.for_each(&RegisterUse::Word::writes, [&](Register number) { outputs_.push_back({number}); });
  if (!copy_) copy_ = std::make_unique<Wave>();
  copy_->mode = wave.mode;
  inputs_.clear();
  op.use.for_each(&RegisterUse::Word::reads, [&](Register number) {
    if (is_vector(number)) copy_->rows[number] = wave.rows[number];
    if (shadow.lanes(number) != 0) inputs_.push_back({number, shadow.row(number)});
  });
  if (op.has(compares)) {
    run(wave, op, kOnesTrial, false);
    taint_comparison(wave, op, shadow);
  } else if (!vary_guess && has_only_nan_to_fear(op)) {
    run(wave, op, kUnitTrial, false);
    run(wave, op, kOnesTrial, false);
    for (Output& output : outputs_) {
      for (uint32_t& bits : output.changed) bits = bits != 0 ? ~0U : 0;
    }
  } else {
    for (unsigned trial = 0; trial < kTrialCount; ++trial) run(wave, op, trial, vary_guess);
    if (op.has(limits_range)) keep_below_nan(wave, op, shadow);
  }
  const LaneMask lanes = op.has(ignores_exec) ? kAllLanes : wave.exec();
  for (const Output& output : outputs_) {
    shadow.set(output.number, output.changed, is_vector(output.number) ? lanes : kAllLanes, origin);
    if (op.has(compares)) shadow.set_outcome_at_ones(output.number, output.latest[0]);
  }
}

}  // namespace mxv::sanitizer
