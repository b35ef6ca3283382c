// Quantises bf16 rows to codes and scales, in the format of --a-format.

#include "diagnose/quant.hpp"

#include <fmt/core.h>

#include "findings/byte_state.h"
#include "operations/gemm_values.hpp"
#include "support/error.hpp"

namespace mxv::operations {
namespace {

using namespace reference;

/// The two outputs, beside the model's.
struct Comparison {
  MatrixView<Bf16> x;
  QuantizedView expected;
  const Output& codes;
  const Output& scales;

  QuantizedView actual() const { return {codes.plain.matrix(), scales.plain.matrix(), expected.format}; }

  /// The sign of a zero is not judged.
  bool code_differs(std::size_t row, std::size_t col) const {
    const std::uint32_t got = actual().code(row, col);
    const std::uint32_t wanted = expected.code(row, col);
    return got != wanted && (got | wanted) != expected.format->sign_bit();
  }
  bool code_differs_but_for_zeros() const {
    const std::span<const std::uint8_t> wanted = expected.data.flat();
    const std::size_t block_bytes = expected.format->block_bytes();
    for (std::size_t byte = 0; byte < wanted.size(); byte += block_bytes) {
      if (std::memcmp(&wanted[byte], &codes.plain.bytes[byte], block_bytes) == 0) continue;
      const std::size_t first = byte / block_bytes * kBlockSize;
      for (std::size_t each = first; each < first + kBlockSize; ++each) {
        if (code_differs(each / x.cols(), each % x.cols())) return true;
      }
    }
    return false;
  }

  Element at(std::size_t row, std::size_t col) const {
    const std::size_t index = row * x.cols() + col;
    const std::size_t block = index / kBlockSize;
    const std::uint8_t scale_state = scales.state_of(block, 1);
    Element element{.state =
                        static_cast<std::uint8_t>(codes.state_of(expected.format->bytes_for(index), 1) | scale_state)};
    const bool scale_differs = scales.plain.bytes[block] != expected.scale.flat()[block];
    // Quantisers disagree on a block that holds NaN or Inf, so any answer passes there.
    if ((!scale_differs && !code_differs(row, col)) ||
        !std::ranges::all_of(x.flat().subspan(block * kBlockSize, kBlockSize),
                             [](Bf16 each) { return is_finite(each); })) {
      return element;
    }
    element.cell = diagnose::Cell::wrong;
    // Codes that rest on unspecified behaviour do not excuse their scale.
    if (scale_differs && scale_state == 0) element.state &= ~MXV_BYTE_UNSPECIFIED;
    const std::size_t block_bytes = expected.format->block_bytes();
    element.holds_poison =
        scale_differs ? scales.holds_poison(block, 1) : codes.holds_poison(block * block_bytes, block_bytes);
    return element;
  }

