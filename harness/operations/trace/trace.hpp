#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "findings/slice.hpp"
#include "reference/layout.hpp"
#include "reference/moe.hpp"

// Holds what went into a wrong output against what the model puts into it (docs/tracing.md).

namespace mxv::operations::trace {

/// In the MoE layer `a` is x and `b` is w13. A quantiser's input is `a`.
enum class Tensor : std::uint8_t { a, a_scale, b, b_scale, bias, h, w2, w2_scale, w2_bias, routing_weight, junk };

/// What an input is to the trace.
struct Part {
  Tensor tensor = Tensor::a;
  /// Of one element, if that is not the width of the tensor's type.
  int code_bits = 0;
};

/// A buffer that the run was recorded with, in the order of `Slice::Node::input`.
struct Input {
  std::string name;
  Tensor tensor = Tensor::a;
  unsigned element_bits = 8;
  std::size_t size = 0;
  /// The row-major place of a stored byte, with the column in bytes; none for padding.
  std::function<std::optional<reference::Position>(std::size_t offset)> position_of;
};

struct Trace {
  std::size_t row = 0;
  std::size_t col = 0;
  /// a, a_scale, b, b_scale, pairing, sum or c. Empty if the trace cannot decide.
  std::string operand;
  std::string expected;
  std::string actual;
  /// What went wrong, and by which route; or why that cannot be told.
  std::string text;
  std::string kernel;
  std::vector<SourceLocation> locations;
  /// Another output may tell more: this one fits a wrong load as well as a wrong store.
  bool is_ambiguous = false;
  /// It cannot decide because every access is right.
  bool blames_arithmetic = false;
  /// The compiler has moved a load on the route, and dropped its line.
  bool lacks_a_line = false;
};

/// One wrong output, and what went into it.
struct Subject {
  const Slice& slice;
  std::span<const Input> inputs;
  reference::Position output;  ///< Its `expert` is the index in the batch.
  /// Whether a sum that also belongs to another output is known to be stored where it should be.
  std::function<bool(reference::Position other)> clears_store;
  bool is_batched = false;
};

struct GemmModel {
  /// Of the whole batch, one matrix after another.
  reference::QuantizedView a;
  reference::QuantizedView b;
  std::size_t batch = 1;
  std::span<const float> bias;
  bool quantizes_a = false;  ///< The kernel gets A's values, and makes `a` itself.
  float actual = 0;          ///< The wrong output.
};

Trace trace_gemm(const Subject& subject, const GemmModel& model);

/// The output's column is an element, or a block if `of_scale`.
Trace trace_quant(const Subject& subject, bool of_scale);

Trace trace_moe(const Subject& subject, const reference::MoeLayer& layer, const reference::MoeRules& rules);

}  // namespace mxv::operations::trace
