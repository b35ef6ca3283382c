// The mixture-of-experts layer (docs/moe.md).

#include <cstring>

#include "diagnose/moe.hpp"
#include "fixtures/moe.hpp"
#include "operations/gemm_values.hpp"
#include "support/error.hpp"

namespace mxv::operations {
namespace {

using namespace reference;
using namespace std::string_literals;
using io::DType;

/// That of GPU MODE's task, for rtol and atol alike.
constexpr float kUsualTolerance = 0.05F;
constexpr double kMostDiagnosedWork = 2e9;

Sizes layer_sizes(std::size_t m, std::size_t hidden, std::size_t inter, std::size_t experts, std::size_t top_k) {
  return Sizes({{"m", m}, {"hidden", hidden}, {"inter", inter}, {"experts", experts}, {"top_k", top_k}});
}

fixtures::MoeShape shape_of(const Sizes& sizes) {
  return {sizes["m"], sizes["hidden"], sizes["inter"], sizes["experts"], sizes["top_k"]};
}

/// In such a layer, the experts that get no token are left as zeros, and are never touched.
bool is_large(const fixtures::MoeShape& shape) {
  constexpr std::size_t kMostDenseWeights = 128 << 20;
  return 3 * shape.hidden * shape.inter * shape.experts > kMostDenseWeights;
}

double multiply_adds(const Sizes& sizes) {
  return 3.0 * static_cast<double>(sizes["m"] * sizes["top_k"]) * static_cast<double>(sizes["hidden"] * sizes["inter"]);
}

MoeRules moe_rules(const Contract& contract) {
  const std::string& of_h = contract.choices.at("h-convention");
  return {{&contract.a(), contract.rules()},
          {&contract.a(), of_h == "same" ? contract.rules() : find_convention(of_h).rules},
          find_moe_activation(contract.choices.at("activation")),
          find_gate_up(contract.choices.at("gate-up")),
          find_weighted(contract.choices.at("routing-weight")),
          &contract.output(),
          contract.bf16_partials};
}

std::vector<Operand> operands_of(const Contract& contract, const std::set<std::string>& forms) {
  const auto by_token = [](const char* cols) {
    return [=](const Sizes& sizes) { return io::Dims{sizes["m"], sizes[cols]}; };
  };
  std::vector<Operand> all{{"x", Role::activation, DType::bf16, by_token("hidden")},
                           {"topk_ids", Role::activation, DType::i32, by_token("top_k")},
                           {"topk_weights", Role::activation, DType::f32, by_token("top_k")}};
  for (const std::string name : {"w13", "w2"}) {
    const auto rows = [first = name == "w13"](const Sizes& sizes) {
      return first ? 2 * sizes["inter"] : sizes["hidden"];
    };
    const auto shape = [=, k = name == "w13" ? "hidden" : "inter"](std::size_t elements_in_a_byte) {
      return [=](const Sizes& sizes) { return io::Dims{sizes["experts"], rows(sizes), sizes[k] / elements_in_a_byte}; };
    };
    all.push_back({name + "_q", Role::weight, DType::u8, shape(2)});
    all.push_back({name + "_scale", Role::weight_scale, DType::u8, shape(kBlockSize)});
    if (forms.contains(name + "_shuffle"))
      all.push_back({name + "_shuffle", Role::weight, DType::u8, shape(2), name + "_q", contract.weights()});
    if (forms.contains(name + "_scale_sh"))
      all.push_back(
          {name + "_scale_sh", Role::weight_scale, DType::u8, shape(kBlockSize), name + "_scale", contract.scales()});
    if (forms.contains(name + "_bias"))
      all.push_back({name + "_bias", Role::weight, DType::f32,
                     [=](const Sizes& sizes) { return io::Dims{sizes["experts"], rows(sizes)}; }});
  }
  all.push_back({"y", Role::output, dtype_of(contract.output()), by_token("hidden")});
  return all;
}

Arrays generate_layer(const Contract& contract, const std::set<std::string>& forms, const Recipe& recipe) {
  MoeLayer layer =
      fixtures::generate_moe({shape_of(recipe.sizes), fixtures::find_moe_values(recipe.values), recipe.seed,
                              moe_rules(contract).x, true, contract.choices.at("shared-expert") == "yes"});
  Arrays arrays{{"x", Array::of(DType::bf16, pack_values(kBf16, layer.x))},
                {"topk_ids", Array::of(DType::i32, std::move(layer.ids))},
                {"topk_weights", Array::of(DType::f32, std::move(layer.weights))}};
  const fixtures::MoeShape shape = shape_of(recipe.sizes);
  std::vector<std::size_t> held;
  for (std::size_t index = 0; index < shape.experts; ++index) {
    if (!is_large(shape) || std::ranges::count(arrays["topk_ids"].matrix<std::int32_t>().flat(), index) != 0)
      held.push_back(index);
  }
  std::map<std::size_t, MoeExpert> experts;
  for (const std::size_t index : held) experts.emplace(index, layer.expert(index));
  const auto add = [&](const std::string& name, DType dtype, io::Dims dims, auto bytes_of) {
    Array& array = arrays[name] = Array::sparse(dtype, std::move(dims), held, [&](std::size_t index, std::uint8_t* to) {
      const auto bytes = bytes_of(experts.at(index));
      std::memcpy(to, bytes.data(), bytes.size() * sizeof(*bytes.data()));
    });
    if (!is_large(shape)) array.held.clear();
  };
  for (const auto& [name, weights, bias, rows, k] :
       {std::tuple("w13", &MoeExpert::w13, &MoeExpert::b13, 2 * shape.inter, shape.hidden),
        std::tuple("w2", &MoeExpert::w2, &MoeExpert::b2, shape.hidden, shape.inter)}) {
    // Each part is moved out, so that no weights are held twice for long.
    add(name + "_q"s, DType::u8, {shape.experts, rows, k / 2},
        [&](MoeExpert& expert) { return std::move((expert.*weights).data); });
    add(name + "_scale"s, DType::u8, {shape.experts, rows, k / kBlockSize},
        [&](MoeExpert& expert) { return std::move((expert.*weights).scale); });
    if (forms.contains(name + "_bias"s))
      add(name + "_bias"s, DType::f32, {shape.experts, rows}, [&](MoeExpert& expert) { return expert.*bias; });
  }
  return arrays;
}

/// The weights as the kernel got them, or else row-major. The result shares their bytes.
diagnose::MoeInputs seen_by_kernel(const Inputs& inputs, const Contract* layouts) {
  const fixtures::MoeShape shape = shape_of(inputs.recipe.sizes);
  const auto stored = [&](const std::string& name, std::size_t rows, std::size_t k) -> diagnose::StoredExperts {
    const Layout* of_codes =
        layouts != nullptr && inputs.arrays.contains(name + "_shuffle") ? &layouts->weights() : nullptr;
    const Layout* of_scales =
        layouts != nullptr && inputs.arrays.contains(name + "_scale_sh") ? &layouts->scales() : nullptr;
    return [=, codes = inputs[name + (of_codes != nullptr ? "_shuffle" : "_q")],
            scales = inputs[name + (of_scales != nullptr ? "_scale_sh" : "_scale")]](std::size_t expert) {
      return as_stored(kMxfp4, rows, k, codes.at(expert), of_codes, scales.at(expert), of_scales);
    };
  };
  const auto floats = [&](const char* name) {
    return inputs.arrays.contains(name) ? Matrix(inputs[name].matrix<float>()) : Matrix<float>();
  };
  return {unpack_values(kBf16, inputs["x"].matrix()),
          Matrix(inputs["topk_ids"].matrix<std::int32_t>()),
          floats("topk_weights"),
          shape.experts,
          stored("w13", 2 * shape.inter, shape.hidden),
          stored("w2", shape.hidden, shape.inter),
          floats("w13_bias"),
          floats("w2_bias")};
}

MoeLayer moe_layer(const Inputs& inputs) {
  const auto seen = std::make_shared<const diagnose::MoeInputs>(seen_by_kernel(inputs, nullptr));
  MoeLayer layer = diagnose::layer_of(*seen);
  layer.expert = [seen, expert = layer.expert](std::size_t index) { return expert(index); };
  return layer;
}

/// What every reading allows.
struct Readings {
  std::vector<Product<float>> products;
  Names names;
  /// The ends of all, one reading after another. Only a fixture needs them.
  std::array<Matrix<float>, 2> stacked;
};

Marking mark(const Readings& readings, const Contract& contract, const std::vector<Output>& outputs) {
  const Matrix<float> y = unpack_values(contract.output(), outputs.at(0).plain.matrix());
  std::vector<std::size_t> wrong;
  wrong.reserve(readings.products.size());
  for (const Product<float>& product : readings.products) wrong.push_back(judge(product, y, 0).wrong);
  const auto best = std::make_shared<const Answer>(
      interval_answer("y", contract.output(), readings.products[std::ranges::min_element(wrong) - wrong.begin()]));
  Marking marking = best->mark(outputs);
  marking.at = [best, at = marking.at](std::size_t row, std::size_t col) { return at(row, col); };
  for (std::size_t index = 0; index < wrong.size(); ++index) {
    if (wrong[index] == 0) marking.readings.push_back(readings.names[index]);
  }
  marking.is_close =
      std::ranges::equal(y.flat(), readings.products[0].nearest.flat(), [](float actual, float expected) {
        return std::isnan(expected) || std::abs(actual - expected) <= kUsualTolerance * (1 + std::abs(expected));
      });
  return marking;
}

Answer expect(const Contract& contract, const Inputs& inputs) {
  const MoeLayer layer = moe_layer(inputs);
  const auto readings = std::make_shared<Readings>();
  const auto add_readings = [&](const Contract& each, const std::string& lead) {
    MoeModel model(layer, moe_rules(each));
    for (const MoeReading reading : moe_readings()) {
      readings->products.push_back(model.bounds(reading));
      readings->names.push_back(lead + describe(reading));
    }
  };
  add_readings(contract, "");
  if (contract.choices.at("unquantized") == "allowed") {
    Contract weight_only = contract;
    weight_only.a_format = kBf16.name;
    add_readings(weight_only, "leaves x and h unquantised, and ");
  }
  const auto tensors = [readings] {
    const Product<float>& first = readings->products[0];
    const io::Dims shape{readings->products.size(), first.nearest.rows(), first.nearest.cols()};
    for (const std::size_t end : {0, 1}) {
      readings->stacked[end] = Matrix<float>(shape[0], first.nearest.size());
      for (std::size_t index = 0; index < shape[0]; ++index) {
        const Product<float>& product = readings->products[index];
        std::ranges::copy((end == 0 ? product.lowest : product.highest).flat(), &readings->stacked[end](index, 0));
      }
    }
    return std::vector<std::pair<std::string, io::Tensor>>{
        {"y", io::Tensor::borrow(DType::f32, {shape[1], shape[2]}, first.nearest.flat())},
        {"y_lowest", io::Tensor::borrow(DType::f32, shape, readings->stacked[0].view().flat())},
        {"y_highest", io::Tensor::borrow(DType::f32, shape, readings->stacked[1].view().flat())}};
  };
  return {[=](const std::vector<Output>& outputs) { return mark(*readings, contract, outputs); }, tensors,
          interval_answer("y", contract.output(), readings->products[0]).values};
}

std::optional<diagnose::Diagnosis> name_cause(const Contract& contract, const Inputs& inputs,
                                              const std::vector<Output>& outputs, const Rerun& rerun) {
  if (multiply_adds(inputs.recipe.sizes) > kMostDiagnosedWork) return std::nullopt;
  const auto y_of = [&](const std::vector<Output>& each) {
    return each.empty() ? std::nullopt : std::optional(unpack_values(contract.output(), each[0].plain.matrix()));
  };
  diagnose::Diagnosis diagnosis = diagnose::diagnose_moe(
      seen_by_kernel(inputs, &contract), *y_of(outputs), moe_rules(contract), [&](const Matrix<float>& weights) {
        Inputs probe = inputs;
        probe.arrays["topk_weights"] = Array::of(DType::f32, weights);
        return y_of(rerun(probe));
      });
  if (is_large(shape_of(inputs.recipe.sizes)))
    diagnosis.notes.emplace_back(
        "In a layer this large, experts that get no token hold zeros, so a wrong expert may look like a dropped slot.");
  return diagnosis;
}

trace::Trace trace_output(const Contract& contract, const TracedCall& call) {
  const Slice slice = call.slice(0, call.col, contract.output().bits());
  const auto clears_store = [&](Position at) { return call.clears_store(at.row, at.col); };
  return trace::trace_moe({slice, call.buffers, {call.row, call.col}, clears_store}, moe_layer(call.inputs),
                          moe_rules(contract));
}

Operation make_moe(const Contract& contract, const std::set<std::string>& forms) {
  if (contract.b() != kMxfp4) throw InputError("the MoE layer is checked with weights in mxfp4 only");
  Operation operation{
      .axes = {{"m", 1, {2, 16, 17, 32, 33, 65, 129}, {8, 20, 300}},
               {"hidden", 64, {192, 320, 512, 1088}, {128, 256, 1280}},
               {"inter", 64, {192, 320, 512}, {128, 256, 640}},
               {"experts", 1, {33, 65, 129}, {6, 12, 300}},
               {"top_k", 1, {4}, {3, 4, 9}}},
      .operands = operands_of(contract, forms),
      .rare_values = {std::string(name_of(fixtures::MoeValues::nonfinite))},
      .essential_sizes = {layer_sizes(1, 64, 64, 1, 1),     // The smallest.
                          layer_sizes(1, 256, 256, 9, 9),   // One token, as in decoding, and many slots.
                          layer_sizes(5, 320, 192, 4, 2),   // Scales that need padding, in rows and along K.
                          layer_sizes(12, 64, 64, 260, 4),  // Experts past a byte, most of them idle.
                          layer_sizes(70, 64, 64, 2, 2)},   // Several tiles for each expert.
      .value_sizes = {layer_sizes(20, 128, 128, 5, 3), layer_sizes(36, 64, 64, 3, 2)},
      .further_sizes = {layer_sizes(8, 512, 256, 9, 4), layer_sizes(130, 64, 64, 4, 2)},
      .fixture_sizes = {layer_sizes(3, 64, 64, 3, 2)},
      .generate = std::bind_front(generate_layer, contract, forms),
      .expect = [=](const Inputs& inputs, const GemmOptions& /*options*/) { return expect(contract, inputs); },
      .diagnose = std::bind_front(name_cause, contract),
      .trace = std::bind_front(trace_output, contract),
      .parts = {{"x", {trace::Tensor::a}},
                {"topk_weights", {trace::Tensor::routing_weight}},
                {"w13_q", {trace::Tensor::b, kMxfp4.bits()}},
                {"w13_scale", {trace::Tensor::b_scale}},
                {"w13_bias", {trace::Tensor::bias}},
                {"w2_q", {trace::Tensor::w2, kMxfp4.bits()}},
                {"w2_scale", {trace::Tensor::w2_scale}},
                {"w2_bias", {trace::Tensor::w2_bias}}},
      .objection = [](const Sizes& sizes) -> std::string {
        try {
          require_valid(shape_of(sizes));
        } catch (const InputError& error) {
          return error.what();
        }
        return "";
      },
      .work = multiply_adds};
  for (const fixtures::MoeValues values : fixtures::kDefaultMoeValues) operation.values.emplace_back(name_of(values));
  return operation;
}

Names conventions_of_h() {
  Names names{"same"};
  for (const Convention& convention : conventions()) names.emplace_back(convention.name);
  return names;
}

const Definition kMoe({
    .name = "moe",
    .tensors = {"x", "w13_q", "w13_shuffle", "w13_scale", "w13_scale_sh", "w13_bias", "w2_q", "w2_shuffle", "w2_scale",
                "w2_scale_sh", "w2_bias", "topk_ids", "topk_weights", "y"},
    .sizes = {"m", "hidden", "inter", "experts", "top_k"},
    .needs = {{"x"},
              {"w13_q", "w13_shuffle"},
              {"w13_scale", "w13_scale_sh"},
              {"w2_q", "w2_shuffle"},
              {"w2_scale", "w2_scale_sh"},
              {"topk_ids"},
              {"topk_weights"}},
    .signatures = {{"mxv_moe",
                    {"x", "w13_shuffle", "w13_scale_sh", "w2_shuffle", "w2_scale_sh", "topk_ids", "topk_weights", "y",
                     "m", "hidden", "inter", "experts", "top_k"}}},
    .choices = {{"activation", "MoE: SiLU, or gpt-oss's clamped SwiGLU", {"silu", "swiglu"}},
                {"gate-up", "MoE: how the rows of gate and up lie in w13", {"halves", "interleaved"}},
                {"routing-weight", "MoE: whether it multiplies each expert's output, or h", {"output", "h"}},
                {"h-convention", "MoE: the quantiser of h, if it is not that of x", conventions_of_h()},
                {"unquantized",
                 "MoE: whether a kernel may leave x and h unquantised on some shapes",
                 {"no", "allowed"}},
                {"shared-expert", "MoE: each token's last slot is always the last expert, at weight 1", {"no", "yes"}}},
    .fixture_forms = {"w13_shuffle", "w13_scale_sh", "w2_shuffle", "w2_scale_sh"},
    .make = make_moe,
});

}  // namespace

}  // namespace mxv::operations
