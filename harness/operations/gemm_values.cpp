#include "operations/gemm_values.hpp"

#include "fixtures/blocks.hpp"
#include "fixtures/exact_operands.hpp"

namespace mxv::operations {

using namespace reference;

namespace {

// Exact sums stay well below float32's 24 bits. So every fourth row of B gets one term that is far larger than the
// rest, each by another factor, and some of those sums need every bit.
void reach_the_last_bit(Quantized& b) {
  constexpr std::size_t kFactors = 12;
  constexpr std::size_t kMostScale = 250;
  for (std::size_t row = 3; row < b.data.rows(); row += 4) {
    const std::size_t scale = b.scale(row, 0) + std::bit_width(b.scale.cols() * kBlockSize) + row / 4 % kFactors;
    if (scale > kMostScale) continue;
    b.scale(row, 0) = static_cast<std::uint8_t>(scale);
    for (std::size_t k = 1; k < kBlockSize; ++k) set_code(*b.format, &b.data(row, 0), k, 0);
  }
}

}  // namespace

void set_gemm_plan(Operation& operation, const Contract& contract, std::string_view axes) {
  const std::array<Axis, 3> all{{
      {"m",
       1,
       {2, 4, 7, 8, 15, 16, 31, 48, 63, 64, 96, 127, 129, 192, 255, 256, 300, 320, 513, 12, 24},
       {40, 160, 600},
       true},
      {"n", 16, {32, 80, 96, 112, 128, 192, 240, 256, 384, 528, 1040}, {80, 320, 1280}, true},
      {"k",
       64,
       {128, 192, 256, 384, 448, 640, 768, 960, 1024, 1280, 1536, 2048, 2880, 4096, 8256},
       {448, 1280, 4608},
       true},
  }};
  std::ranges::copy_if(all, std::back_inserter(operation.axes),
                       [&](const Axis& axis) { return axes.find(axis.name) != axes.npos; });
  operation.objection = [](const Sizes& sizes) {
    return sizes["k"] % kBlockSize != 0 ? "K must be a multiple of 32" : "";
  };
  operation.essential_sizes = {
      {1, 16, 64},     // The smallest.
      {33, 48, 320},   // Past a group of 32 rows in A and in B, with scales that need padding.
      {32, 64, 512},   // Whole tiles.
      {17, 272, 576},  // Past 256 rows of B, with a K tail after several steps.
      {20, 192, 192},  // A square B.
      {257, 32, 384},  // Past 256 rows of A.
  };
  operation.value_sizes = {{32, 64, 512}, {19, 48, 832}};
  // Several tiles each way, whole and ragged, and long rows.
  operation.further_sizes = {{3, 32, 1088},  {65, 144, 384},  {128, 256, 256}, {16, 64, 7168},
                             {5, 2112, 128}, {130, 272, 320}, {2, 48, 4160},   {256, 512, 512}};
  // The least shape; a decode-sized one with no tail; and one with a tail, and padding, along every axis.
  operation.fixture_sizes = {{1, 16, 64}, {4, 64, 512}, {33, 48, 320}};

  // Beyond FP4 by FP4, only the exact classes have sums that are exact, so they come first.
  const bool is_fp4 = contract.is_fp4_by_fp4();
  operation.values = is_fp4                 ? Names{}
                     : contract.a() == kF16 ? Names{"exact", "normal", "one-hot"}
                                            : Names{"exact", "exact-wide", "normal", "zeros", "one-hot"};
  for (const fixtures::ValueClass each : fixtures::kAllValueClasses) {
    const std::string name(name_of(each));
    const bool is_default = is_fp4 && std::ranges::count(fixtures::kDefaultValueClasses, each) != 0;
    if (std::ranges::count(operation.values, name) == 0)
      (is_default ? operation.values : operation.rare_values).push_back(name);
  }
}

GemmValues gemm_values(const Contract& contract, const Recipe& recipe, bool quantizes_a, bool keep_b) {
  if (recipe.values.starts_with("exact")) {
    fixtures::ExactOperands exact =
        fixtures::exact_operands({recipe.sizes.mnk(), &contract.a(), &contract.b(), &contract.output(),
                                  fixtures::find_exact_values(recipe.values), recipe.seed,
                                  quantizes_a ? std::optional(contract.rules()) : std::nullopt});
    if (contract.output() == kF32 && recipe.values == "exact-wide") reach_the_last_bit(exact.b_q);
    return {std::move(exact.a), {}, std::move(exact.a_q), std::move(exact.b_q), std::move(exact.bias)};
  }
  const std::string plain(kRowMajor);
  fixtures::Problem problem = fixtures::generate_plain({.shape = recipe.sizes.mnk(),
                                                        .values = fixtures::find_value_class(recipe.values),
                                                        .seed = recipe.seed,
                                                        .convention = contract.convention,
                                                        .scale_layout = plain,
                                                        .weight_layout = plain,
                                                        .keep_b = keep_b || contract.b() != kMxfp4});
  GemmValues values{std::move(problem.a), std::move(problem.b), {}, std::move(problem.b_q)};
  values.a_q = quantize(values.a.view(), contract.rules(), contract.a());
  if (contract.b() != kMxfp4) values.b_q = quantize(values.b.view(), contract.rules(), contract.b());
  // Quarters are multiples of the least term of a Gaussian sum, so they leave it exact.
  fixtures::Random random(~recipe.seed);
  for (std::size_t col = 0; col < recipe.sizes["n"]; ++col)
    values.bias.push_back(static_cast<float>(random.between(-64, 64)) / 4);
  return values;
}

Layout activation_scale_layout(const Contract& contract) {
  Layout layout = contract.scales();
  layout.rows.padded = true;
  return layout;
}

diagnose::StoredMatrix as_stored(const ElementFormat& format, std::size_t rows, std::size_t k,
                                 std::span<const std::uint8_t> data, const Layout* data_layout,
                                 std::span<const std::uint8_t> scale, const Layout* scale_layout) {
  const Layout* plain = &find_layout(kRowMajor);
  return {rows,
          k,
          {data.begin(), data.end()},
          {scale.begin(), scale.end()},
          data_layout != nullptr ? data_layout : plain,
          scale_layout != nullptr ? scale_layout : plain,
          &format};
}

}  // namespace mxv::operations
