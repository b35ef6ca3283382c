#include "tools/trace/prober.hpp"

#include "emulator/transfer.hpp"

namespace mxv::trace {

using namespace emulator;

namespace {

/// Among the real data a zero or a larger neighbour may hide a dependence, so these take its place in turn.
constexpr unsigned kSurroundings = 6;

uint32_t noise(unsigned trial, Register number, unsigned lane) {
  uint32_t mixed = ((trial * reg::kCount + number) * kWaveSize + lane + 1) * 0x9E3779B1U;
  mixed = (mixed ^ mixed >> 15) * 0x85EBCA6BU;
  return mixed ^ mixed >> 13;
}

uint32_t surrounding(unsigned trial, Register number, unsigned lane) {
  constexpr uint32_t kTwoBf16Ones = 0x3F803F80;
  if (trial == 1) return 0;
  if (trial == 2) return ~0U;
  return trial == 3 ? kTwoBf16Ones | (noise(trial, number, lane) & 0x007F007F) : noise(trial, number, lane);
}

/// Compilers pack fields with integer additions. Among other data, carries would run from one field into the next.
bool may_carry(const Event& event) {
  const Op& op = *event.op;
  const auto has = [&](std::string_view part) { return op.mnemonic.find(part) != std::string::npos; };
  const auto is_data = [&](const Operand& source) {
    return source.count != 0 && event.read_of(source.first)->data != 0;
  };
  if (has("_f")) return false;
  return has("_mad_") ? !is_data(op.src[0]) || !is_data(op.src[1]) : has("add") || has("sub") || has("xad");
}

/// The lane that a lane-wise instruction computes `result` in.
unsigned lane_of(RegisterBits result) {
  return is_vector(result.number) ? result.lane : result.number % 2 * 32 + std::countr_zero(result.bits);
}

bool is_lanewise(const Op& op, RegisterBits result) {
  return op.unit == Unit::vector_alu && !op.has(cross_lane) &&
         (is_vector(result.number) || std::has_single_bit(result.bits));
}

}  // namespace

const Wave& Prober::before(const Event& event) {
  if (loaded_ == &event) return *start_;
  loaded_ = &event;
  start_->mode = trial_->mode = event.mode;
  for (const Read& read : event.reads) {
    if (!is_vector(read.number)) {
      start_->scalar(read.number) = read.value;
    } else if (read.value < recording_.rows.size()) {
      start_->rows[read.number] = recording_.rows[read.value];
    }
  }
  start_->set_pair(reg::kExec, event.exec);
  return *start_;
}

uint32_t& Prober::place(Register number, unsigned lane) {
  return is_vector(number) ? start_->rows[number][lane] : start_->scalar(number);
}

uint32_t Prober::run(const Event& event, RegisterBits result) {
  trial_->scalars = start_->scalars;
  for (const Read& read : event.reads) {
    if (is_vector(read.number)) trial_->rows[read.number] = start_->rows[read.number];
  }
  event.op->execute(*trial_, *event.op);
  const Register number = result.number;
  return (is_vector(number) ? trial_->rows[number][result.lane] : trial_->scalar(number)) & result.bits;
}

uint32_t Prober::result(const Event& event, Register number, unsigned lane) {
  before(event);
  return run(event, {number, static_cast<uint8_t>(lane), ~0U});
}

std::vector<RegisterBits> Prober::probe(const Event& event, RegisterBits result) {
  const Op& op = *event.op;
  const bool lanewise = is_lanewise(op, result);
  const LaneMask lanes = lanewise ? LaneMask{1} << lane_of(result) : kAllLanes;
  std::vector<RegisterBits> found;
  for (const Read& read : event.reads) {
    if (!op.use.reads(read.number)) continue;
    for_each_bit(read.data & (is_vector(read.number) ? lanes : 1),
                 [&](unsigned lane) { found.push_back({read.number, static_cast<uint8_t>(lane)}); });
  }

  before(event);
  loaded_ = nullptr;
  if (lanewise) start_->set_pair(reg::kExec, event.exec & lanes);
  constexpr std::size_t kMostProbedBitByBit = 6;
  const unsigned trials = may_carry(event) ? 1 : kSurroundings;
  for (unsigned trial = 0; trial < trials; ++trial) {
    for (const RegisterBits& each : found) {
      if (trial != 0) place(each.number, each.lane) = surrounding(trial, each.number, each.lane);
    }
    const uint32_t unchanged = run(event, result);
    for (RegisterBits& each : found) {
      const auto matters = [&](uint32_t flipped) {
        place(each.number, each.lane) ^= flipped;
        const bool changes = run(event, result) != unchanged;
        place(each.number, each.lane) ^= flipped;
        return changes;
      };
      if (found.size() > kMostProbedBitByBit && !matters(~0U) && !matters(noise(0, each.number, trial))) continue;
      for_each_bit(~each.bits, [&](unsigned bit) { each.bits |= matters(1U << bit) ? 1U << bit : 0; });
    }
  }

  // Flips seldom hit the one value that makes two operands equal.
  for (RegisterBits& each : found) {
    for (const Operand& source : op.src) {
      if (each.bits != 0 || !op.has(compares) || !source.overlaps({.first = each.number, .count = 1})) continue;
      if (lanewise ? (event.exec & lanes) != 0 : op.unit == Unit::scalar_alu)
        each.bits = source.field.whole() && bits_of(source.type) == 16 ? 0xFFFF : source.field.mask();
    }
  }
  std::erase_if(found, [](const RegisterBits& each) { return each.bits == 0; });
  return found;
}

const std::vector<RegisterBits>& Prober::sources(const Event& event, RegisterBits result) {
  // In a loop the answer stays the same as long as the constants do.
  const bool lanewise = is_lanewise(*event.op, result);
  const LaneMask lanes = lanewise ? LaneMask{1} << lane_of(result) : kAllLanes;
  std::vector<uint64_t> key{result.number | uint64_t{result.lane} << 16 | uint64_t{result.bits} << 32,
                            event.exec & lanes};
  for (const Read& read : event.reads) {
    if (!event.op->use.reads(read.number)) continue;
    key.push_back(read.data & lanes);
    for_each_bit(~read.data & (is_vector(read.number) ? lanes : 1), [&](unsigned lane) {
      key.push_back(is_vector(read.number) ? recording_.rows[read.value][lane] : read.value);
    });
  }
  const auto [entry, added] = known_.try_emplace({event.op, std::move(key)});
  if (added) entry->second = probe(event, result);
  return entry->second;
}

// Each pass delivers one bit of every staged bit's number, so the registers spell out where their bits came from.
const std::array<int16_t, 32>& Prober::staged_bits(const Op& op, Register number, unsigned lane) {
  std::vector<std::array<int16_t, 32>>& table = deliveries_[&op];
  if (table.empty()) {
    table.resize(std::size_t{op.dst.count} * kWaveSize);
    for (unsigned place = 0; place <= std::bit_width(8 * sizeof(Staging)); ++place) {
      Staging staged{};
      for (std::size_t bit = 0; bit < 8 * staged.size(); ++bit)
        staged[bit / 8] |= static_cast<std::byte>(((bit + 1) >> place & 1) << bit % 8);
      deliver(op, staged, trial_->rows.data(), kAllLanes);
      for (std::size_t index = 0; index < table.size(); ++index) {
        for_each_bit(trial_->rows[op.dst.first + index / kWaveSize][index % kWaveSize],
                     [&](unsigned bit) { table[index][bit] |= 1 << place; });
      }
    }
    for (auto& bits : table) {
      for (int16_t& bit : bits) --bit;
    }
  }
  return table[(number - op.dst.first) * kWaveSize + lane];
}

}  // namespace mxv::trace
