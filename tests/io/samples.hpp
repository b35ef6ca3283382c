#pragma once

#include <gmock/gmock.h>

#include <string>

#include "io/operands.hpp"
#include "support/error.hpp"
#include "testing/testing.hpp"

// The numbers that write_samples.py puts in every file of samples/.

namespace mxv::testing {

inline std::string sample(const std::string& name) { return (source_dir() / "tests/io/samples" / name).string(); }

inline reference::Matrix<float> sample_values() {
  reference::Matrix<float> values(4, 64);
  for (int i = 0; i < 256; ++i) values.data()[i] = static_cast<float>(i * 37 % 97 - 48) / 8;
  return values;
}

/// Some of the eight rows of two experts, with K = 64.
inline reference::Quantized sample_matrix(std::size_t first_row = 0, std::size_t rows = 8) {
  reference::Quantized q{reference::Matrix<std::uint8_t>(rows, 32), reference::Matrix<std::uint8_t>(rows, 2)};
  for (std::size_t i = 0; i < q.data.size(); ++i) q.data.data()[i] = (first_row * 32 + i) * 7 + 3;
  for (std::size_t i = 0; i < q.scale.size(); ++i) q.scale.data()[i] = 120 + first_row * 2 + i;
  return q;
}

inline io::Tensor tensor_of(const reference::Matrix<std::uint8_t>& bytes, const io::Dims& shape) {
  return io::Tensor::borrow(io::DType::u8, shape, bytes.flat());
}

/// The message of the InputError that `action` throws.
template <class Action>
std::string refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

#define EXPECT_REFUSED(expression, words) \
  EXPECT_THAT(::mxv::testing::refusal([&] { expression; }), ::testing::HasSubstr(words))

}  // namespace mxv::testing
