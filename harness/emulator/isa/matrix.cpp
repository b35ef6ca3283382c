// The matrix instructions: D = C + A * B over the whole wave, whatever EXEC says. Each output is the exact sum,
// rounded once.
#include <fmt/core.h>

#include "emulator/isa/matrix_fp4.hpp"
#include "emulator/isa/matrix_product.hpp"
#include "emulator/isa/matrix_terms.hpp"
#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

/// The first five are numbered as in `cbsz` and `blgp`.
enum class Element : u8 { fp8, bf8, fp6, bf6, fp4, f16, bf16, f32, i8 };

constexpr std::array<unsigned, 9> kWidths{8, 8, 6, 6, 4, 16, 16, 32, 8};
constexpr std::array<unsigned, 9> kPrecisions{4, 3, 4, 3, 2, 11, 8, 24, 8};

unsigned width_of(Element element) { return kWidths[static_cast<unsigned>(element)]; }

float value_of(Element element, u32 bits) {
  switch (element) {
    case Element::fp8:
      return Fp8::decode(bits);
    case Element::bf8:
      return Bf8::decode(bits);
    case Element::fp6:
      return Fp6::decode(bits);
    case Element::bf6:
      return Bf6::decode(bits);
    case Element::fp4:
      return Fp4::decode(bits);
    case Element::f16:
      return Fp16::decode(bits);
    case Element::bf16:
      return to_float(bits << 16);
    case Element::f32:
      return to_float(bits);
    default:
      return static_cast<int8_t>(bits);
  }
}

/// What a matrix op keeps in its immediates.
struct Shape {
  u8 size;
  u8 depth;
  Element a;
  Element b;
};

Shape shape_of(const Op& op) { return std::bit_cast<Shape>(op.immediate[0]); }

enum Source : u8 { a_matrix, b_matrix, c_matrix, a_scales, b_scales };

/// A scale that is not in a vector register is taken from bits 30:23.
Row scale_bytes(const Wave& wave, const Operand& scale) {
  Row bytes;
  if (scale.kind == Operand::Kind::vector) {
    for (unsigned lane = 0; lane < kWaveSize; ++lane)
      bytes[lane] = wave.rows[scale.first][lane] >> scale.field.shift & 0xFF;
  } else {
    bytes.fill(scale ? wave.uniform(scale) >> 23 & 0xFF : 127);
  }
  return bytes;
}

using Accumulators = std::array<Row, kMostSize * kMostSize / kWaveSize>;

/// Gives the destination itself, or rows that lie apart from it.
const Row* fetch_c(const Wave& wave, const Op& op, Accumulators& spare) {
  const Operand& c = op.src[c_matrix];
  if (c.kind == Operand::Kind::vector) {
    if (c.first == op.dst.first || !c.overlaps(op.dst)) return &wave.rows[c.first];
    std::copy_n(&wave.rows[c.first], c.count, spare.begin());
    return spare.data();
  }
  for (unsigned row = 0; row < op.dst.count; ++row) spare[row].fill(static_cast<u32>(c.value));
  return spare.data();
}

/// A lane's 32 FP8 values are two runs of 16, half the depth apart. Its others are one run.
unsigned run_length(unsigned width, Shape shape) {
  const unsigned each = shape.depth * shape.size / kWaveSize;
  return width == 8 ? std::min(each, 16U) : each;
}

