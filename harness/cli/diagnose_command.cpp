#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/subcommands.hpp"
#include "cli/tensor_options.hpp"
#include "diagnose/json.hpp"
#include "diagnose/page.hpp"
#include "io/locate.hpp"
#include "support/atomic_file.hpp"
#include "support/error.hpp"

namespace mxv::cli {
namespace {

using diagnose::StoredMxfp4;
using reference::Bf16;
using reference::Matrix;

/// Prints a diagnosis, and writes the files that were asked for.
struct Reports {
  std::string json;
  std::string html;

  void add_to(CLI::App& parser) {
    parser.add_option("--json", json, "Write the diagnosis as JSON")->type_name("FILE");
    parser.add_option("--html", html, "Write a page with a zoomable error map")->type_name("FILE");
  }

  /// Says what was guessed about an input, and keeps the reports from replacing it.
  template <class Operand>
  Operand guard(Operand operand) const {
    if (!json.empty() && json == html) throw InputError("two reports would go to " + json);
    acknowledge(operand.origin, json);
    acknowledge({operand.origin.files}, html);
    return operand;
  }

  template <class Diagnosis>
  Exit deliver(const Diagnosis& diagnosis, const char* command, const std::string& inputs,
               diagnose::Section section = {}) const {
    const Palette palette = Palette::of(stdout);
    const bool right = diagnosis.as_expected;
    const char* verdict = right ? "Match" : "Mismatch";
    fmt::print("{}\n\n{} {}\n", palette.paint(Style::dim, printable(inputs)),
               palette.paint(right ? Style::green : Style::red, fmt::format("{}.", verdict)), wrap(diagnosis.summary));
    fmt::print("{}", diagnose::explain(diagnosis, palette));
    if (diagnose::count_wrong(diagnosis.errors) > 0)
      fmt::print("\n{}", diagnose::draw_damage(diagnosis.errors, palette));

    if (!json.empty()) write_file_atomically(json, diagnose::to_json(diagnosis));
    if (!html.empty()) {
      section.tone = right ? diagnose::Tone::good : diagnose::Tone::bad;
      section.heading = right ? "As expected" : diagnosis.cause().value_or("No named cause");
      section.text = inputs;
      section.diagnosis = diagnosis;
      write_file_atomically(
          html,
          diagnose::render_html(
              {fmt::format("mxverify diagnose {}", command), section.tone, verdict, diagnosis.summary, {section}}));
    }
    return right ? Exit::passed : Exit::wrong;
  }
};

std::string describe(const char* role, const std::string& text, const io::Operand& operand) {
  return fmt::format("{:9}{}: {} {}", role, text, io::to_string(operand.shape), name_of(operand.dtype));
}

std::string describe(const char* role, const std::string& text, const StoredMxfp4& matrix) {
  return fmt::format("{:9}{}: {}x{} MXFP4, codes taken as {} and scales as {}", role, text, matrix.rows, matrix.k,
                     matrix.data_layout->name, matrix.scale_layout->name);
}

std::vector<std::uint8_t> copy_of(const io::Bytes& bytes) { return {bytes.u8().begin(), bytes.u8().end()}; }

StoredMxfp4 as_stored(const io::Mxfp4Operand& operand, const Mxfp4Options& options) {
  StoredMxfp4 stored = diagnose::store(operand.matrix, reference::find_layout(options.weight_layout),
                                       reference::find_layout(options.scale_layout));
  // Only the file knows what the padding held.
  if (operand.stored_scale.span.size() == stored.scale.size()) stored.scale = copy_of(operand.stored_scale);
  return stored;
}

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

Action define_layout(CLI::App& parser) {
  struct Arguments {
    std::string expected;
    std::string actual;
    TensorOptions tensors;
    Reports reports;
  };
  const auto arguments = std::make_shared<Arguments>();
  parser.add_option("--expected", arguments->expected, "The row-major bytes; --expert and --rows choose a part")
      ->required();
  parser.add_option("--actual", arguments->actual, "What was made of them, in any shape")->required();
  arguments->tensors.add_to(parser);
  arguments->reports.add_to(parser);
  return [arguments] {
    const auto& [expected_name, actual_name, tensors, reports] = *arguments;
    const io::Operand expected = reports.guard(io::read_bytes(tensors.part(expected_name), "expected"));
    const io::Operand actual = reports.guard(io::read_bytes(same_expert(tensors, actual_name, "actual"), "actual"));
    diagnose::LayoutDiagnosis diagnosis =
        diagnose::diagnose_layout(expected.bytes.u8(), io::extent_of(expected.shape), actual.bytes.u8(), actual.shape);
    note_strides(tensors.whole(actual_name), diagnosis);
    return reports.deliver(
        diagnosis, "layout",
        describe("expected", expected_name, expected) + '\n' + describe("actual", actual_name, actual));
  };
}

/// Scales that do not have the size of their layout are something to diagnose, not an error.
StoredMxfp4 read_quantizer_output(const Mxfp4Options& options, const TensorOptions& tensors, const Matrix<float>& x,
                                  const Reports& reports) {
  io::Mxfp4Spec spec = options.spec(tensors);
  spec.k = x.cols();
  try {
    return as_stored(reports.guard(io::read_mxfp4(spec)), options);
  } catch (const InputError& error) {
    if (options.scale.empty() || std::string_view(error.what()).find("it is NVFP4") != std::string_view::npos) throw;
  }
  return {x.rows(),
          x.cols(),
          copy_of(reports.guard(io::read_bytes(tensors.part(options.data), "data")).bytes),
          copy_of(reports.guard(io::read_bytes(tensors.part(options.scale), "scale")).bytes),
          &reference::find_layout(options.weight_layout),
          &reference::find_layout(options.scale_layout)};
}

Action define_quant(CLI::App& parser) {
  struct Arguments {
    std::string input;
    Mxfp4Options output;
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
    const StoredMxfp4 output = read_quantizer_output(output_options, tensors, x, reports);
    return reports.deliver(
        diagnose::diagnose_quant(x, output, convention), "quant",
        describe("input", input_name, input) + '\n' + describe("output", output_options.data, output));
  };
}

struct GemmArguments {
  GemmOperandOptions operands;
  Mxfp4Options dumped_a;
  std::string original_b;
  std::string c;
  std::string convention;
  diagnose::GemmExpectation expectation;
  Reports reports;

