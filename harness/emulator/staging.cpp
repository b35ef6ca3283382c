// Moves bytes between registers and the staging area.
#include "emulator/transfer.hpp"
#include "support/cpu_path.hpp"

namespace mxv::emulator {
namespace {

uint32_t staged_word(const Staging& staged, std::size_t index) {
  uint32_t word = 0;
  std::memcpy(&word, &staged[4 * index], sizeof word);
  return word;
}

template <unsigned Count>
void interleave(const std::array<const Row*, 4>& rows, Staging& staged) {
  std::array<uint32_t, std::size_t{kWaveSize} * Count> words;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
#pragma GCC unroll 4
    for (unsigned part = 0; part < Count; ++part) words[lane * Count + part] = (*rows[part])[lane];
  }
  std::memcpy(staged.data(), words.data(), sizeof words);
}

template <unsigned Count>
void deinterleave(const Staging& staged, Row* destination, LaneMask lanes) {
  std::array<Row, Count> rows;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
#pragma GCC unroll 4
    for (unsigned part = 0; part < Count; ++part) rows[part][lane] = staged_word(staged, lane * Count + part);
  }
  for (unsigned part = 0; part < Count; ++part) merge(destination[part], rows[part], lanes);
}

void collect_rows(const Op& op, const Row* rows, Staging& staged) {
  std::array<const Row*, 4> parts{};
  unsigned count = 0;
  for (const Operand* source : {&op.src[data], &op.src[second_data]}) {
    for (unsigned part = 0; part < source->count && count < lane_stride(op) / 4; ++part) {
      parts[count++] = &rows[source->first + part];
    }
  }
  Row shifted;
  if (const unsigned shift = op.src[data].field.shift; shift != 0) {
    for (unsigned lane = 0; lane < kWaveSize; ++lane) shifted[lane] = (*parts[0])[lane] >> shift;
    parts[0] = &shifted;
  }
  if (count == 1) interleave<1>(parts, staged);
  if (count == 2) interleave<2>(parts, staged);
  if (count == 3) interleave<3>(parts, staged);
  if (count == 4) interleave<4>(parts, staged);
}

void deliver_narrow(const Op& op, const Staging& staged, Row& destination, LaneMask lanes) {
  const unsigned unused = 32 - 8 * op.size;
  const Field field = op.dst.field;
  Row row;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    const uint32_t high = staged_word(staged, lane) << unused;
    const uint32_t value =
        op.dst.sign_extend ? static_cast<uint32_t>(static_cast<int32_t>(high) >> unused) : high >> unused;
    row[lane] = value << field.shift & field.mask();
  }
  merge(destination, row, lanes);
}

/// In each group of 16 lanes, the elements that were fetched form a matrix of 16 columns. Each lane gets one column.
void deliver_transposed(const Op& op, const Staging& staged, Row* destination) {
  const auto width = static_cast<unsigned>(op.immediate[1]);
  const unsigned lane_bits = 8 * op.size;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    __uint128_t column = 0;
    for (unsigned row = 0; row < lane_bits / width; ++row) {
      const unsigned bit = lane / 16 * 16 * lane_bits + (row * 16 + lane % 16) * width;
      const uint64_t words = staged_word(staged, bit / 32) | uint64_t{staged_word(staged, (bit + width - 1) / 32)}
                                                                 << 32;
      column |= __uint128_t{words >> bit % 32 & ((1U << width) - 1)} << row * width;
    }
    for (unsigned part = 0; part < op.dst.count; ++part)
      destination[part][lane] = static_cast<uint32_t>(column >> 32 * part);
  }
}

void deliver_rows(const Op& op, const Staging& staged, Row* rows, LaneMask lanes) {
  Row* destination = &rows[op.dst.first];
  if (op.has(cross_lane)) return deliver_transposed(op, staged, destination);
  if (op.size < 4) return deliver_narrow(op, staged, *destination, lanes);
  if (op.size == 4) return deinterleave<1>(staged, destination, lanes);
  if (op.size == 8) return deinterleave<2>(staged, destination, lanes);
  if (op.size == 12) return deinterleave<3>(staged, destination, lanes);
  deinterleave<4>(staged, destination, lanes);
}

}  // namespace

void collect(const Op& op, const Row* rows, Staging& staged) { PerCpuPath<collect_rows>::select()(op, rows, staged); }

void deliver(const Op& op, const Staging& staged, Row* rows, LaneMask lanes) {
  PerCpuPath<deliver_rows>::select()(op, staged, rows, lanes);
}

}  // namespace mxv::emulator
