#include "emulator/isa/memory_forms.hpp"

namespace mxv::emulator::isa {
namespace {

constexpr Field kLowHalf{0, 16};
constexpr Field kHighHalf{16, 16};

template <class T, class F>
Atomic atomic(std::string global, std::string lds, F /*update*/, bool has_second_operand = false) {
  const auto update = [](u64 old, u64 value, [[maybe_unused]] u64 second, u32) -> u64 {
    if constexpr (std::is_invocable_v<F, T, T, T>) {
      return pack<T>(F{}(unpack<T>(old), unpack<T>(value), unpack<T>(second)));
    } else {
      return pack<T>(F{}(unpack<T>(old), unpack<T>(value)));
    }
  };
  return {std::move(global), std::move(lds), sizeof(T), update, has_second_operand};
}

template <class U>
void add_integer_atomics(std::vector<Atomic>& all, const std::string& x2, const std::string& bits) {
  using S = std::make_signed_t<U>;
  all.insert(
      all.end(),
      {
          atomic<U>("swap" + x2, "wrxchg%_b" + bits, [](U, U value) { return value; }),
          atomic<U>("add" + x2, "add%_u" + bits, [](U old, U value) { return old + value; }),
          atomic<U>("sub" + x2, "sub%_u" + bits, [](U old, U value) { return old - value; }),
          atomic<U>("", "rsub%_u" + bits, [](U old, U value) { return value - old; }),
          atomic<S>("smin" + x2, "min%_i" + bits, [](S old, S value) { return std::min(old, value); }),
          atomic<S>("smax" + x2, "max%_i" + bits, [](S old, S value) { return std::max(old, value); }),
          atomic<U>("umin" + x2, "min%_u" + bits, [](U old, U value) { return std::min(old, value); }),
          atomic<U>("umax" + x2, "max%_u" + bits, [](U old, U value) { return std::max(old, value); }),
          atomic<U>("and" + x2, "and%_b" + bits, [](U old, U value) { return old & value; }),
          atomic<U>("or" + x2, "or%_b" + bits, [](U old, U value) { return old | value; }),
          atomic<U>("xor" + x2, "xor%_b" + bits, [](U old, U value) { return old ^ value; }),
          atomic<U>("inc" + x2, "inc%_u" + bits, [](U old, U top) { return old >= top ? 0 : old + 1; }),
          atomic<U>("dec" + x2, "dec%_u" + bits, [](U old, U top) { return old == 0 || old > top ? top : old - 1; }),
          atomic<U>(
              "cmpswap" + x2, "", [](U old, U value, U wanted) { return old == wanted ? value : old; }, true),
          atomic<U>(
              "", "cmpst%_b" + bits, [](U old, U wanted, U value) { return old == wanted ? value : old; }, true),
          atomic<U>(
              "", "mskor%_b" + bits, [](U old, U mask, U value) { return (old & ~mask) | value; }, true),
      });
}

u64 add_f32(u64 old, u64 value, u64 /*second*/, u32 mode) {
  const auto in = [&](u64 bits) {
    return (mode & mode::kF32DenormalsIn) != 0 ? unpack<float>(bits) : flushed(unpack<float>(bits));
  };
  const float sum = in(old) + in(value);
  return pack((mode & mode::kF32DenormalsOut) != 0 ? sum : flushed(sum));
}

std::vector<Atomic> all_atomics() {
  const auto add_halves = []<class T>(Pair<T> old, Pair<T> value) {
    return Pair<T>{old.low + value.low, old.high + value.high};
  };
  std::vector<Atomic> all{
      {"add_f32", "add%_f32", 4, add_f32},
      atomic<float>("", "min%_f32", [](float old, float value) { return std::fmin(old, value); }),
      atomic<float>("", "max%_f32", [](float old, float value) { return std::fmax(old, value); }),
      atomic<double>("add_f64", "add%_f64", [](double old, double value) { return old + value; }),
      atomic<double>("min_f64", "min%_f64", [](double old, double value) { return std::fmin(old, value); }),
      atomic<double>("max_f64", "max%_f64", [](double old, double value) { return std::fmax(old, value); }),
      atomic<Pair<Half>>("pk_add_f16", "pk_add%_f16", add_halves),
      atomic<Pair<BFloat>>("pk_add_bf16", "pk_add%_bf16", add_halves),
  };
  add_integer_atomics<u32>(all, "", "32");
  add_integer_atomics<u64>(all, "_x2", "64");
  return all;
}

}  // namespace

std::span<const Width> load_widths() {
  static constexpr std::array<Width, 14> kWidths{{
      {"ubyte", "u8", 1},
      {"sbyte", "i8", 1, true},
      {"ushort", "u16", 2},
      {"sshort", "i16", 2, true},
      {"dword", "b32", 4},
      {"dwordx2", "b64", 8},
      {"dwordx3", "b96", 12},
      {"dwordx4", "b128", 16},
      {"ubyte_d16", "u8_d16", 1, false, kLowHalf},
      {"ubyte_d16_hi", "u8_d16_hi", 1, false, kHighHalf},
      {"sbyte_d16", "i8_d16", 1, true, kLowHalf},
      {"sbyte_d16_hi", "i8_d16_hi", 1, true, kHighHalf},
      {"short_d16", "u16_d16", 2, false, kLowHalf},
      {"short_d16_hi", "u16_d16_hi", 2, false, kHighHalf},
  }};
  return kWidths;
}

std::span<const Width> store_widths() {
  static constexpr std::array<Width, 8> kWidths{{
      {"byte", "b8", 1},
      {"short", "b16", 2},
      {"dword", "b32", 4},
      {"dwordx2", "b64", 8},
      {"dwordx3", "b96", 12},
      {"dwordx4", "b128", 16},
      {"byte_d16_hi", "b8_d16_hi", 1, false, kHighHalf},
      {"short_d16_hi", "b16_d16_hi", 2, false, kHighHalf},
  }};
  return kWidths;
}

std::span<const Atomic> atomics() {
  static const std::vector<Atomic> all = all_atomics();
  return all;
}

// The MI355X has ECC registers, so a d16 load writes the whole of one: the other half becomes zero.
void decode_destination(Text& text, Op& op, const Width& width) {
  op.action = Action::load;
  op.size = width.size;
  op.dst = text.vector(registers_for(width.size));
  op.dst.sign_extend = width.sign_extend;
  op.dst.field = width.field;
}

void decode_data(Text& text, Op& op, const Width& width) {
  op.action = Action::store;
  op.size = width.size;
  op.src[data] = text.vector(registers_for(width.size));
  op.src[data].field = width.field;
}

}  // namespace mxv::emulator::isa
