// C = A * B^T + bias, for one pair of matrices or a batch of them.

#include "diagnose/gemm.hpp"

#include "operations/cases.hpp"
#include "operations/gemm_values.hpp"
#include "support/error.hpp"

namespace mxv::operations {
namespace {

using namespace reference;
using io::DType;

/// Diagnosing the largest shapes in common use takes a few seconds, and the time grows with the work.
constexpr double kMostDiagnosedWork = 2e9;

template <class T>
void append_rows(Matrix<T>& all, Matrix<T> part, std::size_t index, std::size_t count) {
  if (count == 1) return static_cast<void>(all = std::move(part));
  if (index == 0) all = Matrix<T>::uninitialized(count * part.rows(), part.cols());
  std::ranges::copy(part.flat(), all.data() + index * part.size());
}

class Gemm {
 public:
  Gemm(Contract contract, std::set<std::string> forms) : contract_(std::move(contract)), forms_(std::move(forms)) {}

  bool takes(const char* form) const { return forms_.contains(form); }
  bool quantizes_a() const { return takes("a") && contract_.a().scaled; }
  /// Only a golden fixture holds B before quantising, and the exact classes have no such B.
  bool keeps_b() const { return takes("b") && contract_.is_fp4_by_fp4(); }

  std::vector<Operand> operands() const {
    const auto shape = [batched = takes("batch")](const char* rows,
                                                  const std::function<std::size_t(const Sizes&)>& cols) {
      return [=](const Sizes& sizes) {
        return batched ? io::Dims{sizes["batch"], sizes[rows], cols(sizes)} : io::Dims{sizes[rows], cols(sizes)};
      };
    };
    const auto codes = [](const ElementFormat& format) {
      return [&format](const Sizes& sizes) { return format.bytes_for(sizes["k"]); };
    };
    const auto blocks = [](const Sizes& sizes) { return sizes["k"] / kBlockSize; };
    const auto along = [](const char* axis) { return [=](const Sizes& sizes) { return sizes[axis]; }; };
    const ElementFormat& a = contract_.a();
    const DType output = dtype_of(contract_.output());
    std::vector<Operand> all;
    const auto add = [&](bool wanted, Operand operand) {
      if (wanted) all.push_back(std::move(operand));
    };
    add(takes("a") || contract_.is_fp4_by_fp4(),
        {"a", Role::activation, a.scaled ? DType::bf16 : dtype_of(a), shape("m", along("k"))});
    add(keeps_b(), {"b", Role::weight, DType::bf16, shape("n", along("k"))});
    add(a.scaled, {"a_q", Role::activation, DType::u8, shape("m", codes(a))});
    add(a.scaled, {"a_scale", Role::activation_scale, DType::u8, shape("m", blocks)});
    add(a.scaled && (takes("a_scale_sh") || takes("b_scale_sh")),
        {"a_scale_sh", Role::activation_scale, DType::u8, shape("m", blocks), "a_scale",
         activation_scale_layout(contract_)});
    add(true, {"b_q", Role::weight, DType::u8, shape("n", codes(contract_.b()))});
    add(true, {"b_scale", Role::weight_scale, DType::u8, shape("n", blocks)});
    add(takes("b_scale_sh"),
        {"b_scale_sh", Role::weight_scale, DType::u8, shape("n", blocks), "b_scale", contract_.scales()});
    add(takes("b_shuffle"),
        {"b_shuffle", Role::weight, DType::u8, shape("n", codes(contract_.b())), "b_q", contract_.weights()});
    add(takes("bias"), {"bias", Role::weight, output, [](const Sizes& sizes) { return io::Dims{sizes["n"]}; }});
    add(true, {"c", Role::output, output, shape("m", along("n"))});
    return all;
  }

