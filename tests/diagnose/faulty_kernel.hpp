#pragma once

#include <functional>
#include <string>
#include <vector>

#include "diagnose/gemm.hpp"

// Faults are planted with the plain formulas here, and with none of the code that looks for them.

namespace mxv::diagnose::test {

using Bytes = reference::Matrix<std::uint8_t>;

reference::Matrix<float> gaussian(std::size_t rows, std::size_t cols, unsigned seed);
Bytes random_bytes(std::size_t rows, std::size_t cols, unsigned seed);
reference::Quantized quantized(reference::MatrixView<float> x, std::string_view convention = "aiter");

/// The padding holds `pad_byte`.
Bytes shuffled(const Bytes& plain, std::string_view layout, std::uint8_t pad_byte = 0);
/// The bytes of `stored`, followed by zeros if need be, read as a matrix in `layout`.
Bytes read_as(const Bytes& stored, std::string_view layout, std::size_t rows, std::size_t cols);
Bytes transposed(const Bytes& matrix);
Bytes nibbles_swapped(Bytes matrix);
Bytes plus(Bytes matrix, int offset);
/// Alternates `run` rows of the first half with as many of the second.
Bytes interleaved(const Bytes& matrix, std::size_t run);
/// Where aiter_e8m0_shuffle puts a scale, if `width` columns is the step between bands of 32 rows.
std::size_t shuffle_offset(std::size_t row, std::size_t col, std::size_t width);
std::vector<std::uint8_t> bytes_of(const Bytes& matrix);

/// Whether some name in `matches` has all of `parts` between its plus signs.
bool names(const std::vector<std::string>& matches, const std::vector<std::string>& parts);

/// A GEMM with room for faults.
struct Kernel {
  std::string convention = "aiter";
  bool quantizes_a = true;
  std::function<void(reference::Quantized&)> spoil_a;
  std::function<Bytes(const StoredMatrix&)> read_scales;
  std::function<Bytes(const StoredMatrix&)> read_codes;
  std::vector<std::function<void(reference::Quantized&)>> spoil_b;
  std::function<float(std::size_t block, std::size_t blocks)> weight;
  std::size_t bf16_parts = 1;
  bool parts_in_any_order = false;
  float factor = 1;
  bool truncates = false;

  reference::Matrix<reference::Bf16> run(const GemmInputs& inputs) const;
};

struct Shape {
  std::size_t m;
  std::size_t n;
  std::size_t k;
};

/// Gaussian, with B in the leaderboard's layouts, or else row-major.
GemmInputs gaussian_inputs(Shape shape, unsigned seed, bool leaderboard_layouts = true);

struct Planted {
  std::string name;  ///< What `matches` must hold.
  std::string part;  ///< Two faults in one part of the kernel make no pair.
  std::function<void(Kernel&)> plant;
};

/// One of every kind of fault, for B in the leaderboard's layouts.
std::vector<Planted> planted_faults();

}  // namespace mxv::diagnose::test