  std::string describe(std::size_t row, std::size_t col) const {
    return fmt::format("x[{}, {}] = {} got code {:#x} and scale byte {}, expected code {:#x} and scale byte {}", row,
                       col, to_float(x(row, col)), actual().code(row, col), actual().scale(row, col / kBlockSize),
                       expected.code(row, col), expected.scale(row, col / kBlockSize));
  }
};

Answer expect(const Contract& contract, const Inputs& inputs) {
  const Array& x = inputs["x"];
  const auto expected = std::make_shared<const Quantized>(quantize(x.matrix<Bf16>(), contract.rules(), contract.a()));
  const auto mark = [x, expected](const std::vector<Output>& outputs) {
    const Comparison both{x.matrix<Bf16>(), *expected, outputs.at(0), outputs.at(1)};
    return Marking{.rows = both.x.rows(),
                   .cols = both.x.cols(),
                   .noun = "quantised elements",
                   .judged = both.x.size(),
                   .judged_exactly = both.x.size(),
                   .plainly_right = both.codes.states.empty() && both.scales.states.empty() &&
                                    std::ranges::equal(both.scales.plain.bytes, expected->scale.flat()) &&
                                    !both.code_differs_but_for_zeros(),
                   .at = std::bind_front(&Comparison::at, both),
                   .describe = std::bind_front(&Comparison::describe, both)};
  };
  return {mark, [=]() -> std::vector<std::pair<std::string, io::Tensor>> {
            const auto tensor = [](const Matrix<std::uint8_t>& bytes) {
              return io::Tensor::borrow(io::DType::u8, {bytes.rows(), bytes.cols()}, bytes.flat());
            };
            return {{"q", tensor(expected->data)}, {"scale", tensor(expected->scale)}};
          }};
}

std::optional<diagnose::Diagnosis> name_cause(const Contract& contract, const Layout* layout, const Inputs& inputs,
                                              const std::vector<Output>& outputs, const Rerun& rerun) {
  const std::size_t m = inputs.recipe.sizes["m"];
  const std::size_t k = inputs.recipe.sizes["k"];
  if (layout != nullptr && !fits(*layout, {m, k / kBlockSize})) return std::nullopt;
  const auto stored = [&](const std::vector<Output>& each) -> std::optional<diagnose::StoredMatrix> {
    if (each.empty()) return std::nullopt;
    return as_stored(contract.a(), m, k, each[0].stored.bytes, nullptr, each[1].stored.bytes, layout);
  };
  return diagnose::diagnose_quant(
      unpack_values(kBf16, inputs["x"].matrix()), *stored(outputs), find_convention(contract.convention),
      [&](MatrixView<float> probe) {
        return stored(rerun({inputs.recipe, {{"x", Array::of(io::DType::bf16, pack_values(kBf16, probe))}}}));
      });
}

/// A wrong scale spoils its block's codes, so it is traced in their place.
trace::Trace trace_element(const Contract& contract, const TracedCall& call) {
  const Quantized expected = quantize(call.inputs["x"].matrix<Bf16>(), contract.rules(), contract.a());
  const std::size_t block = call.col / kBlockSize;
  const bool of_scale = call.outputs[1].plain.matrix()(call.row, block) != expected.scale(call.row, block);
  const Slice slice = of_scale ? call.slice(1, block, 8) : call.slice(0, call.col, contract.a().bits());
  // Neighbouring scales are often equal by chance. A wrong load would also have spoilt the block's codes.
  const Comparison both{call.inputs["x"].matrix<Bf16>(), expected, call.outputs[0], call.outputs[1]};
  bool has_wrong_code = false;
  for (std::size_t i = 0; i < kBlockSize; ++i) has_wrong_code |= both.code_differs(call.row, block * kBlockSize + i);
  const auto clears_store = [&](Position at) {
    return has_wrong_code && call.clears_store(at.row, at.col * (of_scale ? kBlockSize : 1));
  };
  return trace::trace_quant({slice, call.buffers, {call.row, of_scale ? block : call.col}, clears_store}, of_scale);
}

Operation make_quant(const Contract& contract, const std::set<std::string>& forms) {
  const ElementFormat& format = find_format(contract.a_format, FormatRole::mx);
  const bool shuffled = forms.contains("scale_sh");
  if (shuffled && forms.contains("scale")) throw InputError("a quantiser writes scale or scale_sh, not both");
  const auto shape = [](std::size_t block_length) {
    return [=](const Sizes& sizes) { return io::Dims{sizes["m"], sizes["k"] / kBlockSize * block_length}; };
  };
  Operation operation{
      .operands = {{.name = "x", .dtype = io::DType::bf16, .shape = shape(kBlockSize), .stored_as = "a"},
                   {.name = "q", .role = Role::output, .shape = shape(format.block_bytes())},
                   {.name = shuffled ? "scale_sh" : "scale",
                    .role = Role::output,
                    .shape = shape(1),
                    .layout = shuffled ? std::optional(activation_scale_layout(contract)) : std::nullopt}},
      .generate =
          [=](const Recipe& recipe) {
            const Recipe with_b{recipe.sizes.with("n", 32), recipe.values, recipe.seed};
            return Arrays{{"x", Array::of(io::DType::bf16, gemm_values(contract, with_b, true, false).a)}};
          },
      .expect = [=](const Inputs& inputs, const GemmOptions& /*options*/) { return expect(contract, inputs); },
      .diagnose = std::bind_front(name_cause, contract, shuffled ? &contract.scales() : nullptr),
      .trace = std::bind_front(trace_element, contract),
      .parts = {{"x", {trace::Tensor::a}}}};
  set_gemm_plan(operation, contract, "mk");
  // Its outputs are exact whatever the values, so every format takes the classes that FP4 does.
  for (const fixtures::ValueClass each : fixtures::kDefaultValueClasses) {
    if (std::erase(operation.rare_values, name_of(each)) != 0) operation.values.emplace_back(name_of(each));
  }
  operation.large_buffers = {{"x", {{(1 << 18) + 256, 1, 8192}, {1 << 19, 1, 8192}}}};
  return operation;
}

const Definition kQuant({
    .name = "quant",
    .tensors = {"x", "q", "scale", "scale_sh"},
    .sizes = {"m", "k"},
    .needs = {{"x"}},
    .signatures = {{"mxv_quant", {"x", "q", "scale_sh", "m", "k"}}},
    .make = make_quant,
});

}  // namespace
}  // namespace mxv::operations
