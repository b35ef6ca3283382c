// Vector integer and bit instructions.
#include "emulator/isa/vector_alu.hpp"

namespace mxv::emulator::isa {
namespace {

i64 signed24(u32 value) { return static_cast<i32>(value << 8) >> 8; }
i64 unsigned24(u32 value) { return value & 0xFFFFFF; }

Flagged<u32> carrying(u32 a, u32 b, u32 carry) { return {a + b + carry, a + b < a || a + b + carry < carry}; }
Flagged<u32> borrowing(u32 a, u32 b, u32 borrow) { return {a - b - borrow, a < b || a - b < borrow}; }

/// A 64-bit integer as the registers hold it. Addresses are worked out so, since the loop then needs no shuffles.
using Dwords = Pair<u32>;

Flagged<Dwords> sum_of(Dwords a, Dwords b) {
  const Flagged<u32> high = carrying(a.high, b.high, a.low + b.low < a.low ? 1 : 0);
  return {{a.low + b.low, high.value}, high.flag};
}

/// By less than 32.
Dwords shifted_left(Dwords a, u32 count) { return {a.low << count, a.high << count | a.low >> 1 >> (31 - count)}; }

template <class T>
T median(T a, T b, T c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

template <class T>
T difference(T a, T b) {
  return a > b ? a - b : b - a;
}

u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  u32 result = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) {
    const u32 select = selectors >> shift & 0xFF;
    const u32 byte = ((select & 4) != 0 ? high : low) >> (select & 3) * 8 & 0xFF;
    const u32 sign = ((select & 2) != 0 ? high : low) >> ((select & 1) * 16 + 15) & 1;
    result |= (select < 8 ? byte : (select < 12 ? sign * 0xFF : (select == 12 ? 0 : 0xFF))) << shift;
  }
  return result;
}

/// The selectors are nearly always one constant, which is then decoded once.
bool permute_by_one_pattern(const LaneIo& io) {
  const u32 selectors = (*io.sources[2])[0];
  if (!all_lanes(*io.sources[2], [=](u32 own) { return own == selectors; })) return false;
  std::array<const Row*, 4> from;
  std::array<u32, 4> shifts;
  std::array<u32, 4> masks;
  for (unsigned byte = 0; byte < 4; ++byte) {
    const u32 select = selectors >> 8 * byte & 0xFF;
    if (select >= 8 && select != 12) return false;
    from[byte] = io.sources[(select & 4) != 0 ? 0 : 1];
    shifts[byte] = (select & 3) * 8;
    masks[byte] = select < 8 ? 0xFF : 0;
  }
  Row result{};
#pragma GCC unroll 4
  for (unsigned byte = 0; byte < 4; ++byte) {
    for (unsigned lane = 0; lane < kWaveSize; ++lane)
      result[lane] |= ((*from[byte])[lane] >> shifts[byte] & masks[byte]) << 8 * byte;
  }
  *io.result = result;
  return true;
}

u32 truth_table(u32 a, u32 b, u32 c, u32 table) {
  const auto pick = [](u32 bits, u32 if_clear, u32 if_set) { return if_clear ^ (bits & (if_clear ^ if_set)); };
  const auto by_c = [&](unsigned row) { return pick(c, 0U - (table >> row & 1), 0U - (table >> (row + 1) & 1)); };
  return pick(a, pick(b, by_c(0), by_c(2)), pick(b, by_c(4), by_c(6)));
}

/// The sum of `combine` over the fields of `a` and `b`, which are extended as T is.
template <class T, unsigned Width, class Combine>
i64 sum_of_fields(T a, T b, Combine combine) {
  i64 sum = 0;
  for (unsigned at = 0; at < 32; at += Width) sum += combine(extract_field(a, at, Width), extract_field(b, at, Width));
  return sum;
}

template <class T, unsigned Width>
i64 dot(T a, T b) {
  return sum_of_fields<T, Width>(a, b, [](i64 x, i64 y) { return x * y; });
}

template <unsigned Width>
i64 absolute_differences(u32 a, u32 b) {
  return sum_of_fields<u32, Width>(a, b, difference<i64>);
}

/// Bytes where the reference is 0 do not count.
i64 masked_differences(u32 a, u32 reference) {
  return sum_of_fields<u32, 8>(a, reference, [](i64 x, i64 y) { return y == 0 ? 0 : difference(x, y); });
}

u32 average_bytes(u32 a, u32 b, u32 rounding) {
  u32 result = 0;
  for (unsigned at = 0; at < 32; at += 8)
    result |= ((a >> at & 0xFF) + (b >> at & 0xFF) + (rounding >> at & 1)) / 2 << at;
  return result;
}

/// `Exact` gives the whole result, which wraps to T or, with the clamp modifier, saturates.
template <class T, class Exact, class Method = decltype(&Exact::operator())>
struct Narrowed;

template <class T, class Exact, class... Sources>
struct Narrowed<T, Exact, i64 (Exact::*)(Sources...) const> {
  struct Wrapping {
    T operator()(Sources... sources) const { return static_cast<T>(Exact{}(sources...)); }
  };
  struct Saturating {
    T operator()(Sources... sources) const { return saturate<T>(Exact{}(sources...)); }
  };
};

template <class T, class Exact>
void clampable(Table& table, const std::string& mnemonic, Exact /*exact*/, const Options& options = {}) {
  vector_op(table, mnemonic, typename Narrowed<T, Exact>::Wrapping{}, options);
  rare_op(table, mnemonic + " clamp", typename Narrowed<T, Exact>::Saturating{}, options);
}

template <class T, class Exact>
void packed_clampable(Table& table, const std::string& mnemonic, Exact /*exact*/) {
  rare_op(table, mnemonic, on_both_halves(typename Narrowed<T, Exact>::Wrapping{}), kPackedSyntax);
  rare_op(table, mnemonic + " clamp", on_both_halves(typename Narrowed<T, Exact>::Saturating{}), kPackedSyntax);
}

template <class T>
void define_order(Table& table, const std::string& type) {
  const Options options = sizeof(T) == 2 ? kKeepsHalf : Options{};
  const auto least = [](T a, T b) { return std::min(a, b); };
  const auto most = [](T a, T b) { return std::max(a, b); };
  vector_op(table, "v_min_" + type, least);
  vector_op(table, "v_max_" + type, most);
  vector_op(table, "v_min3_" + type, [](T a, T b, T c) { return std::min(std::min(a, b), c); }, options);
  vector_op(table, "v_max3_" + type, [](T a, T b, T c) { return std::max(std::max(a, b), c); }, options);
  vector_op(table, "v_med3_" + type, [](T a, T b, T c) { return median(a, b, c); }, options);
  if constexpr (sizeof(T) == 2) {
    vector_op(table, "v_pk_min_" + type, on_both_halves(least), kPackedSyntax);
    vector_op(table, "v_pk_max_" + type, on_both_halves(most), kPackedSyntax);
  }
}

void define_moves_and_logic(Table& table) {
  for (const char* move : {"v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"}) {
    vector_op(table, move, [](u32 a) { return a; });
  }
  vector_op(table, "v_mov_b64", [](u64 a) { return a; });
  vector_op(table, "v_cndmask_b32", [](u32 a, u32 b, Carry second) { return second.bit != 0 ? b : a; });
  vector_op(table, "v_not_b32", [](u32 a) { return ~a; });
  vector_op(table, "v_and_b32", [](u32 a, u32 b) { return a & b; });
  vector_op(table, "v_or_b32", [](u32 a, u32 b) { return a | b; });
  vector_op(table, "v_xor_b32", [](u32 a, u32 b) { return a ^ b; });
  vector_op(table, "v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
  vector_op(table, "v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
  vector_op(table, "v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
  vector_op(table, "v_bfi_b32", [](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
  vector_op(table, "v_bitop3_b32", [](u32 a, u32 b, u32 c, Context in) { return truth_table(a, b, c, in.immediate); },
            {.syntax = Syntax::truth_table});
  vector_op(table, "v_bitop3_b16",
            [](u16 a, u16 b, u16 c, Context in) { return static_cast<u16>(truth_table(a, b, c, in.immediate)); },
            {.traits = keeps_rest, .syntax = Syntax::truth_table});
  vector_op<permute_by_one_pattern>(table, "v_perm_b32", [](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); });
  vector_op(table, "v_pack_b32_f16", [](Half a, Half b) { return pack(Pair<Half>{a, b}); });
  vector_op(table, "v_bfm_b32", [](u32 width, u32 at) { return low_bits(width) << (at & 31); });
  vector_op(table, "v_bfe_u32", [](u32 a, u32 at, u32 width) { return extract_field(a, at & 31, width & 31); });
  vector_op(table, "v_bfe_i32", [](i32 a, u32 at, u32 width) { return extract_field(a, at & 31, width & 31); });
  rare_op(table, "v_bfrev_b32", [](u32 a) { return reverse_bits(a); });
  rare_op(table, "v_ffbl_b32", [](u32 a) { return first_one_from_low(a); });
  rare_op(table, "v_ffbh_u32", [](u32 a) { return first_one_from_high(a); });
  rare_op(table, "v_ffbh_i32", [](i32 a) { return first_one_from_high(a); });
  rare_op(table, "v_bcnt_u32_b32", [](u32 a, u32 b) -> u32 { return std::popcount(a) + b; });
  vector_op(table, "v_mbcnt_lo_u32_b32", [](u32 mask, u32 b, Context in) -> u32 {
    return std::popcount(in.lane < 32 ? mask & low_bits(in.lane) : mask) + b;
  });
  vector_op(table, "v_mbcnt_hi_u32_b32", [](u32 mask, u32 b, Context in) -> u32 {
    return std::popcount(in.lane < 32 ? 0 : mask & low_bits(in.lane)) + b;
  });
  rare_op(table, "v_prng_b32", [](u32 a) { return a << 1 ^ (a >> 31) * 197; });
}

void define_shifts(Table& table) {
  const auto left16 = [](u16 n, u16 a) { return static_cast<u16>(a << (n & 15)); };
  const auto right16 = [](u16 n, u16 a) { return static_cast<u16>(a >> (n & 15)); };
  const auto arithmetic16 = [](u16 n, i16 a) { return static_cast<i16>(a >> (n & 15)); };
  vector_op(table, "v_lshlrev_b16", left16);
  vector_op(table, "v_lshrrev_b16", right16);
  vector_op(table, "v_ashrrev_i16", arithmetic16);
  rare_op(table, "v_pk_lshlrev_b16", on_both_halves(left16), kPackedSyntax);
  rare_op(table, "v_pk_lshrrev_b16", on_both_halves(right16), kPackedSyntax);
  rare_op(table, "v_pk_ashrrev_i16", on_both_halves(arithmetic16), kPackedSyntax);
  vector_op(table, "v_lshlrev_b32", [](u32 n, u32 a) { return a << (n & 31); });
  vector_op(table, "v_lshrrev_b32", [](u32 n, u32 a) { return a >> (n & 31); });
  vector_op(table, "v_ashrrev_i32", [](u32 n, i32 a) { return a >> (n & 31); });
  vector_op(table, "v_lshlrev_b64", [](u32 n, Dwords a) {
    const Dwords near = shifted_left(a, n & 31);
    return Dwords{(n & 32) != 0 ? 0 : near.low, (n & 32) != 0 ? near.low : near.high};
  });
  vector_op(table, "v_lshrrev_b64", [](u32 n, u64 a) { return a >> (n & 63); });
  vector_op(table, "v_ashrrev_i64", [](u32 n, i64 a) { return a >> (n & 63); });
  vector_op(table, "v_lshl_or_b32", [](u32 a, u32 n, u32 c) { return a << (n & 31) | c; });
  vector_op(table, "v_lshl_add_u32", [](u32 a, u32 n, u32 c) { return (a << (n & 31)) + c; });
  vector_op(table, "v_add_lshl_u32", [](u32 a, u32 b, u32 n) { return (a + b) << (n & 31); });
  vector_op(table, "v_lshl_add_u64",
            [](Dwords a, u32 n, Dwords c) { return sum_of(shifted_left(a, (n & 7) > 4 ? 0 : n & 7), c).value; });
  vector_op(table, "v_alignbit_b32",
            [](u32 a, u32 b, u32 n) { return static_cast<u32>((u64{a} << 32 | b) >> (n & 31)); });
  rare_op(table, "v_alignbyte_b32",
          [](u32 a, u32 b, u32 n) { return static_cast<u32>((u64{a} << 32 | b) >> (n & 3) * 8); });
  rare_op(
      table, "v_ashr_pk_i8_i32",
      [](i32 a, i32 b, u32 n) {
        return Pair<int8_t>{saturate<int8_t>(a >> (n & 31)), saturate<int8_t>(b >> (n & 31))};
      },
      kKeepsHalf);
  rare_op(
      table, "v_ashr_pk_u8_i32",
      [](i32 a, i32 b, u32 n) { return Pair<u8>{saturate<u8>(a >> (n & 31)), saturate<u8>(b >> (n & 31))}; },
      kKeepsHalf);
}

void define_sums(Table& table) {
  const auto add_u16 = [](u16 a, u16 b) { return i64{a} + b; };
  const auto sub_u16 = [](u16 a, u16 b) { return i64{a} - b; };
  const auto add_i16 = [](i16 a, i16 b) { return i64{a} + b; };
  const auto sub_i16 = [](i16 a, i16 b) { return i64{a} - b; };
  clampable<u16>(table, "v_add_u16", add_u16);
  clampable<u16>(table, "v_sub_u16", sub_u16);
  clampable<u16>(table, "v_subrev_u16", [](u16 a, u16 b) { return i64{b} - a; });
  clampable<i16>(table, "v_add_i16", add_i16, kKeepsHalf);
  clampable<i16>(table, "v_sub_i16", sub_i16, kKeepsHalf);
  packed_clampable<u16>(table, "v_pk_add_u16", add_u16);
  packed_clampable<u16>(table, "v_pk_sub_u16", sub_u16);
  packed_clampable<i16>(table, "v_pk_add_i16", add_i16);
  packed_clampable<i16>(table, "v_pk_sub_i16", sub_i16);
  clampable<u32>(table, "v_add_u32", [](u32 a, u32 b) { return i64{a} + b; });
  clampable<u32>(table, "v_sub_u32", [](u32 a, u32 b) { return i64{a} - b; });
  clampable<u32>(table, "v_subrev_u32", [](u32 a, u32 b) { return i64{b} - a; });
  clampable<i32>(table, "v_add_i32", [](i32 a, i32 b) { return i64{a} + b; });
  clampable<i32>(table, "v_sub_i32", [](i32 a, i32 b) { return i64{a} - b; });
  vector_op(table, "v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
  vector_op(table, "v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  vector_op(table, "v_add_co_u32", [](u32 a, u32 b) { return carrying(a, b, 0); });
  vector_op(table, "v_sub_co_u32", [](u32 a, u32 b) { return borrowing(a, b, 0); });
  vector_op(table, "v_subrev_co_u32", [](u32 a, u32 b) { return borrowing(b, a, 0); });
  vector_op(table, "v_addc_co_u32", [](u32 a, u32 b, Carry c) { return carrying(a, b, c.bit); });
  vector_op(table, "v_subb_co_u32", [](u32 a, u32 b, Carry c) { return borrowing(a, b, c.bit); });
  vector_op(table, "v_subbrev_co_u32", [](u32 a, u32 b, Carry c) { return borrowing(b, a, c.bit); });
  rare_op(table, "v_sad_u8", [](u32 a, u32 b, u32 c) { return static_cast<u32>(absolute_differences<8>(a, b) + c); });
  rare_op(table, "v_sad_hi_u8",
          [](u32 a, u32 b, u32 c) { return static_cast<u32>((absolute_differences<8>(a, b) << 16) + c); });
  rare_op(table, "v_msad_u8", [](u32 a, u32 b, u32 c) { return static_cast<u32>(masked_differences(a, b) + c); });
  rare_op(table, "v_lerp_u8", [](u32 a, u32 b, u32 c) { return average_bytes(a, b, c); });
  rare_op(table, "v_sad_u16", [](u32 a, u32 b, u32 c) { return static_cast<u32>(absolute_differences<16>(a, b) + c); });
  rare_op(table, "v_sad_u32", [](u32 a, u32 b, u32 c) { return difference(a, b) + c; });
}

void define_products(Table& table) {
  const auto mul16 = [](u16 a, u16 b) { return static_cast<u16>(u32{a} * b); };
  const auto mad_u16 = [](u16 a, u16 b, u16 c) { return i64{a} * b + c; };
  const auto mad_i16 = [](i16 a, i16 b, i16 c) { return i64{a} * b + c; };
  vector_op(table, "v_mul_lo_u16", mul16);
  rare_op(table, "v_pk_mul_lo_u16", on_both_halves(mul16), kPackedSyntax);
  clampable<u16>(table, "v_mad_u16", mad_u16, kKeepsHalf);
  clampable<i16>(table, "v_mad_i16", mad_i16, kKeepsHalf);
  clampable<u16>(table, "v_mad_legacy_u16", mad_u16);
  clampable<i16>(table, "v_mad_legacy_i16", mad_i16);
  packed_clampable<u16>(table, "v_pk_mad_u16", mad_u16);
  packed_clampable<i16>(table, "v_pk_mad_i16", mad_i16);
  clampable<u32>(table, "v_mad_u32_u16", [](u16 a, u16 b, u32 c) { return i64{a} * b + c; });
  clampable<i32>(table, "v_mad_i32_i16", [](i16 a, i16 b, i32 c) { return i64{a} * b + c; });
  clampable<u32>(table, "v_mul_u32_u24", [](u32 a, u32 b) { return unsigned24(a) * unsigned24(b); });
  clampable<i32>(table, "v_mul_i32_i24", [](u32 a, u32 b) { return signed24(a) * signed24(b); });
  clampable<u32>(table, "v_mad_u32_u24", [](u32 a, u32 b, u32 c) { return unsigned24(a) * unsigned24(b) + c; });
  clampable<i32>(table, "v_mad_i32_i24", [](u32 a, u32 b, i32 c) { return signed24(a) * signed24(b) + c; });
  rare_op(table, "v_mul_hi_u32_u24",
          [](u32 a, u32 b) { return static_cast<u32>(unsigned24(a) * unsigned24(b) >> 32); });
  rare_op(table, "v_mul_hi_i32_i24", [](u32 a, u32 b) { return static_cast<i32>(signed24(a) * signed24(b) >> 32); });
  vector_op(table, "v_mul_lo_u32", [](u32 a, u32 b) { return a * b; });
  vector_op(table, "v_mul_hi_u32", [](u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); });
  vector_op(table, "v_mul_hi_i32", [](i32 a, i32 b) { return static_cast<i32>(i64{a} * b >> 32); });
  vector_op(table, "v_mad_u64_u32",
            [](u32 a, u32 b, Dwords c) { return sum_of({a * b, static_cast<u32>(u64{a} * b >> 32)}, c); });
  // The flag is bit 64 of the signed sum.
  vector_op(table, "v_mad_i64_i32", [](i32 a, i32 b, i64 c) {
    const i64 product = i64{a} * b;
    const auto sum = static_cast<i64>(static_cast<u64>(product) + static_cast<u64>(c));
    return Flagged<i64>{sum, ((product & c) | ((product | c) & sum)) < 0};
  });
}

template <class T, unsigned Width>
void define_dot(Table& table, const std::string& count, const std::string& types) {
  constexpr Options kOptions{.traits = dot_product, .syntax = Syntax::packed};
  if constexpr (Width == 16) {
    using Halves = Pair<std::conditional_t<std::is_signed_v<T>, i16, u16>>;
    const auto exact = [](Halves a, Halves b, T c) { return i64{a.low} * b.low + i64{a.high} * b.high + c; };
    clampable<T>(table, "v_dot" + count + types, exact, kOptions);
  } else {
    clampable<T>(table, "v_dot" + count + types, [](T a, T b, T c) { return dot<T, Width>(a, b) + c; }, kOptions);
  }
  if constexpr (std::is_signed_v<T>) {
    rare_op(table, "v_dot" + count + "c" + types, [](T a, T b, T c) { return static_cast<T>(dot<T, Width>(a, b) + c); },
            {.traits = dot_product | accumulates});
  }
}

}  // namespace

void define_integer(Table& table) {
  table.group("Vector integer", "The ISA guide, and agreement with the host on compiled C++.");
  define_moves_and_logic(table);
  define_shifts(table);
  define_sums(table);
  define_products(table);
  define_order<u16>(table, "u16");
  define_order<i16>(table, "i16");
  define_order<u32>(table, "u32");
  define_order<i32>(table, "i32");
  define_dot<i32, 16>(table, "2", "_i32_i16");
  define_dot<u32, 16>(table, "2", "_u32_u16");
  define_dot<i32, 8>(table, "4", "_i32_i8");
  define_dot<u32, 8>(table, "4", "_u32_u8");
  define_dot<i32, 4>(table, "8", "_i32_i4");
  define_dot<u32, 4>(table, "8", "_u32_u4");
}

}  // namespace mxv::emulator::isa
