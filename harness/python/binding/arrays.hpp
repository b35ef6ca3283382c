// Between NumPy arrays and the model's matrices, without copies. The Python side hands everything over as bytes.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "io/operands.hpp"

namespace mxv::python {

namespace nb = nanobind;

template <class T, int kAxes>
using Input = nb::ndarray<const T, nb::ndim<kAxes>, nb::c_contig, nb::device::cpu>;

/// A matrix of bytes.
using Bytes = Input<std::uint8_t, 2>;

using CodesAndScales = std::pair<Bytes, Bytes>;
/// The bytes of a matrix of real numbers, and the name of their type.
using Values = std::pair<Bytes, std::string>;

inline reference::MatrixView<std::uint8_t> view_of(const Bytes& bytes) {
  return {bytes.data(), bytes.shape(0), bytes.shape(1)};
}

inline io::Operand operand_of(const Values& values) {
  const io::DType dtype = io::parse_dtype(values.second);
  const auto bytes = view_of(values.first);
  return {dtype, {bytes.rows(), bytes.cols() / io::size_of(dtype)}, {std::as_bytes(bytes.flat()), nullptr}};
}

/// The array takes the matrix over. bf16 comes out as its bits.
template <class T>
nb::object to_numpy(reference::Matrix<T> matrix) {
  using Element = std::conditional_t<std::is_same_v<T, reference::Bf16>, std::uint16_t, T>;
  auto* owned = new reference::Matrix<T>(std::move(matrix));
  const nb::capsule owner(owned, [](void* pointer) noexcept { delete static_cast<reference::Matrix<T>*>(pointer); });
  return nb::ndarray<nb::numpy, Element>(owned->data(), {owned->rows(), owned->cols()}, owner).cast();
}

inline nb::tuple to_numpy(reference::Quantized matrix) {
  return nb::make_tuple(to_numpy(std::move(matrix.data)), to_numpy(std::move(matrix.scale)));
}

/// Lets other Python threads run while `work` does.
template <class Work>
auto unlocked(Work work) {
  const nb::gil_scoped_release release;
  return work();
}

}  // namespace mxv::python
