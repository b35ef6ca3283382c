// The MFMAs that multiply several small, independent blocks at once. Each lane holds one row of a block of A and one
// column of a block of B, so there are 64 / size blocks. Each output is the exact sum, rounded once.
#include <fmt/core.h>

#include "emulator/isa/matrix_sums.hpp"
#include "emulator/isa/matrix_terms.hpp"
#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

/// What such an op keeps in its immediate.
struct Blocks {
  u8 size;
  u8 cbsz;
  u8 abid;
  u8 blgp;

  /// One group of lanes may lend its part of A to all.
  unsigned lane_of_a(unsigned lane) const { return lane % (kWaveSize >> cbsz) + (kWaveSize >> cbsz) * abid; }

  unsigned lane_of_b(unsigned lane) const {
    if (blgp == 0) return lane;
    if (blgp == 3) return (lane + 16) % kWaveSize;
    return blgp < 3 ? lane % 32 + 32 * (blgp - 1) : lane % 16 + 16 * (blgp - 4);
  }

  /// The lanes of A and B behind an output. Results lie four rows to a lane, then across the lanes, then in further
  /// registers, block after block.
  std::array<unsigned, 2> lanes_behind(unsigned reg, unsigned lane) const {
    const unsigned row = (reg / 4 * (kWaveSize / size) + lane / size) * 4 + reg % 4;
    return {lane_of_a(row), lane_of_b(row / size * size + lane % size)};
  }
};

template <class T>
constexpr unsigned kDepth = std::is_same_v<T, float> ? 1 : 4;

template <class T>
double element(const Wave& wave, const Operand& factor, unsigned lane, unsigned k) {
  const unsigned at = k * 8 * sizeof(T);
  const T value = unpack<T>(wave.read(factor, lane, at / 32) >> at % 32);
  if constexpr (std::is_same_v<T, float>) return flushed_unless(wave.mode, mode::kF32DenormalsIn, value);
  return value;
}

template <class T>
u32 output(const Wave& wave, const Op& op, unsigned a_lane, unsigned b_lane, u32 c) {
  const u32 mode = std::is_same_v<T, float> ? wave.mode : ~0U;
  std::array<double, kDepth<T> + 1> terms{
      std::is_integral_v<T> ? 0 : flushed_unless(mode, mode::kF32DenormalsIn, to_float(c))};
  for (unsigned k = 0; k < kDepth<T>; ++k) {
    terms[k + 1] = element<T>(wave, op.src[0], a_lane, k) * element<T>(wave, op.src[1], b_lane, k);
  }
  const float sum = exact_sum(terms);
  if (std::is_integral_v<T>) return c + static_cast<u32>(static_cast<i32>(sum));
  return canonical(flushed_unless(mode, mode::kF32DenormalsOut, sum));
}

template <class T>
void multiply_blocks(Wave& wave, const Op& op) {
  const auto blocks = std::bit_cast<Blocks>(op.immediate[0]);
  const Operand& c = op.src[2];
  std::array<Row, 32> result;
  for (unsigned reg = 0; reg < op.dst.count; ++reg) {
    for (unsigned lane = 0; lane < kWaveSize; ++lane) {
      const auto [a_lane, b_lane] = blocks.lanes_behind(reg, lane);
      const u32 addend = c.kind == Operand::Kind::vector ? wave.read(c, lane, reg) : static_cast<u32>(c.value);
      result[reg][lane] = output<T>(wave, op, a_lane, b_lane, addend);
    }
  }
  std::copy_n(result.begin(), op.dst.count, &wave.rows[op.dst.first]);
  ++wave.mfmas;
}

template <class T>
void decode_blocks(Text& text, Op& op, u8 size) {
  const auto field = [&](std::string_view name) { return static_cast<u8>(text.number(name) & 15); };
  const Blocks blocks{size, field("cbsz"), field("abid"), static_cast<u8>(field("blgp") & 7)};
  if (size << blocks.cbsz > int{kWaveSize} || blocks.abid >> blocks.cbsz != 0) {
    throw Refusal("the ISA leaves this broadcast undefined");
  }
  constexpr unsigned kRegisters = kDepth<T> * sizeof(T) / 4;
  op.unit = Unit::matrix;
  op.traits = cross_lane | ignores_exec;
  op.size = size / 2;
  op.immediate[0] = std::bit_cast<i32>(blocks);
  op.dst = text.vector(size);
  op.src = {text.vector(kRegisters), text.vector(kRegisters), text.accumulator(op.dst)};
  op.sources = 3;
  op.execute = multiply_blocks<T>;
}

template <class T>
std::vector<MatrixTerm> terms_of(const Wave& wave, const Op& op, std::array<unsigned, 2> lanes) {
  std::vector<MatrixTerm> terms(kDepth<T>);
  for (unsigned k = 0; k < kDepth<T>; ++k) {
    for (const unsigned side : {0, 1}) {
      terms[k][side] = {static_cast<u8>(lanes[side]), 0, 8 * sizeof(T), static_cast<u16>(k * 8 * sizeof(T)),
                        static_cast<float>(element<T>(wave, op.src[side], lanes[side], k))};
    }
  }
  return terms;
}

template <class T>
void define_sizes(Table& table, const char* result, const char* type) {
  for (const u8 size : {4, 16, 32}) {
    table.add(fmt::format("v_mfma_{}_{}x{}x{}_{}b_{}", result, size, size, kDepth<T>, kWaveSize / size, type),
              [=](Text& text, Op& op) { decode_blocks<T>(text, op, size); });
  }
}

}  // namespace

std::vector<MatrixTerm> block_terms(const Wave& wave, const Op& op, unsigned part, unsigned lane) {
  const auto terms = op.mnemonic.ends_with("_f32")    ? terms_of<float>
                     : op.mnemonic.ends_with("_f16")  ? terms_of<Half>
                     : op.mnemonic.ends_with("_bf16") ? terms_of<BFloat>
                                                      : terms_of<int8_t>;
  return terms(wave, op, std::bit_cast<Blocks>(op.immediate[0]).lanes_behind(part, lane));
}

void define_matrix_blocks(Table& table) {
  table.group("MFMA on several blocks",
              "The ISA guide alone. The sum is exact and rounded once; the hardware's is not.");
  define_sizes<float>(table, "f32", "f32");
  define_sizes<Half>(table, "f32", "f16");
  define_sizes<BFloat>(table, "f32", "bf16");
  define_sizes<int8_t>(table, "i32", "i8");
}

}  // namespace mxv::emulator::isa
