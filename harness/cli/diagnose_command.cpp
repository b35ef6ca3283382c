#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/diagnose_common.hpp"
#include "cli/subcommands.hpp"
#include "cli/tensor_options.hpp"
#include "io/comparable.hpp"
#include "io/forms.hpp"
#include "io/locate.hpp"
#include "support/error.hpp"

namespace mxv::cli {
namespace {

using diagnose::StoredMatrix;

using reference::Matrix;

/// Where a part of a tensor gives no cause, the rest is searched if it is no larger than this.
constexpr std::size_t kMostBytesSearched = std::size_t{1} << 30;
constexpr const char* kTooLargeToSearch =
    "The rest of the tensor is too large to search for another expert or other rows.";

/// A dump may hold every expert, like the checkpoint, or only the one that was chosen.
io::TensorSpec same_expert(const TensorOptions& tensors, const std::string& text, const char* usual_name) {
  io::TensorSpec spec = tensors.whole(text);
  const io::Location location = io::locate(text, spec.raw);
  const io::Dims& shape = location.entry(usual_name).shape;
  if (shape.size() > 2 && shape.front() > 1) spec.expert = tensors.expert;
  return spec;
}

/// Tensors are compared by index, but a kernel that is handed a pointer sees the order in memory.
void note_strides(const io::TensorSpec& spec, diagnose::Diagnosis& diagnosis) {
  if (io::locate(spec.text, spec.raw).entry("actual").load().is_dense()) return;
  diagnosis.notes.emplace_back(
      "Actual is a strided view, and was compared by index. A kernel that takes its pointer sees another order, unless "
      "you call .contiguous() first.");
}

void search_whole_tensor(const io::TensorSpec& spec, io::Operand actual, diagnose::LayoutDiagnosis& diagnosis) {
  const io::Location location = io::locate(spec.text, spec.raw);
  const io::TensorEntry* entry = location.file.find(location.name);
  if (entry != nullptr && entry->data.storage().size() > kMostBytesSearched)
    return diagnosis.notes.push_back(kTooLargeToSearch);
  io::Operand whole = io::read_elements(spec, "expected");
  io::make_comparable(whole, actual);
  search_other_parts(whole.bytes.u8(), io::extent_of(whole.shape), actual.bytes.u8(), actual.shape,
                     io::size_of(whole.dtype), diagnosis);
}

Action define_layout(CLI::App& parser) {
  struct Arguments {
    std::string expected;
    std::string actual;
    TensorOptions tensors;
    Reports reports;
  };
  const auto arguments = std::make_shared<Arguments>();
  parser
      .add_option("--expected", arguments->expected,
                  "The row-major tensor, of any type; --expert and --rows choose a part")
      ->required();
  parser.add_option("--actual", arguments->actual, "What was made of them, in any shape")->required();
  arguments->tensors.add_to(parser);
  arguments->reports.add_to(parser);
  return [arguments] {
    const auto& [expected_name, actual_name, tensors, reports] = *arguments;
    io::Operand expected = reports.guard(io::read_elements(tensors.part(expected_name), "expected"));
    io::Operand actual = reports.guard(io::read_elements(same_expert(tensors, actual_name, "actual"), "actual"));
    const std::string description =
        describe("expected", expected_name, expected) + '\n' + describe("actual", actual_name, actual);
    const bool by_value = io::make_comparable(expected, actual);
    const std::size_t size = io::size_of(expected.dtype);
    diagnose::LayoutDiagnosis diagnosis = diagnose::diagnose_layout(expected.bytes.u8(), io::extent_of(expected.shape),
                                                                    actual.bytes.u8(), actual.shape, size);
    if (!diagnosis.as_expected && diagnosis.causes.empty() && (tensors.expert || !tensors.rows.empty()))
      search_whole_tensor(tensors.whole(expected_name), actual, diagnosis);
    if (by_value) diagnosis.notes.emplace_back("The types differ, so values were compared, and not bytes.");
    note_strides(tensors.whole(actual_name), diagnosis);
    return reports.deliver(diagnosis, "layout", description);
  };
}

/// Scales that do not have the size of their layout are something to diagnose, not an error.
StoredMatrix read_quantizer_output(const QuantizedOptions& options, const TensorOptions& tensors,
                                   const Matrix<float>& x, const Reports& reports) {
  io::QuantizedSpec spec = options.spec(tensors);
  spec.k = x.cols();
  try {
    return as_stored(reports.guard(io::read_quantized(spec)), options);
  } catch (const InputError&) {
    if (options.scale.empty()) throw;
    const io::Location codes = io::locate(options.data, spec.data.raw);
    if (!codes.name.empty() && codes.file.find(codes.name) == nullptr) throw;
    const io::Location scales = io::locate(options.scale, spec.data.raw);
    if (io::nvfp4_evidence(codes.file, codes.entry("data"), &scales.entry("scale"))) throw;
    const reference::ElementFormat* format = &io::format_of(codes.entry("data"), spec.format);
    StoredMatrix stored{x.rows(),
                        x.cols(),
                        copy_of(reports.guard(io::read_bytes(spec.data, "data")).bytes),
                        copy_of(reports.guard(io::read_bytes(tensors.part(options.scale), "scale")).bytes),
                        &reference::find_layout(options.weight_layout),
                        &reference::find_layout(options.scale_layout),
                        format};
    if (stored.data.size() != format->bytes_for(x.size())) throw;
    return stored;
  }
}

Action define_quant(CLI::App& parser) {
  struct Arguments {
    std::string input;
    QuantizedOptions output;
    std::string convention;
    TensorOptions tensors;
    Reports reports;
  };
  const auto arguments = std::make_shared<Arguments>();
  parser.add_option("--input", arguments->input, "The values that were quantised")->required();
  arguments->output.add_to(parser, "--data", "--scale");
  add_convention_option(parser, arguments->convention);
  arguments->tensors.add_to(parser);
  arguments->reports.add_to(parser);
  return [arguments] {
    const auto& [input_name, output_options, convention_name, tensors, reports] = *arguments;
    const reference::Convention& convention = reference::find_convention(convention_name);
    const io::Operand input = reports.guard(io::read_values(tensors.part(input_name), "x"));
    const Matrix<float> x = io::to_floats(input);
    const StoredMatrix output = read_quantizer_output(output_options, tensors, x, reports);
    return reports.deliver(
        diagnose::diagnose_quant(x, output, convention), "quant",
        describe("input", input_name, input) + '\n' + describe("output", output_options.data, output));
  };
}

/// The narrowest type that holds every value of `c`. People widen an output before they save it.
const reference::ElementFormat& narrowest_type(const io::Operand& stored, const Matrix<float>& c) {
  const auto holds_all = [&](const reference::ElementFormat& type) {
    return std::ranges::all_of(c.flat(),
                               [&](float value) { return std::isnan(value) || round_to(type, value) == value; });
  };
  if (holds_all(reference::kBf16)) return reference::kBf16;
  return stored.dtype == io::DType::f16 || holds_all(reference::kF16) ? reference::kF16 : reference::kF32;
}

struct GemmArguments {
  GemmOperandOptions operands;
  QuantizedOptions dumped_a;
  std::string original_b;
  std::string c;
  std::string convention;
  std::string activation;
  diagnose::GemmExpectation expectation;
  Reports reports;
  std::string description;  ///< A line for each tensor that was read.
  io::Dims whole_b;         ///< B's shape before a part was chosen.

