#include "diagnose/detail/gemm/operands.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "diagnose/detail/scatter.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

/// Each cache is emptied when it holds this many elements of rows.
constexpr std::size_t kMostCachedElements = 1 << 24;

enum Source : std::uintptr_t { kAValues, kAScales, kBValues, kBScales };

std::uintptr_t id(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// The fields of `decoding` that `source` depends on, and `unquantized`, as one number.
std::uintptr_t packed(Source source, Decoding decoding, bool unquantized) {
  const auto byte = [](auto field) { return static_cast<std::uintptr_t>(field); };
  const bool of_values = source == kAValues || source == kBValues;
  const std::uintptr_t own = of_values ? byte(decoding.nibbles) << 8 | byte(decoding.codes) : byte(decoding.scales);
  return own << 16 | byte(decoding.transposition) << 8 | byte(unquantized);
}

auto a_key(Source source, const Hypothesis& hypothesis, std::size_t row) {
  return std::array<std::uintptr_t, 6>{source,
                                       id(hypothesis.a_quantizer),
                                       id(source == kAValues ? hypothesis.a_codes : hypothesis.a_scales),
                                       static_cast<std::uintptr_t>(hypothesis.a_scale_offset),
                                       packed(source, hypothesis.a, hypothesis.a_unquantized),
                                       row};
}

auto b_key(Source source, const Hypothesis& hypothesis, std::size_t row) {
  return std::array<std::uintptr_t, 6>{source,
                                       id(hypothesis.b_rows_before),
                                       id(source == kBValues ? hypothesis.b_codes : hypothesis.b_scales),
                                       id(hypothesis.b_rows_after),
                                       packed(source, hypothesis.b, hypothesis.b_unquantized),
                                       row};
}

RowValues with_units(std::vector<float> values) {
  std::vector<float> units(values.size() / kBlockSize, INFINITY);
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (values[index] == 0 || !std::isfinite(values[index])) continue;
    units[index / kBlockSize] = std::min<float>(units[index / kBlockSize], lowest_bit(values[index]));
  }
  return {std::move(values), std::move(units)};
}

RowValues decode_row(std::span<const std::uint8_t> packed, const ElementFormat& format, Decoding decoding) {
  const ElementFormat* other = decoding.codes == CodeMeaning::other_format ? format_of_same_width(format) : nullptr;
  std::array<float, 256> value_of{};
  for (std::uint32_t code = 0; code < 2 * format.sign_bit(); ++code) {
    const bool flushed =
        decoding.codes == CodeMeaning::subnormals_flushed && code % format.sign_bit() >> format.mantissa_bits == 0;
    // Adding 0 makes the two zeros one, for fingerprints.
    value_of[code] = flushed ? 0 : static_cast<float>(decode(other != nullptr ? *other : format, code)) + 0.0F;
  }
  std::vector<float> values(format.elements_in(packed.size()));
  if (format == kMxfp4) {
    for (std::size_t index = 0; index < packed.size(); ++index) {
      const std::uint8_t byte =
          decoding.nibbles == NibbleOrder::low_first ? packed[index] : repacked(packed.data(), index, decoding.nibbles);
      values[2 * index] = value_of[byte & 0xF];
      values[2 * index + 1] = value_of[byte >> 4];
    }
    return {std::move(values)};
  }
  for (std::size_t block = 0; block < values.size() / kBlockSize; ++block) {
    std::ranges::transform(block_codes(format, &packed[block * format.block_bytes()]), &values[block * kBlockSize],
                           [&](std::uint16_t code) { return value_of[code]; });
  }
  return with_units(std::move(values));
}

double decode_scale(std::uint8_t byte, ScaleMeaning meaning) {
  switch (meaning) {
    case ScaleMeaning::byte:
      return byte;
    case ScaleMeaning::exponent:
      return byte - kE8m0Bias;
    case ScaleMeaning::reciprocal:
      return 1 / decode_e8m0(byte);
    case ScaleMeaning::ignored:
      return 1;
    case ScaleMeaning::e8m0:
      break;
  }
  return decode_e8m0(byte);
}