  Arrays generate(const Recipe& recipe) const {
    const std::size_t count = std::max<std::size_t>(recipe.sizes["batch"], 1);
    GemmValues all;
    for (std::size_t index = 0; index < count; ++index) {
      GemmValues one =
          gemm_values(contract_, {recipe.sizes, recipe.values, recipe.seed + (index << 40)}, quantizes_a(), keeps_b());
      append_rows(all.a, std::move(one.a), index, count);
      append_rows(all.b, std::move(one.b), index, count);
      append_rows(all.a_q.data, std::move(one.a_q.data), index, count);
      append_rows(all.a_q.scale, std::move(one.a_q.scale), index, count);
      append_rows(all.b_q.data, std::move(one.b_q.data), index, count);
      append_rows(all.b_q.scale, std::move(one.b_q.scale), index, count);
      if (index == 0) all.bias = std::move(one.bias);
    }
    Arrays arrays{{"b_q", Array::of(std::move(all.b_q.data))}, {"b_scale", Array::of(std::move(all.b_q.scale))}};
    if (keeps_b()) arrays["b"] = Array::of(DType::bf16, std::move(all.b));
    if (takes("bias")) arrays["bias"] = packed(contract_.output(), {all.bias.data(), 1, all.bias.size()});
    if (!contract_.a().scaled) {
      arrays["a"] = Array::of(dtype_of(contract_.a()), std::move(all.a_q.data));
      return arrays;
    }
    if (all.a.size() != 0) arrays["a"] = Array::of(DType::bf16, std::move(all.a));
    arrays["a_q"] = Array::of(std::move(all.a_q.data));
    arrays["a_scale"] = Array::of(std::move(all.a_q.scale));
    return arrays;
  }

  Answer expect(const Inputs& inputs, GemmOptions options) const {
    options.bf16_partials = contract_.bf16_partials;
    const auto excuse = [&](auto product) {
      if (contract_.a().scaled && inputs.arrays.contains("a"))
        excuse_nonfinite_rows(inputs["a"].matrix<Bf16>(), product);
      return product;
    };
    if (contract_.output() == kBf16 && !takes("bias") && !takes("batch"))
      return interval_answer("c", excuse(exact_gemm(all_a(inputs), all_b(inputs), options)));
    options.omit_equal_ends = false;
    const std::vector<float> bias = bias_of(inputs);
    const std::size_t count = std::max<std::size_t>(inputs.recipe.sizes["batch"], 1);
    const auto [m, n, k] = inputs.recipe.sizes.mnk();
    Product<float> all;
    for (std::size_t index = 0; index < count; ++index) {
      Product<float> one = gemm_bounds(all_a(inputs).row_range(index * m, m), all_b(inputs).row_range(index * n, n),
                                       {&contract_.output(), bias}, options);
      append_rows(all.nearest, std::move(one.nearest), index, count);
      append_rows(all.lowest, std::move(one.lowest), index, count);
      append_rows(all.highest, std::move(one.highest), index, count);
      append_rows(all.demand, std::move(one.demand), index, count);
      append_rows(all.sums, std::move(one.sums), index, count);
    }
    return interval_answer("c", contract_.output(), excuse(std::move(all)));
  }

  std::optional<diagnose::Diagnosis> diagnose(const Inputs& inputs, const std::vector<Output>& outputs,
                                              const Rerun& rerun) const {
    const auto [m, n, k] = inputs.recipe.sizes.mnk();
    // A's scales may be padded beyond what their layout takes, and then diagnosis cannot read them.
    if (inputs.recipe.sizes["batch"] > 1 || static_cast<double>(m * n * k) > kMostDiagnosedWork ||
        (takes("a_scale_sh") && !fits(contract_.scales(), {m, k / kBlockSize}))) {
      return std::nullopt;
    }
    diagnose::GemmInputs seen{.b = stored(inputs, contract_.b(), n, b_codes(), b_scales()), .bias = bias_of(inputs)};
    if (takes("a_q")) seen.a_quantized = stored(inputs, contract_.a(), m, "a_q", a_scales());
    if (!takes("a_q")) seen.a = unpack_values(a_type(), inputs["a"].matrix());
    const auto c_of = [&](const std::vector<Output>& each) {
      return each.empty() ? std::nullopt : std::optional(unpack_values(contract_.output(), each[0].plain.matrix()));
    };
    return diagnose::diagnose_gemm(
        seen, c_of(outputs)->view(),
        {.convention = &find_convention(contract_.convention),
         .bf16_partials = contract_.bf16_partials,
         .a_format = &contract_.a(),
         .output = &contract_.output()},
        [&](const diagnose::GemmInputs& probe) { return c_of(rerun(inputs_of(probe, inputs))); });
  }