  /// Adds a line to `description` for each operand.
  diagnose::GemmInputs read_inputs(std::string& description) const {
    const TensorOptions& tensors = operands.tensors;
    if (operands.a.empty() && dumped_a.data.empty()) throw InputError("give A with --a, or quantised with --a-q");
    diagnose::GemmInputs inputs;
    if (!dumped_a.data.empty()) {
      io::Mxfp4Spec spec = dumped_a.spec(tensors);
      spec.data = tensors.whole(dumped_a.data);
      inputs.a_quantized = as_stored(reports.guard(io::read_mxfp4(spec)), dumped_a);
      description += describe("A", dumped_a.data, *inputs.a_quantized) + '\n';
    }
    if (operands.a.empty()) {
      io::Mxfp4Spec spec = operands.b.spec(tensors);
      spec.k = inputs.a_quantized->k;
      inputs.b = as_stored(reports.guard(io::read_mxfp4(spec)), operands.b);
    } else {
      const auto [a, b] = operands.read();
      inputs.a = io::to_floats(reports.guard(a));
      inputs.b = as_stored(reports.guard(b), operands.b);
      description += describe("A", operands.a, a) + '\n';
    }
    description += describe("B", operands.b.data, inputs.b) + '\n';
    if (!original_b.empty())
      inputs.b_original = io::to_floats(reports.guard(io::read_values(tensors.part(original_b), "b")));
    return inputs;
  }

  Matrix<Bf16> read_c(std::size_t n, std::string& description) {
    const io::Operand stored = reports.guard(io::read_values(operands.tensors.whole(c), "c"));
    expectation.f16_output = stored.dtype == io::DType::f16;
    const Matrix<float> values = io::to_floats(stored);
    const bool flat_or_turned =
        values.size() % n == 0 && values.cols() != n && (values.rows() == 1 || values.rows() == n);
    Matrix<Bf16> result(flat_or_turned ? values.size() / n : values.rows(), flat_or_turned ? n : values.cols());
    std::ranges::transform(values.flat(), result.data(), [](float value) { return reference::to_bf16(value); });
    description +=
        describe("C", c, stored) + (stored.dtype == io::DType::bf16 ? "" : ", rounded to bf16 for comparing");
    return result;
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
  parser.add_flag("--weight-only", arguments->expectation.weight_only, "Expect A to stay unquantised (W4A16)")
      ->excludes(dump);
  parser
      .add_option("--bf16-partials", arguments->expectation.bf16_partials, "Allow N partial sums to be added in bf16")
      ->type_name("N")
      ->excludes("--weight-only");
  add_convention_option(parser, arguments->convention);
  arguments->reports.add_to(parser);
  return [arguments] {
    arguments->expectation.convention = &reference::find_convention(arguments->convention);
    std::string description;
    const diagnose::GemmInputs inputs = arguments->read_inputs(description);
    const Matrix<Bf16> c = arguments->read_c(inputs.b.rows, description);
    const diagnose::GemmDiagnosis diagnosis = diagnose::diagnose_gemm(inputs, c, arguments->expectation);
    return arguments->reports.deliver(diagnosis, "gemm", description, {.expected = diagnosis.expected, .actual = c});
  };
}

Action define(CLI::App& parser) {
  return define_subcommands(
      parser,
      {{"layout", "Name how a tensor was made from a row-major one",
        "mxverify diagnose layout --expected model.safetensors:weight_scale --actual dump.pt:w_scale", define_layout},
       {"quant", "Name the quantiser behind codes and scales",
        "mxverify diagnose quant --input x.npy --data q.safetensors:data --scale q.safetensors:scale", define_quant},
       {"gemm", "Name what a kernel did to get C",
        "mxverify diagnose gemm --a dump.pt:x --b-q dump.pt:w --b-scale dump.pt:w_scale --c dump.pt:y", define_gemm}});
}

const Command kDiagnose("diagnose", "Say what went wrong, given tensors that differ",
                        "mxverify diagnose layout --expected plain.npy --actual dumped.npy", define);

}  // namespace
}  // namespace mxv::cli