template <Element Format>
void read_values(const Row* rows, const Row& scales, Shape shape, Factor& factor) {
  constexpr unsigned kWidth = kWidths[static_cast<unsigned>(Format)];
  const unsigned groups = kWaveSize / shape.size;
  const unsigned each = shape.depth / groups;
  const unsigned run = run_length(kWidth, shape);
  std::array<double, kWaveSize> scale_factors;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) scale_factors[lane] = scale_factor(scales[lane]);
  factor.precision = kPrecisions[static_cast<unsigned>(Format)];
  for (unsigned index = 0; index < each; ++index) {
    const unsigned at = index * kWidth;
    const Row& low = rows[at / 32];
    const Row& high = rows[(at + kWidth - 1) / 32];
    std::array<float, kWaveSize> decoded;
    for (unsigned lane = 0; lane < kWaveSize; ++lane)
      decoded[lane] =
          value_of(Format, low[lane] >> at % 32 | (32 % kWidth != 0 ? high[lane] << 1 << (31 - at % 32) : 0));
    const unsigned first_k = (index & (0 - run)) * groups + (index & (run - 1));
    for (unsigned lane = 0; lane < kWaveSize; lane += kPatchColumns) {
      const unsigned k = first_k + (lane >> std::countr_zero(shape.size)) * run;
      const unsigned line = lane & (shape.size - 1);
      const double* scale = &scale_factors[k / 32 * shape.size + line];
      std::array<double, kPatchColumns> values;
      for (unsigned next = 0; next < kPatchColumns; ++next) values[next] = decoded[lane + next] * scale[next];
      std::ranges::copy(values, &factor.values[k][line]);
    }
  }
}

using Reader = void (*)(const Row*, const Row&, Shape, Factor&);

Reader reader_of(Element element) {
  return []<u8... Number>(Element chosen, std::integer_sequence<u8, Number...>) {
    constexpr std::array kSelectors{PerCpuPath<read_values<Element{Number}>>::select...};
    return kSelectors[static_cast<unsigned>(chosen)](cpu_path());
  }(element, std::make_integer_sequence<u8, kWidths.size()>{});
}

void flush_rows(const Row* from, unsigned count, u32 mode, u32 keeps, Row* to) {
  for (unsigned row = 0; row < count; ++row) {
    for (unsigned lane = 0; lane < kWaveSize; ++lane)
      to[row][lane] = to_bits(flushed_unless(mode, keeps, to_float(from[row][lane])));
  }
}

void read_factor(const Wave& wave, const Op& op, Source side, Factor& factor) {
  const Shape shape = shape_of(op);
  const Row* rows = &wave.rows[op.src[side].first];
  Row singles;
  if (shape.a == Element::f32) flush_rows(std::exchange(rows, &singles), 1, wave.mode, mode::kF32DenormalsIn, &singles);
  reader_of(side == a_matrix ? shape.a : shape.b)(rows, scale_bytes(wave, op.src[a_scales + side]), shape, factor);
}

void accumulate(Wave& wave, const Op& op, const Factor& a, const Factor& b) {
  const Shape shape = shape_of(op);
  const bool integer = shape.a == Element::i8;
  Accumulators spare;
  Accumulators result;
  const Row* c = fetch_c(wave, op, spare);
  if (shape.a == Element::f32)
    flush_rows(std::exchange(c, spare.data()), op.dst.count, wave.mode, mode::kF32DenormalsIn, spare.data());
  static constexpr Accumulators kZeros{};
  PerCpuPath<add_product>::select()(a, b, shape.size, shape.depth, integer ? kZeros.data() : c, result.data());
  // 64 products of bytes stay below 2^24, so the float is exact.
  for (unsigned row = 0; integer && row < op.dst.count; ++row) {
    for (unsigned lane = 0; lane < kWaveSize; ++lane)
      result[row][lane] = c[row][lane] + static_cast<u32>(static_cast<i32>(to_float(result[row][lane])));
  }
  if (shape.a == Element::f32)
    flush_rows(result.data(), op.dst.count, wave.mode, mode::kF32DenormalsOut, result.data());
  std::copy_n(result.begin(), op.dst.count, &wave.rows[op.dst.first]);
  ++wave.mfmas;
}

void multiply_any(Wave& wave, const Op& op) {
  Factor a;
  Factor b;
  read_factor(wave, op, a_matrix, a);
  read_factor(wave, op, b_matrix, b);
  accumulate(wave, op, a, b);
}

