// Calls from the stand-in into mxverify_torch/extensions/cpp_calls.py, which has the real torch do the work.
#pragma once

#include <Python.h>
#include <torch_stand_in/options.h>

#include <memory>
#include <type_traits>

namespace torch_stand_in {

class InterpreterLock {
 public:
  InterpreterLock() : state_(PyGILState_Ensure()) {}
  InterpreterLock(const InterpreterLock&) = delete;
  ~InterpreterLock() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

class Value;
inline Value call(const char* function, std::initializer_list<Value> arguments = {});

/// A Python object. Whatever torch's functions take converts to one, and a default one is None.
class Value {
 public:
  Value() = default;
  Value(std::nullopt_t) {}
  Value(const char* text) : Value(make(PyUnicode_FromString, text)) {}
  Value(const std::string& text) : Value(text.c_str()) {}
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Value(T number) : Value(of_number(number)) {}
  template <class T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}
  template <class T, class = decltype(std::declval<const T&>().python_value())>
  Value(const T& wrapper) : Value(wrapper.python_value()) {}
  Value(std::initializer_list<Value> items) : Value(list_of(items)) {}
  template <class T>
  Value(const std::vector<T>& items) : Value(list_of(items)) {}
  template <class T, size_t N>
  Value(const std::array<T, N>& items) : Value(list_of(items)) {}
  Value(c10::ScalarType type) : Value(call("constant", {c10::kScalarTypes[int(type)].python_name})) {}
  Value(c10::TypeMeta type) : Value(type.type) {}
  Value(c10::MemoryFormat format)
      : Value(call("constant", {format == c10::MemoryFormat::Contiguous ? "contiguous_format" : "preserve_format"})) {}
  Value(const c10::TensorOptions& options)
      : Value(call("options", {options.given_type, options.given_device ? Value(options.device().str()) : Value()})) {}
  Value(c10::Device device) : Value(c10::TensorOptions(device)) {}
  Value(c10::DeviceType device) : Value(c10::TensorOptions(device)) {}

  /// Takes over the new reference that `function` returns, and turns its failure into an exception.
  template <class Function, class... Arguments>
  static Value make(Function function, Arguments... arguments) {
    const InterpreterLock lock;
    PyObject* object = function(arguments...);
    if (object == nullptr) throw c10::Error(take_error());
    Value value;
    value.object_.reset(object, release);
    return value;
  }
  static Value borrow(PyObject* object) {
    return make([object] { return Py_NewRef(object); });
  }

  PyObject* get() const { return object_ ? object_.get() : Py_None; }
  bool is_none() const { return get() == Py_None; }
  int64_t integer() const { return read(PyLong_AsLongLong, make(PyNumber_Long, get())); }
  double real() const { return read(PyFloat_AsDouble, make(PyNumber_Float, get())); }
  std::string text() const { return read(PyUnicode_AsUTF8, call("text", {*this})); }
  size_t size() const { return read(PyObject_Length, *this); }
  Value operator[](size_t index) const { return make(PySequence_GetItem, get(), index); }

 private:
  static void release(PyObject* object) {
    if (Py_IsInitialized() == 0) return;
    const InterpreterLock lock;
    Py_DecRef(object);
  }

  static std::string take_error() {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    Py_DecRef(type);
    Py_DecRef(traceback);
    return make([error] { return error; }).text();
  }

  template <class Result>
  static Result read(Result (*function)(PyObject*), const Value& value) {
    const InterpreterLock lock;
    return function(value.get());
  }

  template <class T>
  static Value of_number(T number) {
    if constexpr (std::is_same_v<T, bool>) return make(PyBool_FromLong, number);
    if constexpr (std::is_integral_v<T>) return make(PyLong_FromLongLong, static_cast<long long>(number));
    return make(PyFloat_FromDouble, static_cast<double>(number));
  }

  template <class Items>
  static Value list_of(const Items& items) {
    const InterpreterLock lock;
    Value list = make(PyList_New, 0);
    for (const auto& item : items) PyList_Append(list.get(), Value(item).get());
    return list;
  }

  std::shared_ptr<PyObject> object_;
};

inline Value call(const char* function, std::initializer_list<Value> arguments) {
  const Value module = Value::make(PyImport_ImportModule, "mxverify_torch.extensions.cpp_calls");
  const Value callee = Value::make(PyObject_GetAttrString, module.get(), function);
  return Value::make(PyObject_CallObject, callee.get(), Value::make(PyList_AsTuple, Value(arguments).get()).get());
}

inline c10::ScalarType scalar_type_of(const Value& dtype) {
  const std::string name = dtype.text();
  for (int type = 0; type < int(c10::ScalarType::Undefined); ++type) {
    if (name == c10::kScalarTypes[type].python_name) return c10::ScalarType(type);
  }
  return c10::ScalarType::Undefined;
}

}  // namespace torch_stand_in
