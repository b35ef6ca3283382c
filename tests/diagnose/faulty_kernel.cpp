#include "diagnose/faulty_kernel.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

namespace mxv::diagnose::test {

using namespace reference;

Matrix<float> gaussian(std::size_t rows, std::size_t cols, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Matrix<float> values(rows, cols);
  for (float& value : values.flat()) value = to_float(to_bf16(normal(random)));
  return values;
}

Bytes random_bytes(std::size_t rows, std::size_t cols, unsigned seed) {
  std::mt19937 random(seed);
  Bytes bytes(rows, cols);
  for (std::uint8_t& byte : bytes.flat()) byte = random() & 0xFF;
  return bytes;
}

Quantized quantized(MatrixView<float> x, std::string_view convention) {
  return quantize(x, find_convention(convention).rules);
}

Bytes shuffled(const Bytes& plain, std::string_view layout, std::uint8_t pad_byte) {
  return to_layout(find_layout(layout), plain, pad_byte);
}

Bytes read_as(const Bytes& stored, std::string_view layout, std::size_t rows, std::size_t cols) {
  std::vector<std::uint8_t> bytes = bytes_of(stored);
  bytes.resize(LayoutMap(find_layout(layout), {rows, cols}).size());
  return from_layout(find_layout(layout), bytes, {rows, cols});
}

Bytes transposed(const Bytes& matrix) {
  Bytes result(matrix.cols(), matrix.rows());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    for (std::size_t col = 0; col < matrix.cols(); ++col) result(col, row) = matrix(row, col);
  }
  return result;
}

Bytes nibbles_swapped(Bytes matrix) {
  for (std::uint8_t& byte : matrix.flat()) byte = std::rotl(byte, 4);
  return matrix;
}

Bytes plus(Bytes matrix, int offset) {
  for (std::uint8_t& byte : matrix.flat()) byte = std::clamp(byte + offset, 0, 255);
  return matrix;
}

Bytes interleaved(const Bytes& matrix, std::size_t run) {
  Bytes result = matrix;
  const std::size_t half = matrix.rows() / 2;
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    std::ranges::copy(matrix.row(row), result.row(row % half / run * 2 * run + row / half * run + row % run).begin());
  }
  return result;
}

std::size_t shuffle_offset(std::size_t row, std::size_t col, std::size_t width) {
  return row / 32 * 32 * width + col / 8 * 256 + col % 4 * 64 + row % 16 * 4 + col / 4 % 2 * 2 + row / 16 % 2;
}

std::vector<std::uint8_t> bytes_of(const Bytes& matrix) { return {matrix.flat().begin(), matrix.flat().end()}; }

bool names(const std::vector<std::string>& matches, const std::vector<std::string>& parts) {
  return std::ranges::any_of(matches, [&](const std::string& match) {
    return std::ranges::all_of(parts, [&](const std::string& part) {
      return ("+" + match + "+").find("+" + part + "+") != std::string::npos;
    });
  });
}

Matrix<Bf16> Kernel::run(const GemmInputs& inputs) const {
  Quantized a_codes = inputs.a_quantized ? inputs.a_quantized->plain() : quantized(inputs.a, convention);
  if (spoil_a) spoil_a(a_codes);
  Quantized b_codes = inputs.b.plain();
  if (read_scales) b_codes.scale = read_scales(inputs.b);
  if (read_codes) b_codes.data = read_codes(inputs.b);
  for (const auto& spoil : spoil_b) spoil(b_codes);
  const Matrix<float> a = quantizes_a ? dequantize(a_codes) : inputs.a;
  const Matrix<float> b = dequantize(b_codes);

  const std::size_t blocks = a.cols() / kBlockSize;
  const std::size_t part_length = (blocks + bf16_parts - 1) / bf16_parts;
  std::vector<float> weights(blocks, 1);
  for (std::size_t block = 0; weight && block < blocks; ++block) weights[block] = weight(block, blocks);
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  std::vector<float> parts(bf16_parts);
  Matrix<Bf16> c(a.rows(), b.rows());
  for (std::size_t output = 0; output < c.size(); ++output) {
    std::ranges::fill(parts, 0);
    const float* left = &a(output / c.cols(), 0);
    const float* right = &b(output % c.cols(), 0);
    for (std::size_t block = 0; block < blocks; ++block, left += kBlockSize, right += kBlockSize) {
      parts[block / part_length] += weights[block] * std::transform_reduce(left, left + kBlockSize, right, 0.0F);
    }
    if (parts_in_any_order) std::ranges::shuffle(parts, random);
    float sum = 0;
    for (const float part : parts) {
      sum += bf16_parts > 1 ? to_float(to_bf16(part)) : part;
      if (parts_in_any_order) sum = to_float(to_bf16(sum));
    }
    sum *= factor;
    c.data()[output] =
        truncates ? Bf16{static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(sum) >> 16)} : to_bf16(sum);
  }
  return c;
}