/// A holds two of every four values along K. Two bits of its lane's index register say where each one belongs.
void multiply_sparse(Wave& wave, const Op& op) {
  const Shape shape = shape_of(op);
  const Row* stored = &wave.rows[op.src[a_matrix].first];
  const Row& indices = wave.rows[op.src[3].first];
  // Two values may land on one k, and their sum has no small number of bits.
  Factor a{.precision = std::numeric_limits<double>::digits};
  Factor b;
  for (unsigned lane = 0; lane < kWaveSize; ++lane) {
    for (unsigned index = 0; index < 16; ++index) {
      const unsigned k = lane / 16 * 32 + index / 2 * 4 + (indices[lane] >> 2 * index & 3);
      a.values[k][lane % 16] += value_of(shape.a, stored[index / 4][lane] >> index % 4 * 8);
    }
  }
  read_factor(wave, op, b_matrix, b);
  accumulate(wave, op, a, b);
}

void multiply_fp4(Wave& wave, const Op& op) {
  const Row a_bytes = scale_bytes(wave, op.src[a_scales]);
  const Row b_bytes = scale_bytes(wave, op.src[b_scales]);
  Accumulators spare;
  const Fp4Product product{&wave.rows[op.src[a_matrix].first],
                           &wave.rows[op.src[b_matrix].first],
                           &a_bytes,
                           &b_bytes,
                           fetch_c(wave, op, spare),
                           &wave.rows[op.dst.first]};
  fp4_multiplier(shape_of(op).size)(product);
  ++wave.mfmas;
}

void decode_operands(Text& text, Op& op, Shape shape, unsigned passes) {
  const auto registers = [&](Element element) { return shape.depth * shape.size / kWaveSize * width_of(element) / 32; };
  op.unit = Unit::matrix;
  op.traits = cross_lane | ignores_exec;
  op.size = static_cast<u8>(passes);
  op.immediate[0] = std::bit_cast<i32>(shape);
  op.dst = text.vector(shape.size * shape.size / kWaveSize);
  op.src = {text.vector(registers(shape.a)), text.vector(registers(shape.b)), text.accumulator(op.dst)};
  op.sources = 3;
  const bool fp4 = shape.a == Element::fp4 && shape.b == Element::fp4;
  op.execute = fp4 ? PerCpuPath<multiply_fp4>::select() : PerCpuPath<multiply_any>::select();
}

void add_fixed(Table& table, const std::string& mnemonic, Shape shape, unsigned passes) {
  table.add(mnemonic, [=](Text& text, Op& op) { decode_operands(text, op, shape, passes); });
}

/// Both sizes of one instruction; the larger has half the depth.
void add_sizes(Table& table, const std::string& types, u8 depth, Element a, Element b, unsigned passes) {
  const char* result = a == Element::i8 ? "i32" : "f32";
  add_fixed(table, fmt::format("v_mfma_{}_16x16x{}_{}", result, depth, types), {16, depth, a, b}, passes);
  add_fixed(table, fmt::format("v_mfma_{}_32x32x{}_{}", result, depth / 2, types), {32, u8(depth / 2), a, b},
            2 * passes);
}

void add_sparse(Table& table, const std::string& types, Element a, Element b) {
  table.add("v_smfmac_f32_16x16x128_" + types, [=](Text& text, Op& op) {
    op.unit = Unit::matrix;
    op.traits = cross_lane | ignores_exec;
    op.size = 4;
    op.immediate[0] = std::bit_cast<i32>(Shape{16, 128, a, b});
    op.dst = text.vector(4);
    op.src = {text.vector(4), text.vector(8), op.dst, text.vector(1)};
    op.sources = 4;
    op.execute = PerCpuPath<multiply_sparse>::select();
  });
}

