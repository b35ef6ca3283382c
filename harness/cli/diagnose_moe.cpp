#include <map>
#include <memory>

#include "cli/diagnose_common.hpp"
#include "io/locate.hpp"

namespace mxv::cli {
namespace {

using namespace reference;

/// An integer tensor of any width.
Matrix<std::int32_t> expert_numbers(const io::Tensor& tensor) {
  using enum io::DType;
  const io::Operand stored{tensor.dtype(), tensor.shape(), tensor.dense_bytes()};
  const auto narrowed = [&](auto matrix) {
    Matrix<std::int32_t> ids(matrix.rows(), matrix.cols());
    std::ranges::transform(matrix.flat(), ids.data(), [](std::int64_t id) {
      return static_cast<std::int32_t>(std::clamp<std::int64_t>(id, -1, INT32_MAX));
    });
    return ids;
  };
  if (stored.dtype == i16 || stored.dtype == u16) return narrowed(stored.matrix<std::int16_t>());
  if (stored.dtype == i32 || stored.dtype == u32) return narrowed(stored.matrix<std::int32_t>());
  if (stored.dtype == i64 || stored.dtype == u64) return narrowed(stored.matrix<std::int64_t>());
  throw InputError(fmt::format("topk_ids is {}, but it must hold integers of 16 bits or more", name_of(stored.dtype)));
}

struct MoeArguments {
  std::string file;
  std::map<std::string, std::string> named;  ///< FILE:NAME, by the tensor's usual name.
  QuantizedOptions weights;
  TensorOptions tensors;
  std::string convention;
  std::string h_convention;
  std::string a_format{kMxfp4.name};
  std::string activation{name_of(MoeActivation::silu)};
  std::string gate_up{name_of(GateUp::halves)};
  std::string weighted{name_of(Weighted::output)};
  unsigned bf16_partials = 0;
  Reports reports;
  std::string description;

  /// Empty if neither a flag nor FILE gives it.
  std::string find(const std::string& name, const std::string& name_in_file = "") {
    if (!named[name].empty() || file.empty()) return named[name];
    const std::string inside = name_in_file.empty() ? name : name_in_file;
    return io::locate(file).file.find(inside) != nullptr ? file + ":" + inside : "";
  }

  std::string require(const std::string& name, const std::string& name_in_file = "") {
    std::string text = find(name, name_in_file);
    if (!text.empty()) return text;
    std::string flag = "--" + name;
    std::ranges::replace(flag, '_', '-');
    throw InputError(fmt::format("give {}, or a FILE that holds a tensor called {}", flag,
                                 name_in_file.empty() ? name : name_in_file));
  }

  io::Operand read_values(const char* role, const std::string& text, const char* name) {
    io::Operand operand = reports.guard(io::read_values(tensors.whole(text), name));
    description += describe(role, text, operand) + '\n';
    return operand;
  }

  /// Also gives the number of experts.
  std::pair<diagnose::StoredExperts, std::size_t> read_experts(const std::string& name) {
    QuantizedOptions options = weights;
    options.data = require(name + "_q", name + (weights.weight_layout == kRowMajor ? "_q" : "_shuffle"));
    options.scale = find(name + "_scale", name + (weights.scale_layout == kRowMajor ? "_scale" : "_scale_sh"));
    const auto read = [options, spec = options.spec(tensors)](std::size_t expert) {
      io::QuantizedSpec one = spec;
      one.data.expert = expert;
      return io::read_quantized(one);
    };
    const io::QuantizedOperand first = reports.guard(read(0));
    if (first.whole_shape.size() != 3) throw InputError(fmt::format("{} must have one axis of experts", name));
    description += describe(name.c_str(), options.data, as_stored(first, options)) +
                   fmt::format(", {} experts\n", first.whole_shape[0]);
    const auto known = std::make_shared<std::map<std::size_t, diagnose::StoredMatrix>>();
    return {[=](std::size_t expert) {
              if (!known->contains(expert)) (*known)[expert] = as_stored(read(expert), options);
              return known->at(expert);
            },
            first.whole_shape[0]};
  }

