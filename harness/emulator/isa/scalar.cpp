// The scalar ALU.
#include <functional>
#include <utility>

#include "emulator/isa/operand_types.hpp"
#include "emulator/isa/table.hpp"
#include "emulator/wave.hpp"

namespace mxv::emulator::isa {
namespace {

constexpr Operand kScc{.first = reg::kScc, .count = 1, .kind = Operand::Kind::scalar};
constexpr Operand kExec{.first = reg::kExec, .count = 2, .kind = Operand::Kind::scalar};
constexpr Operand kM0{.first = reg::kM0, .count = 1, .kind = Operand::Kind::scalar};
constexpr unsigned kSgprCount = 102;

template <class F, class Method = decltype(&F::operator())>
struct Scalar;

template <class F, class R, class... Sources>
struct Scalar<F, R (F::*)(Sources...) const> {
  static constexpr Signature kSignature = signature_of<R, Sources...>();
  static_assert(sizeof...(Sources) <= BriefOperands{}.sources.size());

  template <class T>
  using Bits = std::conditional_t<sizeof(T) == 8, u64, u32>;

  /// `Brief` needs each register operand to be as wide as its type.
  template <bool Brief>
  static void execute(Wave& wave, const Op& op) {
    const R result = [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return F{}(
          unpack<Sources>(Brief ? wave.uniform<Bits<Sources>>(op.brief, Index) : wave.uniform(op.src[Index]))...);
    }(std::index_sequence_for<Sources...>{});
    const auto write = [&](auto bits) {
      if (!Brief) return wave.set_uniform(op.dst, bits);
      std::memcpy(&wave.scalar(op.brief.dst), &bits, sizeof bits);
    };
    if constexpr (kIsFlagged<R>) {
      write(pack(result.value));
      wave.scalar(reg::kScc) = result.flag;
    } else {
      write(pack(result));
    }
  }
};

bool is_as_wide_as(const Operand& operand, Type type) {
  return operand.count == 0 || operand.count == (bits_of(type) == 64 && type != Type::mask ? 2 : 1);
}

void add_scalar(Table& table, const std::string& mnemonic, Signature signature, uint32_t traits, Op::Handler brief,
                Op::Handler general) {
  table.add(mnemonic, [=](Text& text, Op& op) {
    op.unit = Unit::scalar_alu;
    op.traits = traits;
    op.dst = signature.result == Type::mask ? kScc : text.scalar_destination();
    if (signature.flagged) op.second_dst = kScc;
    op.sources = signature.count;
    op.execute = is_as_wide_as(op.dst, signature.result) ? brief : general;
    for (unsigned index = 0; index < signature.count; ++index) {
      const Type type = signature.sources[index];
      if (op.has(accumulates) && index + 1 == signature.count) {
        op.src[index] = op.dst;
      } else {
        op.src[index] = type == Type::mask ? kScc : text.scalar(type);
      }
      if (!is_as_wide_as(op.src[index], type)) op.execute = general;
    }
  });
}

template <class F>
void scalar_op(Table& table, const std::string& mnemonic, F /*compute*/, uint32_t traits = 0) {
  add_scalar(table, mnemonic, Scalar<F>::kSignature, traits, Scalar<F>::template execute<true>,
             Scalar<F>::template execute<false>);
}

template <class T>
Flagged<T> nonzero(T value) {
  return {value, value != 0};
}

Flagged<i32> overflowing(i64 value) { return {static_cast<i32>(value), value != static_cast<i32>(value)}; }

Flagged<u32> carrying(u64 value) { return {static_cast<u32>(value), value > UINT32_MAX}; }

/// Sets EXEC to F(source, EXEC), and the destination to the old EXEC or the new.
template <class F, bool SavesOld>
void add_exec_op(Table& table, const std::string& mnemonic) {
  table.add(mnemonic, [](Text& text, Op& op) {
    op.unit = Unit::scalar_alu;
    op.dst = text.scalar_destination();
    op.second_dst = kScc;
    op.src = {text.scalar(Type::b64), kExec};
    op.sources = 2;
    op.use.add(reg::kExec, 2, true);
    op.execute = [](Wave& wave, const Op& self) {
      const u64 old = wave.exec();
      const u64 next = F{}(wave.uniform(self.src[0]), old);
      wave.set_uniform(self.dst, SavesOld ? old : next);
      wave.set_pair(reg::kExec, next);
      wave.scalar(reg::kScc) = next != 0;
    };
  });
}

template <class F>
void define_logic(Table& table, const std::string& name, F /*logic*/) {
  scalar_op(table, "s_" + name + "_b32", [](u32 a, u32 b) { return nonzero(static_cast<u32>(F{}(a, b))); });
  scalar_op(table, "s_" + name + "_b64", [](u64 a, u64 b) { return nonzero(F{}(a, b)); });
  add_exec_op<F, true>(table, "s_" + name + "_saveexec_b64");
}

template <class Compare>
void define_comparison(Table& table, const std::string& name) {
  scalar_op(table, "s_cmp_" + name + "_i32", [](i32 a, i32 b) { return Compare{}(a, b); }, compares);
  scalar_op(table, "s_cmp_" + name + "_u32", [](u32 a, u32 b) { return Compare{}(a, b); }, compares);
  scalar_op(table, "s_cmpk_" + name + "_i32", [](i32 a, i16 b) { return Compare{}(a, i32{b}); }, compares);
  scalar_op(table, "s_cmpk_" + name + "_u32", [](u32 a, u16 b) { return Compare{}(a, u32{b}); }, compares);
}

/// Each group of `from` bits becomes `to` bits: all set if any of the group was.
u64 regroup(u64 bits, unsigned from, unsigned to) {
  u64 result = 0;
  for (unsigned group = 0; group < 64 / std::max(from, to); ++group) {
    if ((bits >> group * from & low_bits(from)) != 0) result |= u64{low_bits(to)} << group * to;
  }
  return result;
}

/// A move whose source or destination lies M0 registers further on. The compiler indexes uniform arrays so.
template <bool IndexesSource>
void decode_relative_move(Text& text, Op& op) {
  op.unit = Unit::scalar_alu;
  op.dst = text.scalar_destination();
  op.src = {text.scalar(op.dst.count == 1 ? Type::b32 : Type::b64), kM0};
  op.sources = 2;
  op.execute = [](Wave& wave, const Op& self) {
    Operand from = self.src[0];
    Operand to = self.dst;
    Operand& indexed = IndexesSource ? from : to;
    const u64 first = u64{indexed.first} + wave.scalar(reg::kM0);
    // Past the last SGPR, a read gives s0 and a write is dropped.
    const bool inside = first + indexed.count <= reg::kFirstScalar + kSgprCount;
    indexed.first = inside ? static_cast<Register>(first) : reg::kFirstScalar;
    if (inside || IndexesSource) wave.set_uniform(to, wave.uniform(from));
  };
}

/// The instructions that come in both widths.
template <class U>
void define_bits(Table& table, const std::string& bits) {
  using S = std::make_signed_t<U>;
  static constexpr u32 kLast = 8 * sizeof(U) - 1;
  scalar_op(table, "s_mov_b" + bits, [](U a) { return a; });
  scalar_op(table, "s_cmov_b" + bits, [](U a, Carry take, U old) { return take.bit != 0 ? a : old; }, accumulates);
  scalar_op(table, "s_cselect_b" + bits, [](U a, U b, Carry first) { return first.bit != 0 ? a : b; });
  table.add("s_movrels_b" + bits, decode_relative_move<true>);
  table.add("s_movreld_b" + bits, decode_relative_move<false>);
  scalar_op(table, "s_wqm_b" + bits, [](U a) { return nonzero(static_cast<U>(regroup(a, 4, 4))); });
  scalar_op(table, "s_quadmask_b" + bits, [](U a) { return nonzero(static_cast<U>(regroup(a, 4, 1))); });
  scalar_op(table, "s_not_b" + bits, [](U a) { return nonzero<U>(~a); });
  scalar_op(table, "s_lshl_b" + bits, [](U a, u32 n) { return nonzero<U>(a << (n & kLast)); });
  scalar_op(table, "s_lshr_b" + bits, [](U a, u32 n) { return nonzero<U>(a >> (n & kLast)); });
  scalar_op(table, "s_ashr_i" + bits, [](S a, u32 n) { return nonzero<S>(a >> (n & kLast)); });
  scalar_op(table, "s_bfm_b" + bits, [](u32 n, u32 at) -> U { return ((U{1} << (n & kLast)) - 1) << (at & kLast); });
  scalar_op(table, "s_bfe_u" + bits, [](U a, u32 f) { return nonzero(extract_field(a, f & kLast, f >> 16 & 127)); });
  scalar_op(table, "s_bfe_i" + bits, [](S a, u32 f) { return nonzero(extract_field(a, f & kLast, f >> 16 & 127)); });
  scalar_op(table, "s_brev_b" + bits, [](U a) { return reverse_bits(a); });
  scalar_op(table, "s_bcnt0_i32_b" + bits, [](U a) { return nonzero<i32>(std::popcount<U>(~a)); });
  scalar_op(table, "s_bcnt1_i32_b" + bits, [](U a) { return nonzero<i32>(std::popcount(a)); });
  scalar_op(table, "s_ff0_i32_b" + bits, [](U a) { return first_one_from_low<U>(~a); });
  scalar_op(table, "s_ff1_i32_b" + bits, [](U a) { return first_one_from_low(a); });
  scalar_op(table, "s_flbit_i32_b" + bits, [](U a) { return first_one_from_high(a); });
  scalar_op(table, "s_bitset0_b" + bits, [](u32 n, U old) -> U { return old & ~(U{1} << (n & kLast)); }, accumulates);
  scalar_op(table, "s_bitset1_b" + bits, [](u32 n, U old) -> U { return old | U{1} << (n & kLast); }, accumulates);
  scalar_op(table, "s_bitcmp0_b" + bits, [](U a, u32 n) { return (a >> (n & kLast) & 1) == 0; });
  scalar_op(table, "s_bitcmp1_b" + bits, [](U a, u32 n) { return (a >> (n & kLast) & 1) == 1; });
}

void define_arithmetic(Table& table) {
  scalar_op(table, "s_add_u32", [](u32 a, u32 b) { return carrying(u64{a} + b); });
  scalar_op(table, "s_sub_u32", [](u32 a, u32 b) { return carrying(u64{a} - b); });
  scalar_op(table, "s_addc_u32", [](u32 a, u32 b, Carry c) { return carrying(u64{a} + b + c.bit); });
  scalar_op(table, "s_subb_u32", [](u32 a, u32 b, Carry c) { return carrying(u64{a} - b - c.bit); });
  scalar_op(table, "s_add_i32", [](i32 a, i32 b) { return overflowing(i64{a} + b); });
  scalar_op(table, "s_sub_i32", [](i32 a, i32 b) { return overflowing(i64{a} - b); });
  scalar_op(table, "s_lshl1_add_u32", [](u32 a, u32 b) { return carrying((u64{a} << 1) + b); });
  scalar_op(table, "s_lshl2_add_u32", [](u32 a, u32 b) { return carrying((u64{a} << 2) + b); });
  scalar_op(table, "s_lshl3_add_u32", [](u32 a, u32 b) { return carrying((u64{a} << 3) + b); });
  scalar_op(table, "s_lshl4_add_u32", [](u32 a, u32 b) { return carrying((u64{a} << 4) + b); });
  scalar_op(table, "s_mul_i32", [](u32 a, u32 b) { return a * b; });
  scalar_op(table, "s_mul_hi_u32", [](u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); });
  scalar_op(table, "s_mul_hi_i32", [](i32 a, i32 b) { return static_cast<i32>(i64{a} * b >> 32); });
  scalar_op(table, "s_min_i32", [](i32 a, i32 b) { return Flagged<i32>{std::min(a, b), a < b}; });
  scalar_op(table, "s_min_u32", [](u32 a, u32 b) { return Flagged<u32>{std::min(a, b), a < b}; });
  scalar_op(table, "s_max_i32", [](i32 a, i32 b) { return Flagged<i32>{std::max(a, b), a >= b}; });
  scalar_op(table, "s_max_u32", [](u32 a, u32 b) { return Flagged<u32>{std::max(a, b), a >= b}; });
  scalar_op(table, "s_abs_i32", [](i32 a) { return nonzero(static_cast<u32>(std::abs(i64{a}))); });
  scalar_op(table, "s_absdiff_i32",
            [](u32 a, u32 b) { return nonzero(static_cast<u32>(std::abs(i64{static_cast<i32>(a - b)}))); });
  scalar_op(table, "s_movk_i32", [](i16 k) -> i32 { return k; });
  scalar_op(table, "s_cmovk_i32", [](i16 k, Carry take, i32 old) { return take.bit != 0 ? k : old; }, accumulates);
  scalar_op(table, "s_addk_i32", [](i16 k, i32 old) { return overflowing(i64{old} + k); }, accumulates);
  scalar_op(table, "s_mulk_i32", [](i16 k, u32 old) { return old * static_cast<u32>(i32{k}); }, accumulates);
  scalar_op(table, "s_sext_i32_i8", [](i32 a) { return extract_field(a, 0, 8); });
  scalar_op(table, "s_sext_i32_i16", [](i32 a) { return extract_field(a, 0, 16); });
  scalar_op(table, "s_flbit_i32", [](i32 a) { return first_one_from_high(a); });
  scalar_op(table, "s_flbit_i32_i64", [](i64 a) { return first_one_from_high(a); });
  scalar_op(table, "s_bitreplicate_b64_b32", [](u32 a) { return regroup(a, 1, 2); });
  scalar_op(table, "s_pack_ll_b32_b16", [](u32 a, u32 b) { return (a & 0xFFFF) | b << 16; });
  scalar_op(table, "s_pack_lh_b32_b16", [](u32 a, u32 b) { return (a & 0xFFFF) | (b & 0xFFFF0000); });
  scalar_op(table, "s_pack_hh_b32_b16", [](u32 a, u32 b) { return a >> 16 | (b & 0xFFFF0000); });
}

}  // namespace