  trace::Trace trace(const TracedCall& call) const {
    const Inputs& inputs = call.inputs;
    const std::size_t m = inputs.recipe.sizes["m"];
    const std::size_t batch = std::max<std::size_t>(inputs.recipe.sizes["batch"], 1);
    const Slice slice = call.slice(0, call.col, contract_.output().bits());
    const auto clears_store = [&](Position at) { return call.clears_store(at.expert * m + at.row, at.col); };
    const std::vector<float> bias = bias_of(inputs);
    const Matrix<float> row = unpack_values(contract_.output(), call.outputs[0].plain.matrix().row_range(call.row, 1));
    return trace_gemm(
        trace::Subject{slice, call.buffers, {call.row % m, call.col, call.row / m}, clears_store, batch > 1},
        {all_a(inputs), all_b(inputs), batch, bias, quantizes_a(), row(0, call.col)});
  }

 private:
  static Array packed(const ElementFormat& type, MatrixView<float> values) {
    return Array::of(dtype_of(type), pack_values(type, values));
  }

  const ElementFormat& a_type() const { return contract_.a().scaled ? kBf16 : contract_.a(); }
  std::string a_scales() const { return takes("a_scale_sh") ? "a_scale_sh" : "a_scale"; }
  std::string b_scales() const { return takes("b_scale_sh") ? "b_scale_sh" : "b_scale"; }
  std::string b_codes() const { return takes("b_shuffle") ? "b_shuffle" : "b_q"; }

  /// The matrices of a batch lie one after another.
  QuantizedView all_a(const Inputs& inputs) const {
    const MatrixView<std::uint8_t> data = inputs[contract_.a().scaled ? "a_q" : "a"].matrix();
    const MatrixView<std::uint8_t> no_scales(data.data(), data.rows(), 0);
    return {data, contract_.a().scaled ? inputs["a_scale"].matrix() : no_scales, &contract_.a()};
  }

  QuantizedView all_b(const Inputs& inputs) const {
    return {inputs["b_q"].matrix(), inputs["b_scale"].matrix(), &contract_.b()};
  }

  std::vector<float> bias_of(const Inputs& inputs) const {
    if (!takes("bias")) return {};
    const Matrix<float> bias = unpack_values(contract_.output(), inputs["bias"].matrix());
    return {bias.flat().begin(), bias.flat().end()};
  }

  diagnose::StoredMatrix stored(const Inputs& inputs, const ElementFormat& format, std::size_t rows,
                                const std::string& codes, const std::string& scales) const {
    return as_stored(format, rows, inputs.recipe.sizes["k"], inputs[codes].bytes,
                     codes == "b_shuffle" ? &contract_.weights() : nullptr, inputs[scales].bytes,
                     scales.ends_with("_sh") ? &contract_.scales() : nullptr);
  }

  /// The probe's own bytes go to the kernel, padding and all. Other layouts are made from them.
  Inputs inputs_of(const diagnose::GemmInputs& probe, const Inputs& original) const {
    Inputs inputs = original;
    std::erase_if(inputs.arrays,
                  [](const auto& each) { return each.first.ends_with("_sh") || each.first == "b_shuffle"; });
    const auto put = [&](const diagnose::StoredMatrix& matrix, const std::string& name, const std::string& scales) {
      Quantized plain = matrix.plain();
      inputs.arrays[name + "_q"] = Array::of(std::move(plain.data));
      inputs.arrays[name + "_scale"] = Array::of(std::move(plain.scale));
      inputs.arrays[scales] = Array::of(Matrix<std::uint8_t>({matrix.scale.data(), 1, matrix.scale.size()}));
    };
    put(probe.b, "b", b_scales());
    if (probe.a_quantized) put(*probe.a_quantized, "a", a_scales());
    if (probe.a.size() != 0) inputs.arrays["a"] = packed(a_type(), probe.a);
    if (!probe.bias.empty())
      inputs.arrays["bias"] = packed(contract_.output(), {probe.bias.data(), 1, probe.bias.size()});
    return inputs;
  }

