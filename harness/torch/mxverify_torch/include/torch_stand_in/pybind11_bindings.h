// Passes the stand-in's types to and from Python, for PYBIND11_MODULE and TORCH_LIBRARY.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <torch_stand_in/functions.h>

namespace py = pybind11;

namespace pybind11::detail {

inline bool is_torch(handle object, const char* type) {
  return isinstance(object, module_::import("torch").attr(type));
}

template <>
struct type_caster<at::Tensor> {
  PYBIND11_TYPE_CASTER(at::Tensor, const_name("torch.Tensor"));
  bool load(handle source, bool /*convert*/) {
    value = at::Tensor::of(torch_stand_in::Value::borrow(source.ptr()));
    return is_torch(source, "Tensor");
  }
  static handle cast(const at::Tensor& tensor, return_value_policy, handle) {
    return handle(tensor.python_value().get()).inc_ref();
  }
};

template <>
struct type_caster<at::ScalarType> {
  PYBIND11_TYPE_CASTER(at::ScalarType, const_name("torch.dtype"));
  bool load(handle source, bool /*convert*/) {
    value = torch_stand_in::scalar_type_of(torch_stand_in::Value::borrow(source.ptr()));
    return is_torch(source, "dtype");
  }
  static handle cast(at::ScalarType type, return_value_policy, handle) {
    return handle(torch_stand_in::Value(type).get()).inc_ref();
  }
};

template <class T>
struct type_caster<c10::ArrayRef<T>> : list_caster<c10::ArrayRef<T>, T> {};

}  // namespace pybind11::detail

namespace c10 {
enum class DispatchKey { CPU, CUDA, CompositeExplicitAutograd };
}

namespace torch {

template <class Function>
Function&& wrap_pybind_function(Function&& function) {
  return std::forward<Function>(function);
}

class Library {
 public:
  Library(const char* name, void (*fill)(Library&), bool is_for_gpu = true) : name_(name) {
    const torch_stand_in::InterpreterLock lock;
    if (is_for_gpu) fill(*this);
  }

  Library& def(const char* /*schema*/) { return *this; }
  template <class Function>
  Library& def(const char* schema, Function function) {
    const py::cpp_function callable(function);
    torch_stand_in::call("define_operator", {name_, schema, torch_stand_in::Value::borrow(callable.ptr())});
    return *this;
  }
  template <class Function>
  Library& impl(const char* name, Function function) {
    return def(name, function);
  }
  template <class Key, class Function>
  Library& impl(const char* name, Key key, Function function) {
    return key == Key::CPU ? *this : def(name, function);
  }

 private:
  const char* name_;
};

}  // namespace torch

#define MXV_LIBRARY_WITH_ID(name, key, m, id)                                                                \
  static void torch_library_fill_##id(torch::Library&);                                                      \
  static const torch::Library torch_library_##id(#name, torch_library_fill_##id,                             \
                                                 std::string(#key) != "CPU" && std::string(#key) != "Meta"); \
  static void torch_library_fill_##id(torch::Library& m)
#define MXV_LIBRARY(name, key, m, id) MXV_LIBRARY_WITH_ID(name, key, m, id)
#define TORCH_LIBRARY_IMPL(name, key, m) MXV_LIBRARY(name, key, m, __COUNTER__)
#define TORCH_LIBRARY(name, m) TORCH_LIBRARY_IMPL(name, CUDA, m)
#define TORCH_LIBRARY_FRAGMENT TORCH_LIBRARY
#define TORCH_FN(function) function