GemmInputs gaussian_inputs(Shape shape, unsigned seed, bool leaderboard_layouts) {
  return {.a = gaussian(shape.m, shape.k, seed),
          .b = store(quantized(gaussian(shape.n, shape.k, seed + 1000)),
                     find_layout(leaderboard_layouts ? kDefaultWeightLayout : kRowMajor),
                     find_layout(leaderboard_layouts ? kDefaultScaleLayout : kRowMajor))};
}

std::vector<Planted> planted_faults() {
  const auto convention = [](const char* name) {
    return Planted{name, "a", [name](Kernel& kernel) { kernel.convention = name; }};
  };
  const auto scales = [](const char* name, const std::function<Bytes(const Bytes&, std::size_t, std::size_t)>& read) {
    return Planted{name, "scales", [read](Kernel& kernel) {
                     kernel.read_scales = [read](const StoredMatrix& b) {
                       const std::size_t width = (b.k / 32 + 7) / 8 * 8;
                       return read(Bytes({b.scale.data(), b.scale.size() / width, width}), b.rows, b.k / 32);
                     };
                   }};
  };
  const auto read_scales_as = [&](const char* layout) {
    return scales(layout,
                  [layout](const Bytes& stored, auto rows, auto cols) { return read_as(stored, layout, rows, cols); });
  };
  const auto in_b = [](const char* name, const char* part, const std::function<void(Quantized&)>& spoil) {
    return Planted{name, part, [spoil](Kernel& kernel) { kernel.spoil_b.push_back(spoil); }};
  };
  const auto weights = [](float (*weight)(std::size_t, std::size_t)) {
    return Planted{"k-range", "k", [weight](Kernel& kernel) { kernel.weight = weight; }};
  };
  const auto factor = [](float value) {
    return Planted{"constant-factor", "factor", [value](Kernel& kernel) { kernel.factor = value; }};
  };
  constexpr std::string_view kShuffle = kDefaultScaleLayout;
  return {
      convention("aiter_pre975"),
      convention("torchao_floor"),
      convention("torchao_rceil"),
      convention("ggml"),
      {"unquantized-a", "a", [](Kernel& kernel) { kernel.quantizes_a = false; }},
      read_scales_as("row_major"),
      read_scales_as("nvidia_blocked"),
      scales("shuffled-twice", [=](const Bytes& stored, auto rows,
                                   auto cols) { return read_as(shuffled(stored, kShuffle), kShuffle, rows, cols); }),
      scales("transposed",
             [=](const Bytes& stored, auto rows, auto cols) {
               return read_as(shuffled(transposed(read_as(stored, kShuffle, rows, cols)), kShuffle), kShuffle, rows,
                              cols);
             }),
      {"row_major", "codes",
       [](Kernel& kernel) {
         kernel.read_codes = [](const StoredMatrix& b) { return Bytes({b.data.data(), b.rows, b.k / 2}); };
       }},
      in_b("nibbles-swapped", "nibbles", [](Quantized& b) { b.data = nibbles_swapped(b.data); }),
      in_b("gate-up", "rows", [](Quantized& b) { b = {interleaved(b.data, 1), interleaved(b.scale, 1)}; }),
      in_b("scale-offset", "factor", [](Quantized& b) { b.scale = plus(b.scale, -2); }),
      weights([](std::size_t block, std::size_t blocks) { return block + 1 == blocks ? 0.0F : 1.0F; }),
      weights([](std::size_t block, std::size_t blocks) { return block == blocks / 2 ? 2.0F : 1.0F; }),
      weights([](std::size_t block, std::size_t blocks) { return 3 * block < blocks ? 0.25F : 1.0F; }),
      factor(0.5F),
      factor(1.09F),
      {"bf16-partials", "sum", [](Kernel& kernel) { kernel.bf16_parts = 4; }},
      {"output-truncated", "rounding", [](Kernel& kernel) { kernel.truncates = true; }},
  };
}

}  // namespace mxv::diagnose::test