  diagnose::GemmInputs read_inputs() {
    const TensorOptions& tensors = operands.tensors;
    if (operands.a.empty() && dumped_a.data.empty()) throw InputError("give A with --a, or quantised with --a-q");
    diagnose::GemmInputs inputs;
    expectation.a_format = &operands.format_of_a();
    if (!dumped_a.data.empty()) {
      dumped_a.format = operands.a_format;
      io::QuantizedSpec spec = dumped_a.spec(tensors);
      spec.data = tensors.whole(dumped_a.data);
      inputs.a_quantized = as_stored(reports.guard(io::read_quantized(spec)), dumped_a);
      description += describe("A", dumped_a.data, *inputs.a_quantized) + '\n';
    }
    if (!operands.a.empty()) {
      const io::Operand a = reports.guard(io::read_values(tensors.whole(operands.a), "a"));
      inputs.a =
          expectation.a_format->scaled ? io::to_floats(a) : dequantize(io::quantize(a, {}, *expectation.a_format));
      description += describe("A", operands.a, a) + '\n';
    }
    const io::QuantizedOperand b =
        reports.guard(operands.read_b(inputs.a_quantized ? inputs.a_quantized->k : inputs.a.cols()));
    inputs.b = as_stored(b, operands.b);
    whole_b = b.whole_shape;
    description += describe("B", operands.b.data, inputs.b) + '\n';
    inputs.bias = operands.read_bias(inputs.b.rows, {reports.json, reports.html});
    if (!original_b.empty())
      inputs.b_original = io::to_floats(reports.guard(io::read_values(tensors.part(original_b), "b")));
    return inputs;
  }

  /// Also settles the type of the output, and the activation.
  Matrix<float> read_c(std::size_t m, std::size_t n) {
    const io::Operand stored = reports.guard(io::read_values(operands.tensors.whole(c), "c"));
    Matrix<float> values = io::to_floats(stored);
    description += describe("C", c, stored);
    if (!activation.empty() || (values.rows() == m && 2 * values.cols() == n)) {
      expectation.activation = activation.empty() ? diagnose::Activation::silu : diagnose::find_activation(activation);
      description += fmt::format(", taken as {}(gate) * up", name_of(expectation.activation));
      n = std::max<std::size_t>(n / 2, 1);
    }
    expectation.output = operands.output_type.empty()
                             ? &narrowest_type(stored, values)
                             : &reference::find_format(operands.output_type, reference::FormatRole::output);
    if (io::parse_dtype(expectation.output->name) != stored.dtype)
      description += fmt::format(", judged as {}", expectation.output->name);
    for (float& value : values.flat()) value = round_to(*expectation.output, value);
    const bool flat_or_turned =
        values.size() % n == 0 && values.cols() != n && (values.rows() == 1 || values.rows() == n);
    return flat_or_turned ? Matrix<float>({values.data(), values.size() / n, n}) : values;
  }

