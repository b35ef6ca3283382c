#pragma once

#include <functional>

#include "diagnose/damage.hpp"
#include "operations/array.hpp"
#include "reference/gemm.hpp"

namespace mxv::operations {

/// What a call left in one output.
struct Output {
  /// Row-major, with no padding.
  Array plain;
  /// As it lay in memory, if it has a layout; otherwise the same.
  Array stored;
  /// The MxvByteState bits of each plain byte. Empty if the sanitizers saw nothing amiss, or were not watching.
  std::vector<std::uint8_t> states;
  /// Whether a run of plain bytes is just what it was before the call.
  std::function<bool(std::size_t first, std::size_t count)> holds_poison;

  std::uint8_t state_of(std::size_t first, std::size_t count) const;
};

/// What is known of one element of a result.
struct Element {
  diagnose::Cell cell = diagnose::Cell::right;
  std::uint8_t state = 0;
  bool holds_poison = false;
};

/// A call's outputs beside the model's, as a grid of elements. Its functions refer to the outputs and the answer.
struct Marking {
  std::size_t rows = 0;
  std::size_t cols = 0;
  /// What the elements are, in the plural.
  const char* noun = "outputs";
  std::size_t judged = 0;
  /// Of those, the ones that had to be right to the bit.
  std::size_t judged_exactly = 0;
  /// False if the elements need a look one by one.
  bool plainly_right = false;
  /// Whether `assert_close` with rtol = atol = 0.01 would pass. Absent if the outputs are not real numbers.
  std::optional<bool> is_close;
  /// Where the model allows several ways of rounding, those that explain every output.
  std::vector<std::string> readings;
  std::function<Element(std::size_t row, std::size_t col)> at;
  /// Such as "C[0, 3] is 1.5, expected 2".
  std::function<std::string(std::size_t row, std::size_t col)> describe;
};

/// What the model allows for one set of inputs.
struct Answer {
  std::function<Marking(const std::vector<Output>& outputs)> mark;
  /// As a fixture stores it. The tensors borrow from the answer.
  std::function<std::vector<std::pair<std::string, io::Tensor>>()> tensors;
  /// Optional: the expected and the actual values, for a picture.
  std::function<std::array<reference::Matrix<reference::Bf16>, 2>(const std::vector<Output>& outputs)> values;
};

/// For one output, called `name`, that has an allowed interval for each element.
Answer interval_answer(const std::string& name, reference::ExactProduct product);
Answer interval_answer(const std::string& name, const reference::ElementFormat& type,
                       reference::Product<float> product);

}  // namespace mxv::operations
