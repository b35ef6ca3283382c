// Turns a lambda over one lane into a vector instruction. Operands, modifiers and EXEC are handled once, in
// vector_decode.cpp and vector_execute.cpp.
#pragma once

#include <utility>

#include "emulator/isa/operand_types.hpp"
#include "emulator/isa/table.hpp"
#include "emulator/wave.hpp"
#include "support/cpu_path.hpp"

// A result may be a source too, but only in its own lane. Told so, the compiler vectorises where it can.
#if defined(__clang__)
#define MXV_LANES_ARE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define MXV_LANES_ARE_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace mxv::emulator::isa {

/// The rows that one instruction's lane loop reads and writes. `result` may be one of `sources`.
struct LaneIo {
  std::array<const Row*, 4> sources;
  Row* result;
  Context context;
  /// The part of `result` that a value of 8 or 16 bits replaces.
  Field field;
};

/// Whether MODE and the output modifiers apply to it. They do not to bf16.
constexpr bool is_float(Type type) {
  return type == Type::f16 || type == Type::f32 || type == Type::f64 || type == Type::pk_f16 || type == Type::pk_f32;
}

/// How an instruction's text departs from "destination, sources, modifiers".
enum class Syntax : uint8_t { plain, packed, mixed_precision, truth_table };

struct Options {
  uint32_t traits = 0;
  Syntax syntax = Syntax::plain;
  /// Reaches the lambda through its Context.
  uint32_t immediate = 0;
  /// Where a 16-bit result goes, if the mnemonic says.
  bool writes_high_half = false;
  const char* (*unspecified)(const Wave&, const Op&) = nullptr;
};

void add_vector(Table& table, const std::string& mnemonic, const Signature& signature, const Options& options,
                Op::LaneLoop (*select)(CpuPath));

/// Gives a decoded vector instruction the handler that suits it, and what that needs.
void choose_vector_handler(Op& op);

/// Reads the DPP modifiers, if there are any.
void decode_dpp(Text& text, Op& op);

namespace detail {

template <class T>
T lane_value(const LaneIo& io, std::size_t source, unsigned lane) {
  if constexpr (std::is_same_v<T, Context>) {
    return {io.context.mode, io.context.guess, io.context.immediate, lane};
  } else if constexpr (std::is_same_v<T, Pair<float>>) {
    return {to_float(io.sources[source][0][lane]), to_float(io.sources[source][1][lane])};
  } else if constexpr (sizeof(T) == 8) {
    return unpack<T>(io.sources[source][0][lane] | u64{io.sources[source][1][lane]} << 32);
  } else {
    return unpack<T>(io.sources[source][0][lane]);
  }
}

template <class T>
T half_value(const LaneIo& io, std::size_t source, unsigned half) {
  if constexpr (std::is_same_v<T, Context>) {
    return lane_value<Context>(io, source, half / 2);
  } else {
    u16 bits = 0;
    std::memcpy(&bits, reinterpret_cast<const std::byte*>(io.sources[source]) + sizeof bits * half, sizeof bits);
    return unpack<T>(bits);
  }
}

template <class F, class Method = decltype(&F::operator())>
struct Lanes;

template <class F, class R, class... Sources>
struct Lanes<F, R (F::*)(Sources...) const> {
  using Result = R;
  using Value = typename Unflagged<R>::type;
  static constexpr bool kHasField = bits_of(type_of<R>()) < 32;

  template <std::size_t... Index>
  static R compute(const LaneIo& io, [[maybe_unused]] unsigned lane, std::index_sequence<Index...> /*sources*/) {
    return F{}(lane_value<Sources>(io, Index, lane)...);
  }

  template <auto Shortcut = nullptr>
  static LaneMask loop(Wave& wave, const Op& op, const Row* first, const Row* second, const Row* third, Row* result) {
    const LaneIo io{{first, second, third, wave.prepared[3].data()},
                    result,
                    {wave.mode, wave.guess, static_cast<u32>(op.immediate[0])},
                    kHasField && result == &wave.rows[op.brief.dst] ? op.dst.field : Field{}};
    if constexpr (!std::is_null_pointer_v<decltype(Shortcut)>) {
      if (Shortcut(io)) return 0;
    }
    if constexpr (sizeof(Value) == 4 && requires { typename F::Single; }) {
      *io.result = F::Single::on_halves(io, std::index_sequence_for<Sources...>{});
      return 0;
    } else if constexpr (kIsOneOf<R, bool, u16, i16> && (kIsOneOf<Sources, u16, i16, Context> && ...)) {
      return keep_low_halves(io, on_halves(io, std::index_sequence_for<Sources...>{}));
    } else {
      return loop_over_lanes(io);
    }
  }