void add_f8f6f4(Table& table, u8 size, bool scaled) {
  const u8 depth = size == 16 ? 128 : 64;
  const auto mnemonic = fmt::format("v_mfma{}_f32_{}x{}x{}_f8f6f4", scaled ? "_scale" : "", size, size, depth);
  table.add(mnemonic, [=](Text& text, Op& op) {
    const auto format = [&](std::string_view name) {
      const auto number = static_cast<u64>(text.number(name));
      if (number > 4) throw Refusal(fmt::format("{}:{} is no format", name, number));
      return static_cast<Element>(number);
    };
    const Shape shape{size, depth, format("cbsz"), format("blgp")};
    const bool has_bytes = width_of(shape.a) == 8 || width_of(shape.b) == 8;
    decode_operands(text, op, shape, size / (has_bytes ? 2 : 4));
    if (!scaled) return;
    const uint32_t low = text.bits("op_sel");
    const uint32_t high = text.bits("op_sel_hi");
    for (unsigned which = 0; which < 2; ++which) {
      Operand& scale = op.src[op.sources++] = text.operand(Type::f32);
      scale.field = {static_cast<u8>(8 * ((low >> which & 1) + 2 * (high >> which & 1))), 8};
    }
  });
}

}  // namespace

std::vector<MatrixTerm> matrix_terms(const Wave& wave, const Op& op, unsigned part, unsigned lane) {
  if (op.mnemonic.starts_with("v_smfmac")) return {};
  if (op.mnemonic.find("b_") != std::string::npos) return block_terms(wave, op, part, lane);
  const Shape shape = shape_of(op);
  const unsigned groups = kWaveSize / shape.size;
  const std::array lines{part / 4 * 4 * groups + lane / shape.size * 4 + part % 4, lane % shape.size};
  std::vector<MatrixTerm> terms(shape.depth);
  for (const Source side : {a_matrix, b_matrix}) {
    const Element element = side == a_matrix ? shape.a : shape.b;
    const unsigned width = width_of(element);
    const unsigned run = run_length(width, shape);
    const Row scales = scale_bytes(wave, op.src[a_scales + side]);
    const Row* rows = &wave.rows[op.src[side].first];
    for (unsigned k = 0; k < shape.depth; ++k) {
      const auto holder = static_cast<u8>(k / run % groups * shape.size + lines[side]);
      const auto scaler = static_cast<u8>(k / 32 * shape.size + lines[side]);
      const auto at = static_cast<u16>((k / run / groups * run + k % run) * width);
      const u32 bits =
          static_cast<u32>((rows[at / 32][holder] | u64{rows[(at + width - 1) / 32][holder]} << 32) >> at % 32);
      terms[k][side] = {holder, scaler, static_cast<u8>(width), at,
                        static_cast<float>(value_of(element, bits) * scale_factor(scales[scaler]))};
    }
  }
  return terms;
}

void define_matrix(Table& table) {
  table.group("f8f6f4 MFMA",
              "The ISA guide. For FP4, aiter's assembly and two leaderboard entries, all written for hardware, give "
              "exact products. The sum is exact and rounded once; the hardware's is not.");
  for (const bool scaled : {false, true}) {
    add_f8f6f4(table, 16, scaled);
    add_f8f6f4(table, 32, scaled);
  }
  table.group("Other MFMA", "The ISA guide alone. The sum is exact and rounded once; the hardware's is not.");
  using enum Element;
  for (const u8 depth : {16, 32}) {
    add_sizes(table, "f16", depth, f16, f16, 4);
    add_sizes(table, "bf16", depth, bf16, bf16, 4);
    add_sizes(table, "i8", 2 * depth, i8, i8, 4);
  }
  add_sizes(table, "fp8_fp8", 32, fp8, fp8, 4);
  add_sizes(table, "fp8_bf8", 32, fp8, bf8, 4);
  add_sizes(table, "bf8_fp8", 32, bf8, fp8, 4);
  add_sizes(table, "bf8_bf8", 32, bf8, bf8, 4);
  add_sizes(table, "f32", 4, f32, f32, 8);
  table.group("Sparse MFMA", "A published hardware measurement of the FP8 form's lane and index maps.");
  add_sparse(table, "fp8_fp8", fp8, fp8);
  add_sparse(table, "fp8_bf8", fp8, bf8);
  add_sparse(table, "bf8_fp8", bf8, fp8);
  add_sparse(table, "bf8_bf8", bf8, bf8);
}

}  // namespace mxv::emulator::isa
