// Binds the functions that `load_inline` is told to export, if they take only tensors and numbers. pybind11 would take
// longer to compile than most kernels. Any other function does not compile here, and gets pybind11 in a second build.
#pragma once

#include <torch_stand_in/functions.h>

#include <limits>
#include <map>
#include <set>
#include <tuple>

namespace torch_stand_in {

/// False unless `object` is a T, as pybind11 would judge it.
template <class T>
bool convert(PyObject* object, T& to) {
  static_assert(std::is_same_v<T, at::Tensor> || std::is_arithmetic_v<T>);
  if constexpr (std::is_same_v<T, at::Tensor>) {
    to = at::Tensor::of(Value::borrow(object));
    const Value torch = Value::make(PyImport_ImportModule, "torch");
    return PyObject_IsInstance(object, Value::make(PyObject_GetAttrString, torch.get(), "Tensor").get()) == 1;
  } else if constexpr (std::is_same_v<T, bool>) {
    to = PyObject_IsTrue(object) == 1;
    return object == Py_None || PyNumber_Check(object) == 1;
  } else if constexpr (std::is_floating_point_v<T>) {
    to = static_cast<T>(PyFloat_AsDouble(object));
    return PyErr_Occurred() == nullptr;
  } else {
    static_assert(sizeof(T) > 1);
    if (PyFloat_Check(object) || PyNumber_Check(object) != 1) return false;
    const Value number = Value::make(PyNumber_Long, object);
    const auto wide =
        std::get<std::is_signed_v<T>>(std::tuple(PyLong_AsUnsignedLongLong, PyLong_AsLongLong))(number.get());
    to = static_cast<T>(wide);
    return PyErr_Occurred() == nullptr && to == wide;
  }
}

template <class T>
bool convert(PyObject* object, std::optional<T>& to) {
  return object == Py_None || convert(object, to.emplace());
}

template <class Result, class... Parameters>
PyObject* call_plainly(PyObject* address, PyObject* const* arguments, Py_ssize_t count) {
  const auto function = reinterpret_cast<Result (*)(Parameters...)>(PyLong_AsVoidPtr(address));
  try {
    std::tuple<std::decay_t<Parameters>...> values;
    const auto convert_all = [&](auto&... each) { return (convert(*arguments++, each) && ...); };
    if (count != sizeof...(Parameters) || !std::apply(convert_all, values))
      return PyErr_Format(PyExc_TypeError, "incompatible function arguments");
    if constexpr (std::is_void_v<Result>) {
      std::apply(function, values);
      return Py_NewRef(Py_None);
    } else {
      static_assert(std::is_arithmetic_v<Result> || std::is_same_v<Result, at::Tensor> ||
                    std::is_same_v<Result, std::vector<at::Tensor>>);
      return Py_NewRef(Value(std::apply(function, values)).get());
    }
  } catch (const std::exception& error) {
    return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  } catch (...) {
    return PyErr_Format(PyExc_RuntimeError, "an unknown exception was thrown");
  }
}

struct PlainModule {
  PyObject* object;

  template <class Result, class... Parameters>
  void def(const char* name, Result (*function)(Parameters...)) {
    auto* method =
        new PyMethodDef{name, reinterpret_cast<PyCFunction>(call_plainly<Result, Parameters...>), METH_FASTCALL};
    PyModule_AddObject(object, name, PyCFunction_New(method, PyLong_FromVoidPtr(reinterpret_cast<void*>(function))));
  }
};

}  // namespace torch_stand_in

namespace torch {

template <class Function>
Function* wrap_pybind_function(Function* function) {
  return function;
}

}  // namespace torch

#define MXV_PLAIN_MODULE(name, m)                                               \
  static void fill_module(torch_stand_in::PlainModule);                         \
  extern "C" __attribute__((visibility("default"))) PyObject* PyInit_##name() { \
    static PyModuleDef definition{PyModuleDef_HEAD_INIT, #name, nullptr, -1};   \
    PyObject* module = PyModule_Create(&definition);                            \
    fill_module({module});                                                      \
    return module;                                                              \
  }                                                                             \
  static void fill_module(torch_stand_in::PlainModule m)
#define PYBIND11_MODULE(name, m) MXV_PLAIN_MODULE(name, m)
