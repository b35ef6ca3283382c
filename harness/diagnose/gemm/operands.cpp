#include "diagnose/gemm/operands.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "diagnose/scatter.hpp"

namespace mxv::diagnose {
namespace {

using namespace reference;

/// Each cache is emptied when it holds this many elements of rows.
constexpr std::size_t kMostCachedElements = 1 << 24;

enum Source : std::uintptr_t { kAValues, kAScales, kBValues, kBScales };

std::uintptr_t id(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

auto a_key(Source source, const Hypothesis& hypothesis, std::size_t row) {
  const Reading* reading = source == kAValues ? hypothesis.a_codes : hypothesis.a_scales;
  return std::array<std::uintptr_t, 6>{source,
                                       id(hypothesis.a_quantizer),
                                       id(reading),
                                       static_cast<std::uintptr_t>(hypothesis.a_scale_offset),
                                       hypothesis.a_unquantized,
                                       row};
}

auto b_key(Source source, const Hypothesis& hypothesis, std::size_t row) {
  const Reading* reading = source == kBValues ? hypothesis.b_codes : hypothesis.b_scales;
  const auto nibbles = static_cast<std::uintptr_t>(source == kBValues ? hypothesis.b_nibbles : NibbleOrder::low_first);
  return std::array<std::uintptr_t, 6>{source,
                                       id(hypothesis.b_rows_before),
                                       id(reading),
                                       id(hypothesis.b_rows_after),
                                       2 * nibbles + hypothesis.b_unquantized,
                                       row};
}

RowValues decode(std::span<const std::uint8_t> packed, NibbleOrder order) {
  RowValues row{std::vector<float>(2 * packed.size())};
  for (std::size_t index = 0; index < packed.size(); ++index) {
    const std::uint8_t byte = repacked(packed.data(), index, order);
    // Adding 0 makes the two zeros one, for fingerprints.
    row.values[2 * index] = decode_e2m1(byte & 0xF) + 0.0F;
    row.values[2 * index + 1] = decode_e2m1(byte >> 4) + 0.0F;
  }
  return row;
}

std::vector<double> decode_scales(std::span<const std::uint8_t> bytes) {
  std::vector<double> scales(bytes.size());
  std::ranges::transform(bytes, scales.begin(), decode_e8m0);
  return scales;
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

RowValues normalized(std::span<const float> values) {
  const std::vector<double> scales = block_magnitudes(values);
  RowValues row{std::vector<float>(values.size()), 1};
  for (std::size_t index = 0; index < values.size(); ++index) {
    const auto value = static_cast<float>(values[index] / scales[index / kBlockSize]);
    row.values[index] = value;
    if (value == 0 || !std::isfinite(value)) continue;
    const int zeros = std::countr_zero(std::bit_cast<std::uint32_t>(value) | 1U << 23);
    row.unit = std::min(row.unit, std::ldexp(1.0, std::ilogb(value) - 23 + zeros));
  }
  return row;
}

/// Row `row` of what `moves` makes of the bytes that `byte_at` gives.
template <class ByteAt>
std::vector<std::uint8_t> gather(const Rearrangement& moves, const Reading* reading, std::size_t row, ByteAt byte_at) {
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

Rearrangement b_moves(const Hypothesis& hypothesis, const Reading* reading, const Rearrangement& right,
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
      b_scale_moves_(rightly_read(*inputs.b.scale_layout, inputs.b.scale_extent())) {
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

std::shared_ptr<const Quantized> Operands::quantized_a(const Hypothesis& hypothesis, std::size_t row) {
  const Key key{id(hypothesis.a_quantizer), static_cast<std::uintptr_t>(hypothesis.a_scale_offset), row};
  return cached(quantized_, key, [&] {
    return hypothesis.a_quantizer->apply(inputs_.a.view().row_range(row, 1), hypothesis.a_scale_offset);
  });
}

std::shared_ptr<const RowValues> Operands::a_values(const Hypothesis& hypothesis, std::size_t row) {
  return cached(values_, a_key(kAValues, hypothesis, row), [&] {
    if (hypothesis.a_unquantized) return normalized(inputs_.a.row(row));
    if (hypothesis.a_quantizer != nullptr)
      return decode(quantized_a(hypothesis, row)->data.flat(), NibbleOrder::low_first);
    const Rearrangement& moves = hypothesis.a_codes != nullptr ? hypothesis.a_codes->moves : a_code_moves_;
    return decode(gather(moves, hypothesis.a_codes, row, bytes_of(inputs_.a_quantized->data)), NibbleOrder::low_first);
  });
}

std::shared_ptr<const std::vector<double>> Operands::a_scales(const Hypothesis& hypothesis, std::size_t row) {
  return cached(scales_, a_key(kAScales, hypothesis, row), [&] {
    if (hypothesis.a_unquantized) return block_magnitudes(inputs_.a.row(row));
    const std::size_t blocks = k_ / kBlockSize;
    return decode_scales(gather(a_scale_moves(hypothesis), hypothesis.a_scales, row, [&](std::size_t offset) {
      if (hypothesis.a_quantizer == nullptr) return inputs_.a_quantized->scale[offset];
      return quantized_a(hypothesis, offset / blocks)->scale(0, offset % blocks);
    }));
  });
}

std::shared_ptr<const RowValues> Operands::b_values(const Hypothesis& hypothesis, std::size_t row) {
  return cached(values_, b_key(kBValues, hypothesis, row), [&] {
    if (hypothesis.b_unquantized) return normalized(inputs_.b_original.row(row));
    const Rearrangement moves = b_moves(hypothesis, hypothesis.b_codes, b_code_moves_, *inputs_.b.data_layout);
    return decode(gather(moves, hypothesis.b_codes, row, bytes_of(inputs_.b.data)), hypothesis.b_nibbles);
  });
}

std::shared_ptr<const std::vector<double>> Operands::b_scales(const Hypothesis& hypothesis, std::size_t row) {
  return cached(scales_, b_key(kBScales, hypothesis, row), [&] {
    if (hypothesis.b_unquantized) return block_magnitudes(inputs_.b_original.row(row));
    return decode_scales(gather(b_scale_moves(hypothesis), hypothesis.b_scales, row, bytes_of(inputs_.b.scale)));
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
