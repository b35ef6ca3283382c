#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "diagnose/detail/gemm/hypothesis.hpp"
#include "diagnose/gemm.hpp"

namespace mxv::diagnose {

/// One row of an operand, before its scales are applied.
struct RowValues {
  std::vector<float> values;
  /// For each block, a power of two that divides its values. Empty for MXFP4, where 0.5 divides them all.
  std::vector<float> units;

  double unit(std::size_t block) const { return units.empty() ? 0.5 : units[block]; }
};

struct Row {
  std::shared_ptr<const RowValues> elements;
  std::shared_ptr<const std::vector<double>> scales;
};

/// What a kernel sees of its inputs under any hypothesis. Rows are made on demand and kept for a while, since most
/// hypotheses fail on their first output and differ from others in one respect only.
class Operands {
 public:
  explicit Operands(const GemmInputs& inputs);

  Row a_row(const Hypothesis& hypothesis, std::size_t row);
  Row b_row(const Hypothesis& hypothesis, std::size_t row);

  /// Equal for hypotheses under which the kernel sees the same.
  std::uint64_t fingerprint(const Hypothesis& hypothesis);

  /// From the stored scales of an operand to those that the kernel sees.
  Rearrangement a_scale_moves(const Hypothesis& hypothesis) const;
  Rearrangement b_scale_moves(const Hypothesis& hypothesis) const;

 private:
  /// The fields of a hypothesis that some data depends on, and last the row.
  using Key = std::array<std::uintptr_t, 6>;
  template <class Value>
  using Cache = std::map<Key, std::shared_ptr<const Value>>;

  template <class Value, class Make>
  std::shared_ptr<const Value> cached(Cache<Value>& cache, const Key& key, Make make);

  /// A row of A before quantising, and one of a B that the kernel takes as plain numbers.
  std::vector<float> a_numbers(const Hypothesis& hypothesis, std::size_t row) const;
  std::vector<float> b_numbers(const Hypothesis& hypothesis, std::size_t row) const;
  std::shared_ptr<const reference::Quantized> quantized_a(const Hypothesis& hypothesis, std::size_t row);
  std::shared_ptr<const RowValues> a_values(const Hypothesis& hypothesis, std::size_t row);
  std::shared_ptr<const std::vector<double>> a_scales(const Hypothesis& hypothesis, std::size_t row);
  std::shared_ptr<const RowValues> b_values(const Hypothesis& hypothesis, std::size_t row);
  std::shared_ptr<const std::vector<double>> b_scales(const Hypothesis& hypothesis, std::size_t row);

  const GemmInputs& inputs_;
  std::size_t m_;
  std::size_t k_;
  Rearrangement a_code_moves_;
  Rearrangement a_scale_moves_;
  Rearrangement b_code_moves_;
  Rearrangement b_scale_moves_;
  reference::Quantized plain_b_;
  Cache<reference::Quantized> quantized_;
  Cache<RowValues> values_;
  Cache<std::vector<double>> scales_;
  std::map<Key, std::uint64_t> fingerprints_;
};

std::size_t rows_of_a(const GemmInputs& inputs);

/// The other MX format with codes of the same width, or null.
const reference::ElementFormat* format_of_same_width(const reference::ElementFormat& format);

/// The largest power of two that divides `value`, which is finite and not zero.
double lowest_bit(float value);

/// A buffer in `layout`, before any move; and the same, rightly read.
Rearrangement stored_in(const reference::Layout& layout, reference::Extent extent);
Rearrangement rightly_read(const reference::Layout& layout, reference::Extent extent);

}  // namespace mxv::diagnose