std::vector<double> decode_scales(Decoding decoding, std::span<const std::uint8_t> bytes) {
  std::vector<double> scales(bytes.size());
  std::ranges::transform(bytes, scales.begin(), [&](std::uint8_t byte) { return decode_scale(byte, decoding.scales); });
  return scales;
}

/// Row `row` of a matrix whose true element (r, k) is `value_at(r, k)`, as a kernel sees it.
template <class ValueAt>
std::vector<float> row_as_seen(Transposition transposition, Extent extent, std::size_t row, ValueAt value_at) {
  std::vector<float> values(extent.cols);
  for (std::size_t col = 0; col < extent.cols; ++col) {
    if (transposition == Transposition::none) {
      values[col] = value_at(row, col);
    } else if (transposition == Transposition::read_by_columns) {
      const std::size_t offset = col * extent.rows + row;
      values[col] = value_at(offset / extent.cols, offset % extent.cols);
    } else {
      const std::size_t offset = row * extent.cols + col;
      values[col] = value_at(offset % extent.rows, offset / extent.rows);
    }
  }
  return values;
}

bool takes_b_as_numbers(const Hypothesis& hypothesis) {
  return hypothesis.b_unquantized || hypothesis.b.transposition != Transposition::none;
}

/// Powers of two that bring each block of unquantised values near 1, so that float32 products stay in range.
std::vector<double> block_magnitudes(std::span<const float> values) {
  std::vector<double> scales(values.size() / kBlockSize);
  for (std::size_t block = 0; block < scales.size(); ++block) {
    const float amax = block_maximum(values.subspan(block * kBlockSize, kBlockSize));
    scales[block] = amax == 0 || !std::isfinite(amax) ? 1 : std::ldexp(1.0, std::ilogb(amax));
  }
  return scales;
}

RowValues normalized(std::vector<float> values) {
  const std::vector<double> scales = block_magnitudes(values);
  for (std::size_t index = 0; index < values.size(); ++index)
    values[index] = static_cast<float>(values[index] / scales[index / kBlockSize]);
  return with_units(std::move(values));
}

/// Row `row` of what `moves` makes of the bytes that `byte_at` gives.
template <class ByteAt>
std::vector<std::uint8_t> gather(const Rearrangement& moves, const Misreading* reading, std::size_t row,
                                 ByteAt byte_at) {
  const std::uint8_t fill = reading != nullptr ? reading->fill : 0;
  std::vector<std::uint8_t> bytes(moves.cols());
  for (std::size_t col = 0; col < bytes.size(); ++col) {
    const std::size_t offset = moves.source_of(row * bytes.size() + col);
    bytes[col] = offset < Rearrangement::kNowhere ? byte_at(offset) : fill;
  }
  return bytes;
}

auto bytes_of(const std::vector<std::uint8_t>& buffer) {
  return [&buffer](std::size_t offset) { return buffer[offset]; };
}

Rearrangement b_moves(const Hypothesis& hypothesis, const Misreading* reading, const Rearrangement& right,
                      const Layout& layout) {
  Rearrangement moves = reading != nullptr ? reading->moves : right;
  if (hypothesis.b_rows_before != nullptr) {
    const Rearrangement moved = hypothesis.b_rows_before->apply(right);
    moves = reading != nullptr ? moved.shuffled(layout).then(moves) : moved;
  }
  return hypothesis.b_rows_after != nullptr ? hypothesis.b_rows_after->apply(moves) : moves;
}

}  // namespace

std::size_t rows_of_a(const GemmInputs& inputs) {
  return inputs.a_quantized ? inputs.a_quantized->rows : inputs.a.rows();
}

const ElementFormat* format_of_same_width(const ElementFormat& format) {
  for (const ElementFormat* other : formats()) {
    if (other->bits() == format.bits() && *other != format) return other;
  }
  return nullptr;
}

