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

void Mxfp4Options::add_to(CLI::App& parser, const std::string& data_flag, const std::string& scale_flag) {
  parser.add_option(data_flag, data, "The packed codes, or a layer of a checkpoint, as FILE:NAME")->required();
  parser.add_option(scale_flag, scale, "The scales, unless they lie beside the codes under a usual name");
  parser.add_option("--weight-layout", weight_layout, "How the codes lie")->capture_default_str();
  parser.add_option("--scale-layout", scale_layout, "How the scales lie")->capture_default_str();
}

io::Mxfp4Spec Mxfp4Options::spec(const TensorOptions& tensors) const {
  return {tensors.part(data), scale, reference::find_layout(weight_layout, reference::LayoutRole::weight).name,
          reference::find_layout(scale_layout, reference::LayoutRole::scale).name};
}

void GemmOperandOptions::add_to(CLI::App& parser) {
  parser.add_option("--a", a, "A, M x K, as FILE or FILE:NAME")->required();
  b.add_to(parser, "--b-q", "--b-scale");
  tensors.add_to(parser);
  parser.add_option("--k", tensors.k, "Take elements FIRST:END of B along K, as one rank holds them");
}

GemmOperandOptions::Operands GemmOperandOptions::read() const {
  io::Operand a_values = io::read_values(tensors.whole(a), "a");
  io::Mxfp4Spec b_spec = b.spec(tensors);
  b_spec.k = a_values.shape.empty() ? 1 : a_values.shape.back();
  io::Mxfp4Operand b_matrix = io::read_mxfp4(b_spec);
  const io::Dims& shape = b_matrix.shape;
  if (shape.size() > 2 && b_matrix.matrix.data.rows() != shape[shape.size() - 2]) {
    throw InputError(
        fmt::format("{} is {}, so it holds several experts; choose one with --expert", b.data, io::to_string(shape)));
  }
  if (shape.back() != b_spec.k)
    throw InputError(fmt::format("A has K = {}, but B has K = {}{}", *b_spec.k, shape.back(),
                                 shape.back() > b_spec.k ? "; --k FIRST:END takes one rank's part of B" : ""));
  return {std::move(a_values), std::move(b_matrix)};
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
