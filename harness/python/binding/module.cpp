// mxverify._core. Its types are in ../mxverify/_core.pyi, and what users call is documented beside that.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "diagnose/assertion.hpp"
#include "diagnose/layout.hpp"
#include "diagnose/quant.hpp"
#include "fixtures/exact_operands.hpp"
#include "operations/stored/selection.hpp"
#include "operations/stored/verify.hpp"
#include "support/error.hpp"

namespace mxv::python {
namespace {

using reference::find_convention;
using reference::find_format;
using reference::find_layout;
using reference::FormatRole;
using reference::LayoutRole;

template <class Rows>
std::vector<std::string> names_of(const Rows& rows) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const auto& row : rows) names.emplace_back(row.name);
  return names;
}

void bind_formats(nb::module_& module) {
  module.def("conventions", [] { return names_of(reference::conventions()); });
  module.def("layouts", [] { return names_of(reference::layouts()); });
  module.def("formats", [] {
    std::vector<std::string_view> names;
    for (const reference::ElementFormat* format : reference::formats()) names.push_back(format->name);
    return names;
  });
  module.def("format_bits", [](std::string_view name) { return find_format(name).bits(); });
  module.def("quantize", [](const Values& x, std::string_view convention, std::string_view format) {
    return to_numpy(
        unlocked([&] { return io::quantize(operand_of(x), find_convention(convention).rules, find_format(format)); }));
  });
  module.def("dequantize", [](const CodesAndScales& x, std::string_view format) {
    return to_numpy(
        unlocked([&] { return reference::dequantize({view_of(x.first), view_of(x.second), &find_format(format)}); }));
  });

  using reference::LayoutMap;
  nb::class_<LayoutMap>(module, "LayoutMap")
      .def(nb::new_([](std::string_view name, std::size_t experts, std::size_t rows, std::size_t cols) {
        return LayoutMap(find_layout(name), {rows, cols, experts});
      }))
      .def("stored_shape", &LayoutMap::stored_shape)
      .def(
          "forward",
          [](const LayoutMap& map, const Bytes& x, std::optional<std::uint8_t> pad_byte) {
            return to_numpy(unlocked([&] { return map.forward(view_of(x).flat(), pad_byte); }));
          },
          nb::arg(), nb::arg().none())
      .def("inverse", [](const LayoutMap& map, const Bytes& x) {
        return to_numpy(unlocked([&] { return map.inverse(view_of(x).flat()); }));
      });
}

/// A quantised matrix as a kernel is given it: codes and scales, their format and layouts, and its rows and K.
class Stored {
 public:
  Stored(CodesAndScales bytes, std::string_view format, std::string_view data_layout, std::string_view scale_layout,
         std::size_t rows, std::size_t k)
      : bytes_(std::move(bytes)),
        form_{.rows = rows,
              .k = k,
              .data_layout = &find_layout(data_layout, LayoutRole::weight),
              .scale_layout = &find_layout(scale_layout, LayoutRole::scale),
              .format = &find_format(format)} {}

  /// Row-major. What does not lie so already is rearranged into `spare`.
  reference::QuantizedView plain(reference::Quantized& spare) const {
    return {plain(bytes_.first, *form_.data_layout, form_.data_extent(), spare.data),
            plain(bytes_.second, *form_.scale_layout, form_.scale_extent(), spare.scale), form_.format};
  }

  diagnose::StoredMatrix copy() const {
    diagnose::StoredMatrix stored = form_;
    stored.data.assign(bytes_.first.data(), bytes_.first.data() + bytes_.first.size());
    stored.scale.assign(bytes_.second.data(), bytes_.second.data() + bytes_.second.size());
    return stored;
  }

 private:
  static reference::MatrixView<std::uint8_t> plain(const Bytes& bytes, const reference::Layout& layout,
                                                   reference::Extent extent, reference::Matrix<std::uint8_t>& spare) {
    if (layout.name == reference::kRowMajor && bytes.size() == extent.size()) {
      return {bytes.data(), extent.rows, extent.cols};
    }
    return spare = from_layout(layout, view_of(bytes).flat(), extent);
  }

  CodesAndScales bytes_;
  diagnose::StoredMatrix form_;
};

/// The inputs of a GEMM, whose A is real numbers or already quantised.
struct Gemm {
  std::variant<Values, Stored> a;
  Stored b;
  std::vector<float> bias;
  diagnose::GemmExpectation expectation;