double lowest_bit(float value) {
  return power_of_two(exponent_of(value) - 52 +
                      std::countr_zero(std::bit_cast<std::uint64_t>(double{value}) | std::uint64_t{1} << 52));
}

Rearrangement stored_in(const Layout& layout, Extent extent) {
  const Extent padded = padded_extent(layout, extent.rows, extent.cols);
  return {padded.rows, padded.cols};
}

Rearrangement rightly_read(const Layout& layout, Extent extent) {
  return stored_in(layout, extent).read_as(layout, extent.rows, extent.cols);
}

Operands::Operands(const GemmInputs& inputs)
    : inputs_(inputs),
      m_(rows_of_a(inputs)),
      k_(inputs.b.k),
      a_code_moves_(m_, k_ / 2),
      a_scale_moves_(m_, k_ / kBlockSize),
      b_code_moves_(rightly_read(*inputs.b.data_layout, inputs.b.data_extent())),
      b_scale_moves_(rightly_read(*inputs.b.scale_layout, inputs.b.scale_extent())),
      plain_b_(inputs.b.plain()) {
  if (const auto& a = inputs.a_quantized) {
    a_code_moves_ = rightly_read(*a->data_layout, a->data_extent());
    a_scale_moves_ = rightly_read(*a->scale_layout, a->scale_extent());
  }
}

template <class Value, class Make>
std::shared_ptr<const Value> Operands::cached(Cache<Value>& cache, const Key& key, Make make) {
  if (const auto found = cache.find(key); found != cache.end()) return found->second;
  auto value = std::make_shared<const Value>(make());
  const std::size_t elements = std::is_same_v<Value, RowValues> ? k_ : k_ / 8;
  if (cache.size() * (elements + kBlockSize) > kMostCachedElements) cache.clear();
  return cache[key] = std::move(value);
}

Rearrangement Operands::a_scale_moves(const Hypothesis& hypothesis) const {
  return hypothesis.a_scales != nullptr ? hypothesis.a_scales->moves : a_scale_moves_;
}

Rearrangement Operands::b_scale_moves(const Hypothesis& hypothesis) const {
  return b_moves(hypothesis, hypothesis.b_scales, b_scale_moves_, *inputs_.b.scale_layout);
}

std::vector<float> Operands::a_numbers(const Hypothesis& hypothesis, std::size_t row) const {
  return row_as_seen(hypothesis.a.transposition, {m_, k_}, row, inputs_.a.view());
}

std::vector<float> Operands::b_numbers(const Hypothesis& hypothesis, std::size_t row) const {
  const Extent extent{inputs_.b.rows, k_};
  if (hypothesis.b_unquantized) return row_as_seen(hypothesis.b.transposition, extent, row, inputs_.b_original.view());

  return row_as_seen(hypothesis.b.transposition, extent, row,
                     [b = plain_b_.view()](std::size_t r, std::size_t k) { return static_cast<float>(b.value(r, k)); });
}

std::shared_ptr<const Quantized> Operands::quantized_a(const Hypothesis& hypothesis, std::size_t row) {
  const Key key{id(hypothesis.a_quantizer), static_cast<std::uintptr_t>(hypothesis.a_scale_offset),
                static_cast<std::uintptr_t>(hypothesis.a.transposition), row};
  return cached(quantized_, key, [&] {
    return hypothesis.a_quantizer->apply({a_numbers(hypothesis, row).data(), 1, k_}, hypothesis.a_scale_offset);
  });
}