  void search_whole_tensor(const diagnose::GemmInputs& inputs, const Matrix<float>& actual,
                           diagnose::GemmDiagnosis& diagnosis) const {
    const std::size_t elements = io::element_count(whole_b);
    if (diagnosis.as_expected || !diagnosis.causes.empty() || elements == inputs.b.rows * inputs.b.k) return;
    if (inputs.b.format->bytes_for(elements) > kMostBytesSearched) return diagnosis.notes.push_back(kTooLargeToSearch);
    io::QuantizedSpec spec = operands.b.spec(operands.tensors);
    const io::TensorSpec part = std::exchange(spec.data, operands.tensors.whole(operands.b.data));
    spec.k = whole_b.back();
    const io::QuantizedOperand whole = io::read_quantized(spec);
    const std::size_t rows = io::extent_of(whole_b).rows;
    search_other_parts(inputs, actual, expectation,
                       {whole.matrix, rows, part.expert.value_or(0) * rows + part.rows.value_or(io::RowRange{}).first,
                        part.k_range.value_or(io::RowRange{}).first},
                       diagnosis);
  }

  Exit run() {
    expectation.convention = &reference::find_convention(convention);
    const diagnose::GemmInputs inputs = read_inputs();
    const Matrix<float> actual = read_c(inputs.a_quantized ? inputs.a_quantized->rows : inputs.a.rows(), inputs.b.rows);
    diagnose::GemmDiagnosis diagnosis = diagnose::diagnose_gemm(inputs, actual, expectation);
    search_whole_tensor(inputs, actual, diagnosis);
    diagnose::Section section{.expected = diagnosis.expected, .actual = {actual.rows(), actual.cols()}};
    std::ranges::transform(actual.flat(), section.actual.data(), [](float value) { return reference::to_bf16(value); });
    return reports.deliver(diagnosis, "gemm", description, std::move(section));
  }
};

Action define_gemm(CLI::App& parser) {
  const auto arguments = std::make_shared<GemmArguments>();
  arguments->operands.add_to(parser);
  parser.get_option("--a")->required(false);
  parser.add_option("--c", arguments->c, "What the kernel gave, M x N")->required();
  CLI::Option* dump = parser.add_option("--a-q", arguments->dumped_a.data,
                                        "A dump of the quantised A's codes, beside --a or in its place");
  parser.add_option("--a-scale", arguments->dumped_a.scale, "Its scales")->needs(dump);
  parser.add_option("--a-scale-layout", arguments->dumped_a.scale_layout, "How they lie")
      ->capture_default_str()
      ->needs(dump);
  parser.add_option("--b", arguments->original_b, "B before quantising, to tell quantisation noise from a fault");
  parser
      .add_flag("--weight-only", arguments->expectation.weight_only,
                "Expect A to stay unquantised, in whatever type it has")
      ->excludes(dump)
      ->excludes("--a-format");
  parser.add_option(
      "--activation", arguments->activation,
      "C is ACTIVATION(gate) * up: silu, gelu, gelu_tanh or swiglu_oai. Default: silu if C has N/2 columns");
  parser.get_option("--output-type")
      ->description("One of bf16, f16, f32. Default: the first that holds every value of C");
  parser
      .add_option("--bf16-partials", arguments->expectation.bf16_partials, "Allow N partial sums to be added in bf16")
      ->type_name("N");
  add_convention_option(parser, arguments->convention);
  arguments->reports.add_to(parser);
  return [arguments] { return arguments->run(); };
}

Action define_diagnose(CLI::App& parser) {
  return define_subcommands(
      parser,
      {{"layout", "Name how a tensor was made from a row-major one",
        "mxverify diagnose layout --expected model.safetensors:weight_scale --actual dump.pt:w_scale", define_layout},
       {"quant", "Name the quantiser behind codes and scales",
        "mxverify diagnose quant --input x.npy --data q.safetensors:data --scale q.safetensors:scale", define_quant},
       {"gemm", "Name what a kernel did to get C",
        "mxverify diagnose gemm --a dump.pt:x --b-q dump.pt:w --b-scale dump.pt:w_scale --c dump.pt:y", define_gemm},
       {"moe", "Name what a kernel for the MoE layer did to get y",
        "mxverify diagnose moe dump.safetensors --w13-q model:gate_up --w2-q model:down", define_diagnose_moe}});
}

const Command kDiagnose("diagnose", "Say what went wrong, given tensors that differ",
                        "mxverify diagnose layout --expected plain.npy --actual dumped.npy", define_diagnose);

}  // namespace
}  // namespace mxv::cli