  diagnose::MoeInputs read_inputs() {
    diagnose::MoeInputs inputs;
    inputs.x = io::to_floats(read_values("x", require("x"), "x"));
    const io::Location ids = io::locate(require("topk_ids"));
    reports.guard(io::Operand{.origin = ids.origin()});
    inputs.ids = expert_numbers(ids.entry("topk_ids").load());
    inputs.weights = io::to_floats(read_values("weights", require("topk_weights"), "topk_weights"));
    std::size_t in_w2 = 0;
    std::tie(inputs.w13, inputs.experts) = read_experts("w13");
    std::tie(inputs.w2, in_w2) = read_experts("w2");
    if (in_w2 != inputs.experts)
      throw InputError(fmt::format("w13 has {} experts, but w2 has {}", inputs.experts, in_w2));
    for (const auto& [name, bias] : {std::pair("w13_bias", &inputs.b13), std::pair("w2_bias", &inputs.b2)}) {
      if (const std::string text = find(name); !text.empty()) *bias = io::to_floats(read_values(name, text, name));
    }
    return inputs;
  }

  Exit run() {
    const ElementFormat* format = &find_format(a_format, FormatRole::a);
    MoeRules rules{{format, find_convention(convention).rules},
                   {format, find_convention(h_convention.empty() ? convention : h_convention).rules},
                   find_moe_activation(activation),
                   find_gate_up(gate_up),
                   find_weighted(weighted),
                   &kBf16,
                   bf16_partials};
    const diagnose::MoeInputs inputs = read_inputs();
    const Matrix<float> y = io::to_floats(read_values("y", require("y"), "y"));
    description.pop_back();
    // A dump is often widened to float32, so its values tell more than its type.
    for (const ElementFormat* output : formats(FormatRole::output)) {
      rules.output = output;
      if (std::ranges::all_of(y.flat(),
                              [&](float value) { return std::isnan(value) || round_to(*output, value) == value; }))
        break;
    }
    const diagnose::MoeDiagnosis diagnosis = diagnose::diagnose_moe(inputs, y, rules);
    Matrix<Bf16> shown(y.rows(), y.cols());
    std::ranges::transform(y.flat(), shown.data(), [](float value) { return to_bf16(value); });
    return reports.deliver(diagnosis, "moe", description, {.expected = diagnosis.expected, .actual = shown});
  }
};

}  // namespace

Action define_diagnose_moe(CLI::App& parser) {
  const auto arguments = std::make_shared<MoeArguments>();
  parser.add_option("FILE", arguments->file, "Holds each tensor that no flag names, as x, w13_q, topk_ids and so on")
      ->type_name("");
  const auto tensor = [&](const char* flags, const char* name, const char* help) {
    parser.add_option(flags, arguments->named[name], help);
  };
  tensor("--x", "x", "The tokens, m x hidden, as FILE:NAME");
  tensor("--w13-q,--w13", "w13_q", "The codes of gate and up: experts x 2 inter x hidden");
  tensor("--w13-scale", "w13_scale", "Their scales, unless they lie beside them under a usual name");
  tensor("--w2-q,--w2", "w2_q", "The codes of the down projection: experts x hidden x inter");
  tensor("--w2-scale", "w2_scale", "Their scales");
  tensor("--w13-bias", "w13_bias", "Optional: experts x 2 inter");
  tensor("--w2-bias", "w2_bias", "Optional: experts x hidden");
  tensor("--topk-ids", "topk_ids", "Each token's experts, m x top_k; a negative one is unused");
  tensor("--topk-weights", "topk_weights", "Their routing weights");
  tensor("--y", "y", "What the kernel gave, m x hidden");
  const auto choice = [&](const char* flag, std::string& value, const std::string& help) {
    parser.add_option(flag, value, help)->capture_default_str();
  };
  choice("--weight-layout", arguments->weights.weight_layout, "How each expert's codes lie");
  choice("--scale-layout", arguments->weights.scale_layout, "How each expert's scales lie");
  choice("--b-format", arguments->weights.format, "Of the weights. Default: that of the codes' type, or mxfp4");
  choice("--a-format", arguments->a_format, "What x and h are quantised to: " + format_names(FormatRole::a));
  add_convention_option(parser, arguments->convention);
  choice("--h-convention", arguments->h_convention, "The quantiser of h, if it is not that of x");
  choice("--activation", arguments->activation, "silu, or gpt-oss's clamped swiglu");
  choice("--gate-up", arguments->gate_up, "The rows of w13: halves or interleaved");
  choice("--routing-weight", arguments->weighted, "What it multiplies: output, or h before it is quantised");
  parser.add_option("--bf16-partials", arguments->bf16_partials, "Allow N parts of each output to be added in bf16")
      ->type_name("N");
  arguments->tensors.add_format_to(parser);
  arguments->reports.add_to(parser);
  return [arguments] { return arguments->run(); };
}

}  // namespace mxv::cli
