// quantize, dequantize, gemm and inspect. They share a file because CLI11 is slow to compile.

#include <fmt/core.h>

#include <memory>

#include "cli/tensor_options.hpp"
#include "io/context.hpp"
#include "io/forms.hpp"
#include "io/locate.hpp"
#include "reference/gemm.hpp"

namespace mxv::cli {
namespace {

/// `matrix` with the leading axes of `shape`.
template <class T>
io::Tensor shaped_like(io::Dims shape, io::DType dtype, const reference::Matrix<T>& matrix) {
  shape.back() = matrix.cols();
  return io::Tensor::borrow(dtype, shape, matrix.flat());
}

Action define_quantize(CLI::App& parser) {
  struct Options {
    std::string input, convention, output;
    std::string format{reference::kMxfp4.name};
    TensorOptions tensors;
  };
  const auto options = std::make_shared<Options>();
  parser.add_option("X", options->input, "bf16, f16 or f32 values, as FILE or FILE:NAME")->required();
  parser.add_option("--format", options->format, "One of " + format_names(reference::FormatRole::mx))
      ->capture_default_str();
  add_convention_option(parser, options->convention);
  add_output_option(parser, options->output);
  options->tensors.add_to(parser);
  return [options] {
    const reference::Convention& convention = reference::find_convention(options->convention);
    const reference::ElementFormat& format = reference::find_format(options->format);
    const io::Operand x = io::read_values(options->tensors.part(options->input));
    acknowledge(x.origin, options->output);
    const reference::Quantized q = io::about(options->input, [&] { return io::quantize(x, convention.rules, format); });
    io::write_tensor_file(options->output,
                          {{"data", shaped_like(x.shape, io::DType::u8, q.data)},
                           {"scale", shaped_like(x.shape, io::DType::u8, q.scale)}},
                          {{"convention", options->convention}, {"format", std::string(format.name)}});
    return Exit::passed;
  };
}

Action define_dequantize(CLI::App& parser) {
  struct Options {
    QuantizedOptions matrix;
    std::string convention, output;
    TensorOptions tensors;
  };
  const auto options = std::make_shared<Options>();
  options->matrix.add_to(parser, "--data", "--scale");
  add_convention_option(parser, options->convention);
  parser.get_option("--convention")->description("Changes nothing: every convention decodes alike");
  add_output_option(parser, options->output);
  options->tensors.add_to(parser);
  return [options] {
    reference::find_convention(options->convention);
    const io::QuantizedOperand q = io::read_quantized(options->matrix.spec(options->tensors));
    acknowledge(q.origin, options->output);
    const reference::Matrix<float> x = reference::dequantize(q.matrix);
    io::write_tensor_file(options->output, {{"x", shaped_like(q.shape, io::DType::f32, x)}});
    return Exit::passed;
  };
}

Action define_gemm_command(CLI::App& parser) {
  struct Options {
    GemmOperandOptions operands;
    std::string convention, output;
    unsigned threads = 0;
  };
  const auto options = std::make_shared<Options>();
  options->operands.add_to(parser);
  add_convention_option(parser, options->convention);
  add_output_option(parser, options->output);
  parser.add_option("--threads", options->threads, "Default: one for each core");
  return [options] {
    const reference::Convention& convention = reference::find_convention(options->convention);
    const GemmOperandOptions& operands = options->operands;
    const reference::ElementFormat& a_format = operands.format_of_a();
    const reference::ElementFormat& output =
        operands.output_type.empty() ? reference::kBf16
                                     : reference::find_format(operands.output_type, reference::FormatRole::output);
    const auto [a, b] = operands.read();
    acknowledge(a.origin, options->output);
    acknowledge(b.origin, options->output);
    const std::vector<float> bias = operands.read_bias(b.matrix.data.rows(), {options->output});
    const auto product = reference::gemm_bounds(io::quantize(a, convention.rules, a_format), b.matrix, {&output, bias},
                                                {.threads = options->threads, .omit_equal_ends = true});
    const auto c = reference::pack_values(output, product.nearest);
    io::write_tensor_file(options->output,
                          {{"c", shaped_like(a.shape, io::DType::u8, c).viewed_as(io::parse_dtype(output.name))}},
                          {{"convention", options->convention}});
    return Exit::passed;
  };
}

Exit list_tensors(const io::Location& location) {
  const io::TensorFile& file = location.file;
  const std::vector<std::string> meanings = io::describe_entries(file);
  std::vector<std::size_t> shown;
  std::size_t width = 0;
  for (std::size_t i = 0; i < file.entries.size(); ++i) {
    if (file.entries[i].name.find(location.name) == std::string::npos) continue;
    shown.push_back(i);
    width = std::max(width, io::printable_name(file.entries[i].name).size());
  }
  if (shown.empty() && !location.name.empty()) io::about(file.path.string(), [&] { return file.entry(location.name); });

  fmt::print("{}: {}, {} tensor{}\n", file.path.string(), file.format, file.entries.size(),
             file.entries.size() == 1 ? "" : "s");
  std::string fault;
  for (const std::size_t i : shown) {
    const io::TensorEntry& entry = file.entries[i];
    fmt::print("  {:{}}  {:7}  {:14}  {}{}\n", io::printable_name(entry.name), std::max<std::size_t>(width, 1),
               name_of(entry.dtype), entry.fault.empty() ? io::to_string(entry.shape) : "", meanings[i],
               entry.note.empty() ? "" : " (" + entry.note + ")");
    if (fault.empty()) fault = entry.fault;
  }
  acknowledge(location.origin());
  // Reading one byte of a zip member tests its checksum. A whole checkpoint would take minutes.
  constexpr std::size_t kMostChecked = std::size_t{1} << 30;
  std::size_t bytes = 0;
  for (const std::size_t i : shown) {
    const io::Source& storage = file.entries[i].data.storage();
    bytes += storage.size();
    if (bytes <= kMostChecked) io::about(file.path.string(), [&] { return storage.head(1); });
  }
  if (!fault.empty()) throw InputError(fmt::format("{}: {}", file.path.string(), fault));
  return Exit::passed;
}

Action define_inspect(CLI::App& parser) {
  struct Options {
    std::string file;
    TensorOptions tensors;
  };
  const auto options = std::make_shared<Options>();
  parser
      .add_option("FILE", options->file, "A file or a checkpoint's folder; FILE:TEXT lists the names that contain TEXT")
      ->required();
  options->tensors.add_format_to(parser);
  return [options] { return list_tensors(io::locate(options->file, options->tensors.whole(options->file).raw)); };
}

const Command kQuantize("quantize", "Quantises values to an MX format, and writes `data` and `scale`",
                        "mxverify quantize weights.npy --convention torchao_floor -o q.safetensors", define_quantize);
const Command kDequantize("dequantize", "Decodes an MX format, and writes `x` as F32",
                          "mxverify dequantize --data model/:layers.3.mlp.down_proj --expert 5 -o x.npy",
                          define_dequantize);
const Command kGemm("gemm", "Quantises A, and writes `c`, its exact product with B, rounded once",
                    "mxverify gemm --a dump.pt:x --b-q dump.pt:w --b-scale dump.pt:w_scale -o c.safetensors",
                    define_gemm_command);
const Command kInspect("inspect", "Lists a file's tensors, and how each is understood", "mxverify inspect model/",
                       define_inspect);

}  // namespace
}  // namespace mxv::cli