  reference::Product<float> product() const {
    reference::Quantized spare_a, spare_b;
    const reference::GemmOptions options{.threads = 0, .bf16_partials = expectation.bf16_partials};
    const reference::Epilogue epilogue{expectation.output, bias};
    if (const auto* stored = std::get_if<Stored>(&a))
      return gemm_bounds(stored->plain(spare_a), b.plain(spare_b), epilogue, options);
    const io::Operand values = operand_of(std::get<Values>(a));
    auto product = gemm_bounds(io::quantize(values, expectation.convention->rules, *expectation.a_format),
                               b.plain(spare_b), epilogue, options);
    if (expectation.a_format->scaled) excuse_nonfinite_rows(io::to_floats(values), product);
    return product;
  }

  diagnose::GemmInputs inputs() const {
    if (const auto* stored = std::get_if<Stored>(&a))
      return {.a_quantized = stored->copy(), .b = b.copy(), .bias = bias};
    const io::Operand values = operand_of(std::get<Values>(a));
    return {.a = expectation.a_format->scaled ? io::to_floats(values)
                                              : dequantize(io::quantize(values, {}, *expectation.a_format)),
            .b = b.copy(),
            .bias = bias};
  }
};

/// The fields of the Python class Diagnosis.
auto fields_of(const diagnose::Diagnosis& found) {
  return std::tuple(found.as_expected, found.cause(), found.matches(), found.summary + "\n" + explain(found));
}

void bind_judging(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlock;
  nb::class_<Stored>(module, "Stored")
      .def(nb::init<CodesAndScales, std::string_view, std::string_view, std::string_view, std::size_t, std::size_t>());
  nb::class_<Gemm>(module, "Gemm")
      .def(nb::new_([](std::variant<Values, Stored> a, Stored b, const std::vector<Values>& bias,
                       std::string_view convention, std::string_view a_format, std::string_view output,
                       unsigned bf16_partials) {
        const auto values = bias.empty() ? reference::Matrix<float>() : io::to_floats(operand_of(bias.front()));
        return Gemm{std::move(a),
                    std::move(b),
                    {values.flat().begin(), values.flat().end()},
                    {.convention = &find_convention(convention),
                     .bf16_partials = bf16_partials,
                     .a_format = &find_format(a_format, FormatRole::a),
                     .output = &find_format(output, FormatRole::output)}};
      }))
      .def("product",
           [](const Gemm& gemm) {
             reference::Product<float> product = unlocked([&] { return gemm.product(); });
             return nb::make_tuple(to_numpy(std::move(product.nearest)), to_numpy(std::move(product.lowest)),
                                   to_numpy(std::move(product.highest)));
           })
      .def(
          "explain_if_wrong",
          [](const Gemm& gemm, const Values& c) {
            return diagnose::explain_wrong_product(gemm.product(), io::to_floats(operand_of(c)), gemm.expectation,
                                                   [&] { return gemm.inputs(); });
          },
          unlock)
      .def(
          "diagnose",
          [](const Gemm& gemm, const Values& c, bool weight_only, std::string_view activation) {
            diagnose::GemmExpectation expectation = gemm.expectation;
            expectation.weight_only = weight_only;
            if (!activation.empty()) expectation.activation = diagnose::find_activation(activation);
            return fields_of(diagnose::diagnose_gemm(gemm.inputs(), io::to_floats(operand_of(c)), expectation));
          },
          unlock);
  module.def(
      "diagnose_quant",
      [](const Values& x, const Stored& output, std::string_view convention) {
        return fields_of(diagnose_quant(io::to_floats(operand_of(x)), output.copy(), find_convention(convention)));
      },
      unlock);
  module.def(
      "diagnose_layout",
      [](const Bytes& expected, std::size_t experts, const Bytes& actual, const std::vector<std::size_t>& shape,
         std::size_t element_size) {
        const reference::Extent extent{expected.shape(0) / experts, expected.shape(1) / element_size, experts};
        return fields_of(
            diagnose::diagnose_layout(view_of(expected).flat(), extent, view_of(actual).flat(), shape, element_size));
      },
      unlock);
}