  Contract contract_;
  std::set<std::string> forms_;
};

/// Each shape has a whole number of tiles past 2^32 bytes, which an offset that wraps lays exactly over the first. The
/// last of each list, with twice the rows, is for kernels that want a power of two.
std::vector<LargeBuffer> large_buffers(std::size_t a_bits, std::size_t b_bits) {
  constexpr std::size_t kLongK = 8192;
  constexpr std::size_t kColumns = 1 << 16;
  constexpr std::size_t kCRows = (std::size_t{1} << 31) / kColumns;
  const std::size_t m = std::bit_ceil((std::size_t{1} << 35) / kLongK / a_bits);
  const std::size_t n = std::bit_ceil((std::size_t{1} << 35) / kLongK / b_bits);
  return {{"A", {{m + 256, 64, kLongK}, {m + 256, 256, kLongK}, {2 * m, 256, kLongK}, {2 * m, 2304, kLongK}}},
          {"B", {{16, n + 256, kLongK}, {256, n + 256, kLongK}, {256, 2 * n, kLongK}}},
          {"C", {{kCRows + 256, kColumns, 256}, {kCRows + 256, kColumns, 1024}, {2 * kCRows, kColumns, 1024}}}};
}

Operation make_gemm(const Contract& contract, const std::set<std::string>& forms) {
  const auto gemm = std::make_shared<const Gemm>(contract, forms);
  const bool takes_scales = gemm->takes("a_scale") || gemm->takes("a_scale_sh");
  if (!contract.a().scaled && (gemm->takes("a_q") || takes_scales))
    throw InputError("--a-format " + contract.a_format +
                     " means that A is not quantised, so the function takes it as a");
  if (gemm->takes("a_q") != takes_scales) throw InputError("a_q goes with a_scale or a_scale_sh, and those with a_q");
  Operation operation{.operands = gemm->operands(),
                      .generate = std::bind_front(&Gemm::generate, gemm),
                      .expect = std::bind_front(&Gemm::expect, gemm),
                      .diagnose = std::bind_front(&Gemm::diagnose, gemm),
                      .trace = std::bind_front(&Gemm::trace, gemm),
                      .parts = {{"a", {trace::Tensor::a}},
                                {"a_q", {trace::Tensor::a, contract.a().bits()}},
                                {"a_scale", {trace::Tensor::a_scale}},
                                {"b_q", {trace::Tensor::b, contract.b().bits()}},
                                {"b_scale", {trace::Tensor::b_scale}},
                                {"bias", {trace::Tensor::bias}}}};
  set_gemm_plan(operation, contract, "mnk");
  if (!gemm->takes("batch")) {
    operation.large_buffers = large_buffers(gemm->takes("a") ? 16 : contract.a().bits(), contract.b().bits());
    return operation;
  }
  operation.axes.push_back({"batch", 1, {2, 5, 9}, {3, 3, 6}});
  std::size_t turn = 0;
  for (auto* list : {&operation.essential_sizes, &operation.value_sizes, &operation.further_sizes}) {
    for (Sizes& sizes : *list) sizes = sizes.with("batch", turn++ == 0 ? 1 : 2 + turn % 2);
  }
  return operation;
}

const Definition kGemm({
    .name = "gemm",
    .tensors = {"a", "a_q", "a_scale", "a_scale_sh", "b_q", "b_shuffle", "b_scale", "b_scale_sh", "bias", "c"},
    .sizes = {"m", "n", "k", "batch"},
    .needs = {{"a", "a_q"}, {"b_q", "b_shuffle"}, {"b_scale", "b_scale_sh"}},
    .signatures = {{"mxv_gemm", {"a", "b_q", "b_shuffle", "b_scale_sh", "c", "m", "n", "k"}},
                   {"mxv_gemm_a4", {"a_q", "a_scale_sh", "b_q", "b_shuffle", "b_scale_sh", "c", "m", "n", "k"}}},
    .fixture_forms = {"a", "b", "b_shuffle", "b_scale_sh"},
    .make = make_gemm,
});

}  // namespace
}  // namespace mxv::operations