  /// For values of 16 bits. Computing the high halves too is quicker than picking out the low ones.
  template <std::size_t... Index>
  static Row on_halves(const LaneIo& io, std::index_sequence<Index...> /*sources*/) {
    std::array<u16, std::size_t{2} * kWaveSize> halves;
    for (unsigned half = 0; half < halves.size(); ++half) {
      const u32 bits = pack(F{}(half_value<Sources>(io, Index, half)...));
      halves[half] = std::is_same_v<R, bool> ? 0 - bits : bits;
    }
    return std::bit_cast<Row>(halves);
  }

  static LaneMask keep_low_halves(const LaneIo& io, Row both) {
    if constexpr (std::is_same_v<R, bool>) {
      for (u32& flags : both) flags <<= 16;
      return to_mask(both);
    }
    const u32 kept = ~io.field.mask();
    for (unsigned lane = 0; lane < kWaveSize; ++lane)
      (*io.result)[lane] = (both[lane] & 0xFFFF) << io.field.shift | ((*io.result)[lane] & kept);
    return 0;
  }

  static LaneMask loop_over_lanes(const LaneIo& io) {
    [[maybe_unused]] Row flags;
    [[maybe_unused]] const u32 kept = ~io.field.mask();
    MXV_LANES_ARE_INDEPENDENT
    for (unsigned lane = 0; lane < kWaveSize; ++lane) {
      const R result = compute(io, lane, std::index_sequence_for<Sources...>{});
      if constexpr (std::is_same_v<R, bool>) {
        flags[lane] = result ? ~0U : 0;
        continue;
      }
      const auto bits = [&] {
        if constexpr (kIsFlagged<R>) {
          flags[lane] = result.flag ? ~0U : 0;
          return pack(result.value);
        } else {
          return pack(result);
        }
      }();
      io.result[0][lane] = kHasField ? bits << io.field.shift | (io.result[0][lane] & kept) : static_cast<u32>(bits);
      if constexpr (sizeof(Value) == 8) io.result[1][lane] = static_cast<u32>(bits >> 32);
    }
    if constexpr (kIsFlagged<R> || std::is_same_v<R, bool>) return to_mask(flags);
    return 0;
  }

  static constexpr Signature kSignature = signature_of<R, Sources...>();
  static_assert(kSignature.count < 4 || kSignature.sources[3] == Type::mask);

  /// The same operation on both halves of packed operands.
  struct Packed {
    using Single = Lanes;
    template <class T>
    using Both = std::conditional_t<std::is_same_v<T, Context>, Context, Pair<T>>;
    template <class T>
    static T half(Pair<T> pair, bool high) {
      return high ? pair.high : pair.low;
    }
    static Context half(Context context, bool /*high*/) { return context; }

    Pair<R> operator()(Both<Sources>... sources) const {
      return {F{}(half(sources, false)...), F{}(half(sources, true)...)};
    }
  };
};

}  // namespace detail

/// An instruction whose loop is compiled for each CPU path. A `Shortcut` takes the LaneIo first, and either gives the
/// same result sooner, with no flag set, or gives false.
template <auto Shortcut = nullptr, class F>
void vector_op(Table& table, const std::string& mnemonic, F /*lane*/, const Options& options = {}) {
  using Lanes = detail::Lanes<F>;
  add_vector(table, mnemonic, Lanes::kSignature, options, PerCpuPath<Lanes::template loop<Shortcut>>::select);
}

/// One that is rare or does not vectorise. Its loop is compiled once, which keeps the build short.
template <class F>
void rare_op(Table& table, const std::string& mnemonic, F /*lane*/, const Options& options = {}) {
  using Lanes = detail::Lanes<F>;
  add_vector(table, mnemonic, Lanes::kSignature, options,
             [](CpuPath) -> Op::LaneLoop { return Lanes::template loop<>; });
}

/// `lane` applied to each half of packed operands.
template <class F>
auto on_both_halves(F /*lane*/) {
  return typename detail::Lanes<F>::Packed{};
}

constexpr Options kPackedSyntax{.syntax = Syntax::packed};
/// For a 16-bit result that leaves the other half alone. Without it, that half is zeroed.
constexpr Options kKeepsHalf{.traits = keeps_rest};

}  // namespace mxv::emulator::isa
