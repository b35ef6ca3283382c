#include "operations/answer.hpp"

#include <fmt/core.h>

#include <numeric>

#include "reference/judge.hpp"

namespace mxv::operations {
namespace {

using namespace reference;

MatrixView<Bf16> values_of(const Output& output, const ElementFormat& /*type*/, Matrix<Bf16>& /*room*/) {
  return output.plain.matrix<Bf16>();
}
MatrixView<float> values_of(const Output& output, const ElementFormat& type, Matrix<float>& room) {
  return room = unpack_values(type, output.plain.matrix());
}

std::string text_of(Bf16 value) { return fmt::format("{} ({:#06x})", to_float(value), value.bits); }
std::string text_of(float value) { return fmt::format("{}", value); }

template <class Value>
Matrix<Bf16> rounded(MatrixView<Value> values) {
  auto result = Matrix<Bf16>::uninitialized(values.rows(), values.cols());
  std::ranges::transform(values.flat(), result.data(), [](Value value) { return to_bf16(to_float(value)); });
  return result;
}

template <class Value>
Marking mark(std::string name, const ElementFormat& type, const Product<Value>& product, const Output& output) {
  const auto room = std::make_shared<Matrix<Value>>();
  const MatrixView<Value> actual = values_of(output, type, *room);
  const auto judgement = judge(product, actual, 0);
  const std::size_t width = type.bytes_for(1);
  name.front() = static_cast<char>(std::toupper(name.front()));
  return {.rows = actual.rows(),
          .cols = actual.cols(),
          .judged = judgement.outputs - judgement.excused,
          .judged_exactly = judgement.exact,
          // Where NaN is an allowed answer, the poison passes for one.
          .plainly_right = judgement.passed() && output.states.empty() && judgement.exact == judgement.outputs,
          .is_close = judgement.is_close(),
          .at =
              [&product, &output, room, actual, width](std::size_t row, std::size_t col) {
                const Value value = actual(row, col);
                const bool is_right = product.allowed(row, col).accepts(value);
                const std::size_t byte = (row * actual.cols() + col) * width;
                return Element{is_right ? diagnose::Cell::right : diagnose::wrong_cell(value),
                               output.state_of(byte, width),
                               (!is_right || std::isnan(to_float(value))) && output.holds_poison(byte, width)};
              },
          .describe =
              [&product, room, actual, name](std::size_t row, std::size_t col) {
                const Interval<Value> allowed = product.allowed(row, col);
                const bool is_range = allowed.demand != Demand::nan && allowed.lowest != allowed.highest;
                return fmt::format(
                    "{}[{}, {}] is {}, expected {}", name, row, col, text_of(actual(row, col)),
                    is_range ? text_of(allowed.lowest) + " to " + text_of(allowed.highest) : text_of(allowed.nearest));
              }};
}

/// Floats are stored as they are. Each is a value of the output's type.
template <class Value>
std::vector<std::pair<std::string, io::Tensor>> tensors_of(const std::string& name, const Product<Value>& product) {
  const io::DType dtype = std::is_same_v<Value, Bf16> ? io::DType::bf16 : io::DType::f32;
  const io::Dims shape{product.nearest.rows(), product.nearest.cols()};
  std::vector<std::pair<std::string, io::Tensor>> tensors{
      {name, io::Tensor::borrow(dtype, shape, product.nearest.flat())},
      {name + "_lowest",
       io::Tensor::borrow(dtype, shape, (product.has_ends() ? product.lowest : product.nearest).flat())},
      {name + "_highest",
       io::Tensor::borrow(dtype, shape, (product.has_ends() ? product.highest : product.nearest).flat())},
      {name + "_demand", io::Tensor::borrow(io::DType::u8, shape, product.demand.flat())}};
  if (product.sums.size() == 0) return tensors;
  const io::Tensor sums = io::Tensor::borrow(io::DType::f64, {shape[0], shape[1], 3}, product.sums.flat());
  tensors.emplace_back(name + "_exact", sums.at(2, offsetof(Sums, sum) / sizeof(double)));
  tensors.emplace_back(name + "_magnitude", sums.at(2, offsetof(Sums, magnitude) / sizeof(double)));
  tensors.emplace_back(name + "_error", sums.at(2, offsetof(Sums, error) / sizeof(double)));
  return tensors;
}

template <class Value>
Answer answer_of(const std::string& name, const ElementFormat& type, Product<Value> intervals) {
  const auto product = std::make_shared<const Product<Value>>(std::move(intervals));
  return {[=](const std::vector<Output>& outputs) { return mark(name, type, *product, outputs.at(0)); },
          [=] { return tensors_of(name, *product); },
          [=](const std::vector<Output>& outputs) {
            Matrix<Value> room;
            return std::array{rounded(product->nearest.view()), rounded(values_of(outputs.at(0), type, room))};
          }};
}

}  // namespace

std::uint8_t Output::state_of(std::size_t first, std::size_t count) const {
  return states.empty() ? 0 : std::reduce(&states[first], &states[first] + count, 0, std::bit_or());
}

Answer interval_answer(const std::string& name, ExactProduct product) {
  return answer_of(name, kBf16, std::move(product));
}

Answer interval_answer(const std::string& name, const ElementFormat& type, Product<float> product) {
  return answer_of(name, type, std::move(product));
}

}  // namespace mxv::operations
