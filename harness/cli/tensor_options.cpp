#include "cli/tensor_options.hpp"

#include <fmt/core.h>

#include "support/atomic_file.hpp"
#include "support/error.hpp"

namespace mxv::cli {
namespace {

io::RowRange parse_range(const char* flag, const std::string& text) {
  const auto number = [&](const std::string& digits) -> std::optional<std::size_t> {
    if (digits.empty()) return std::nullopt;
    if (digits.size() <= 18 && digits.find_first_not_of("0123456789") == std::string::npos) return std::stoull(digits);
    throw InputError(fmt::format("{} is '{}'; write FIRST:END, such as 0:64", flag, text));
  };
  const std::size_t colon = text.find(':');
  const std::size_t first = number(text.substr(0, colon)).value_or(0);
  return {first, colon == std::string::npos ? first + 1 : number(text.substr(colon + 1))};
}

}  // namespace

void TensorOptions::add_format_to(CLI::App& parser) {
  parser.add_option("--dtype", dtype, "The type of raw bytes, or what integers are a view of: bf16, f16, f32, u8");
  const bool shape_is_free = parser.get_option_no_throw("--shape") == nullptr;
  parser.add_option(shape_is_free ? "--raw-shape,--shape" : "--raw-shape", raw_shape,
                    "The shape of raw bytes. FILE:DTYPE:SHAPE gives both for one file");
}

void TensorOptions::add_to(CLI::App& parser) {
  add_format_to(parser);
  parser.add_option("--expert", expert, "Take one index of the first of three axes")->check(CLI::NonNegativeNumber);
  parser.add_option("--rows", rows, "Take rows FIRST:END, without END");
}

io::TensorSpec TensorOptions::whole(const std::string& text) const {
  io::TensorSpec spec{text};
  if (!dtype.empty()) spec.raw.dtype = io::parse_dtype(dtype);
  if (!raw_shape.empty()) spec.raw.shape = io::parse_dims(raw_shape);
  return spec;
}

io::TensorSpec TensorOptions::part(const std::string& text) const {
  io::TensorSpec spec = whole(text);
  spec.expert = expert;
  if (!rows.empty()) spec.rows = parse_range("--rows", rows);
  if (!k.empty()) spec.k_range = parse_range("--k", k);
  return spec;
}

void QuantizedOptions::add_to(CLI::App& parser, const std::string& data_flag, const std::string& scale_flag,
                              const std::string& format_flag) {
  parser.add_option(data_flag, data, "The packed codes, or a layer of a checkpoint, as FILE:NAME")->required();
  parser.add_option(scale_flag, scale, "The scales, unless they lie beside the codes under a usual name");
  parser.add_option(
      format_flag, format,
      "One of " + format_names(reference::FormatRole::mx) + ". Default: that of the codes' type, or the first");
  parser.add_option("--weight-layout", weight_layout, "How the codes lie")->capture_default_str();
  parser.add_option("--scale-layout", scale_layout, "How the scales lie")->capture_default_str();
}

io::QuantizedSpec QuantizedOptions::spec(const TensorOptions& tensors) const {
  return {.data = tensors.part(data),
          .scale = scale,
          .weight_layout = reference::find_layout(weight_layout, reference::LayoutRole::weight).name,
          .scale_layout = reference::find_layout(scale_layout, reference::LayoutRole::scale).name,
          .format = format.empty() ? nullptr : &reference::find_format(format)};
}

void GemmOperandOptions::add_to(CLI::App& parser) {
  parser.add_option("--a", a, "A, M x K, as FILE or FILE:NAME")->required();
  parser.add_option(
      "--a-format", a_format,
      "One of " + format_names(reference::FormatRole::a) + ". The last two leave A unquantised. Default: the first");
  b.add_to(parser, "--b-q", "--b-scale", "--b-format");
  parser.add_option("--bias", bias, "One value to add to each column");
  parser.add_option("--output-type", output_type, "One of " + format_names(reference::FormatRole::output));
  tensors.add_to(parser);
  parser.add_option("--k", tensors.k, "Take elements FIRST:END of B along K, as one rank holds them");
}

GemmOperandOptions::Operands GemmOperandOptions::read() const {
  io::Operand a_values = io::read_values(tensors.whole(a), "a");
  io::QuantizedOperand b_matrix = read_b(a_values.shape.empty() ? 1 : a_values.shape.back());
  return {std::move(a_values), std::move(b_matrix)};
}

io::QuantizedOperand GemmOperandOptions::read_b(std::size_t k) const {
  io::QuantizedSpec b_spec = b.spec(tensors);
  b_spec.k = k;
  io::QuantizedOperand b_matrix = io::read_quantized(b_spec);
  const io::Dims& shape = b_matrix.shape;
  if (shape.size() > 2 && b_matrix.matrix.data.rows() != shape[shape.size() - 2]) {
    throw InputError(
        fmt::format("{} is {}, so it holds several experts; choose one with --expert", b.data, io::to_string(shape)));
  }
  if (shape.back() != b_spec.k)
    throw InputError(fmt::format("A has K = {}, but B has K = {}{}", *b_spec.k, shape.back(),
                                 shape.back() > b_spec.k ? "; --k FIRST:END takes one rank's part of B" : ""));
  return b_matrix;
}

std::vector<float> GemmOperandOptions::read_bias(std::size_t n, const std::vector<std::string>& outputs) const {
  if (bias.empty()) return {};
  const io::Operand stored = io::read_values(tensors.whole(bias), "bias");
  acknowledge(stored.origin);
  for (const std::string& output : outputs) acknowledge({stored.origin.files}, output);
  const reference::Matrix<float> all = io::to_floats(stored);
  std::span<const float> values = all.flat();
  // Like B, it may hold every expert and every row.
  if (tensors.expert && all.rows() > 1 && *tensors.expert < all.rows()) values = all.row(*tensors.expert);
  const std::size_t first = tensors.part(bias).rows.value_or(io::RowRange{}).first;
  if (!tensors.rows.empty() && values.size() > n && first <= values.size() - n) values = values.subspan(first, n);
  if (values.size() != n) throw InputError(fmt::format("the bias has {} elements, but N is {}", values.size(), n));
  return {values.begin(), values.end()};
}

const reference::ElementFormat& GemmOperandOptions::format_of_a() const {
  return a_format.empty() ? reference::kMxfp4 : reference::find_format(a_format, reference::FormatRole::a);
}

std::string format_names(reference::FormatRole role) {
  std::string names;
  for (const reference::ElementFormat* format : reference::formats(role))
    names.append(names.empty() ? "" : ", ") += format->name;
  return names;
}

void add_convention_option(CLI::App& parser, std::string& name) {
  name = reference::kDefaultConvention;
  parser.add_option("--convention", name, "The quantiser; `mxverify layout list` names them all")
      ->capture_default_str();
}

void add_output_option(CLI::App& parser, std::string& output) {
  parser.add_option("-o,--output", output, "A .safetensors, .npy or .npz file")->required();
}

void acknowledge(const io::Origin& origin, const std::filesystem::path& output) {
  for (const std::filesystem::path& input : origin.files) require_distinct(output, input);
  for (const std::string& guess : origin.guesses) fmt::print(stderr, "mxverify: note: {}\n", guess);
}

}  // namespace mxv::cli