void define_scalar(Table& table) {
  table.group("Scalar ALU", "The ISA guide, and agreement with the host on compiled C++.");
  define_arithmetic(table);
  define_bits<u32>(table, "32");
  define_bits<u64>(table, "64");

  const auto and_not_second = [](u64 a, u64 b) { return a & ~b; };
  const auto and_not_first = [](u64 a, u64 b) { return ~a & b; };
  const auto or_not_first = [](u64 a, u64 b) { return ~a | b; };
  define_logic(table, "and", std::bit_and<u64>{});
  define_logic(table, "or", std::bit_or<u64>{});
  define_logic(table, "xor", std::bit_xor<u64>{});
  define_logic(table, "andn2", and_not_second);
  define_logic(table, "orn2", [](u64 a, u64 b) { return a | ~b; });
  define_logic(table, "nand", [](u64 a, u64 b) { return ~(a & b); });
  define_logic(table, "nor", [](u64 a, u64 b) { return ~(a | b); });
  define_logic(table, "xnor", [](u64 a, u64 b) { return ~(a ^ b); });
  add_exec_op<decltype(and_not_first), true>(table, "s_andn1_saveexec_b64");
  add_exec_op<decltype(or_not_first), true>(table, "s_orn1_saveexec_b64");
  add_exec_op<decltype(and_not_first), false>(table, "s_andn1_wrexec_b64");
  add_exec_op<decltype(and_not_second), false>(table, "s_andn2_wrexec_b64");

  define_comparison<std::equal_to<>>(table, "eq");
  define_comparison<std::not_equal_to<>>(table, "lg");
  define_comparison<std::greater<>>(table, "gt");
  define_comparison<std::greater_equal<>>(table, "ge");
  define_comparison<std::less<>>(table, "lt");
  define_comparison<std::less_equal<>>(table, "le");
  scalar_op(table, "s_cmp_eq_u64", [](u64 a, u64 b) { return a == b; }, compares);
  scalar_op(table, "s_cmp_lg_u64", [](u64 a, u64 b) { return a != b; }, compares);
}

}  // namespace mxv::emulator::isa