std::shared_ptr<const RowValues> Operands::a_values(const Hypothesis& hypothesis, std::size_t row) {
  return cached(values_, a_key(kAValues, hypothesis, row), [&] {
    if (hypothesis.a_unquantized) return normalized(a_numbers(hypothesis, row));
    if (hypothesis.a_quantizer != nullptr)
      return decode_row(quantized_a(hypothesis, row)->data.flat(), *hypothesis.a_quantizer->format, hypothesis.a);
    const Rearrangement& moves = hypothesis.a_codes != nullptr ? hypothesis.a_codes->moves : a_code_moves_;
    return decode_row(gather(moves, hypothesis.a_codes, row, bytes_of(inputs_.a_quantized->data)),
                      *inputs_.a_quantized->format, hypothesis.a);
  });
}

std::shared_ptr<const std::vector<double>> Operands::a_scales(const Hypothesis& hypothesis, std::size_t row) {
  return cached(scales_, a_key(kAScales, hypothesis, row), [&] {
    if (hypothesis.a_unquantized) return block_magnitudes(a_numbers(hypothesis, row));
    const std::size_t blocks = k_ / kBlockSize;
    return decode_scales(hypothesis.a,
                         gather(a_scale_moves(hypothesis), hypothesis.a_scales, row, [&](std::size_t offset) {
                           if (hypothesis.a_quantizer == nullptr) return inputs_.a_quantized->scale[offset];
                           return quantized_a(hypothesis, offset / blocks)->scale(0, offset % blocks);
                         }));
  });
}

std::shared_ptr<const RowValues> Operands::b_values(const Hypothesis& hypothesis, std::size_t row) {
  return cached(values_, b_key(kBValues, hypothesis, row), [&] {
    if (takes_b_as_numbers(hypothesis)) return normalized(b_numbers(hypothesis, row));
    if (hypothesis.b_codes == nullptr && hypothesis.b_rows_before == nullptr && hypothesis.b_rows_after == nullptr)
      return decode_row(plain_b_.data.row(row), *inputs_.b.format, hypothesis.b);
    const Rearrangement moves = b_moves(hypothesis, hypothesis.b_codes, b_code_moves_, *inputs_.b.data_layout);
    return decode_row(gather(moves, hypothesis.b_codes, row, bytes_of(inputs_.b.data)), *inputs_.b.format,
                      hypothesis.b);
  });
}

std::shared_ptr<const std::vector<double>> Operands::b_scales(const Hypothesis& hypothesis, std::size_t row) {
  return cached(scales_, b_key(kBScales, hypothesis, row), [&] {
    if (takes_b_as_numbers(hypothesis)) return block_magnitudes(b_numbers(hypothesis, row));
    return decode_scales(hypothesis.b,
                         gather(b_scale_moves(hypothesis), hypothesis.b_scales, row, bytes_of(inputs_.b.scale)));
  });
}

Row Operands::a_row(const Hypothesis& hypothesis, std::size_t row) {
  return {a_values(hypothesis, row), a_scales(hypothesis, row)};
}

Row Operands::b_row(const Hypothesis& hypothesis, std::size_t row) {
  return {b_values(hypothesis, row), b_scales(hypothesis, row)};
}

std::uint64_t Operands::fingerprint(const Hypothesis& hypothesis) {
  std::uint64_t all = 0;
  const auto add = [&](const Key& key, std::size_t rows, auto hash_row) {
    const auto [entry, fresh] = fingerprints_.try_emplace(key);
    for (std::size_t row = 0; fresh && row < rows; ++row) entry->second = mixed(entry->second, hash_row(row));
    all = mixed(all, entry->second);
  };
  const std::size_t n = inputs_.b.rows;
  add(a_key(kAValues, hypothesis, 0), m_, [&](auto row) { return hash_of(a_values(hypothesis, row)->values); });
  add(a_key(kAScales, hypothesis, 0), m_, [&](auto row) { return hash_of(*a_scales(hypothesis, row)); });
  add(b_key(kBValues, hypothesis, 0), n, [&](auto row) { return hash_of(b_values(hypothesis, row)->values); });
  add(b_key(kBScales, hypothesis, 0), n, [&](auto row) { return hash_of(*b_scales(hypothesis, row)); });
  return all;
}

}  // namespace mxv::diagnose