/// The fields of the Python class Problem.
nb::tuple fields_of(fixtures::Problem problem) {
  const fixtures::Recipe& recipe = problem.recipe;
  return nb::make_tuple(
      nb::make_tuple(name_of(recipe.values), recipe.seed, recipe.convention, recipe.scale_layout, recipe.weight_layout),
      to_numpy(std::move(problem.a)), to_numpy(std::move(problem.a_q)), to_numpy(std::move(problem.b_q)),
      nb::make_tuple(to_numpy(std::move(problem.a_scale_sh)), to_numpy(std::move(problem.b_shuffle)),
                     to_numpy(std::move(problem.b_scale_sh))));
}

fixtures::Problem problem_of(const operations::StoredCase& stored) {
  const operations::Contract& contract = stored.operation->contract;
  if (stored.operation->name != "gemm" || !contract.is_fp4_by_fp4() || stored.recipe.sizes["batch"] != 0)
    throw InputError(stored.name + " is no GEMM of MXFP4 by MXFP4; open its file with the safetensors package");
  const operations::Inputs inputs = load_inputs(stored, *stored.operation);
  const fixtures::Recipe recipe{stored.recipe.sizes.mnk(), fixtures::find_value_class(stored.recipe.values),
                                stored.recipe.seed,        contract.convention,
                                contract.scale_layout,     contract.weight_layout,
                                stored.recipe.pad_byte};
  using Codes = reference::Matrix<std::uint8_t>;
  return fixtures::make_problem(recipe, reference::Matrix<reference::Bf16>(inputs["a"].matrix<reference::Bf16>()),
                                {Codes(inputs["b_q"].matrix()), Codes(inputs["b_scale"].matrix())});
}

void bind_fixtures(nb::module_& module) {
  module.def("value_classes", [] {
    std::vector<std::string_view> names;
    std::ranges::transform(fixtures::kDefaultValueClasses, std::back_inserter(names),
                           [](fixtures::ValueClass values) { return name_of(values); });
    return names;
  });
  module.def("generate_problem",
             [](std::string_view shape, std::string_view values, std::uint64_t seed, const std::string& convention,
                const std::string& scale_layout, const std::string& weight_layout) {
               const fixtures::Recipe recipe{fixtures::parse_shape(shape),
                                             fixtures::find_value_class(values),
                                             seed,
                                             convention,
                                             scale_layout,
                                             weight_layout};
               return fields_of(unlocked([&] { return generate(recipe); }));
             });
  module.def("exact_operands", [](std::string_view shape, std::string_view a_format, std::string_view b_format,
                                  std::string_view output, bool wide, std::uint64_t seed, std::string_view convention) {
    fixtures::ExactRecipe recipe{fixtures::parse_shape(shape),
                                 &find_format(a_format, FormatRole::a),
                                 &find_format(b_format),
                                 &find_format(output, FormatRole::output),
                                 wide ? fixtures::ExactValues::wide : fixtures::ExactValues::moderate,
                                 seed};
    if (!convention.empty()) recipe.quantizer = find_convention(convention).rules;
    fixtures::ExactOperands operands = unlocked([&] { return exact_operands(recipe); });
    return nb::make_tuple(to_numpy(std::move(operands.a)), to_numpy(std::move(operands.a_q)),
                          to_numpy(std::move(operands.b_q)), operands.bias);
  });
  using Names = std::vector<std::string>;
  module.def("generate_fixtures",
             [](const std::filesystem::path& folder, const Names& shapes, const Names& values, const Names& conventions,
                const Names& scale_layouts, const Names& weight_layouts, std::uint64_t seed) {
               const operations::Selection selection{shapes, values, conventions, scale_layouts, weight_layouts, seed};
               unlocked([&] { generate_fixtures(folder, cases_for(selection)); });
             });
  module.def("verify_fixtures", [](const std::filesystem::path& path) {
    Names faults;
    for (const operations::StoredCase& stored : operations::read_manifest(path)) {
      std::ranges::copy(unlocked([&] { return verify(stored); }), std::back_inserter(faults));
    }
    return faults;
  });
  module.def("load_fixtures", [](const std::filesystem::path& path) {
    nb::dict problems;
    for (const operations::StoredCase& stored : operations::read_manifest(path))
      problems[stored.name.c_str()] = fields_of(problem_of(stored));
    return problems;
  });
}

}  // namespace

NB_MODULE(_core, module) {
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  bind_formats(module);
  bind_judging(module);
  bind_fixtures(module);
}

}  // namespace mxv::python
