// at::Tensor, as a handle to the Python tensor. It accepts more than the real one does, and Python checks the rest.
#pragma once

#include <torch_stand_in/python.h>

// The operators that are both methods and free functions, then those that are only methods.
// clang-format off
#define MXV_TENSOR_FUNCTIONS(_) \
  _(abs) _(add) _(addmm) _(all) _(amax) _(amin) _(any) _(argmax) _(as_strided) _(bitwise_and) _(bitwise_left_shift) \
  _(bitwise_not) _(bitwise_or) _(bitwise_right_shift) _(bitwise_xor) _(bmm) _(ceil) _(clamp) _(clamp_max) \
  _(clamp_min) _(clone) _(constant_pad_nd) _(cumsum) _(detach) _(div) _(eq) _(exp) _(exp2) _(flatten) _(flip) \
  _(floor) _(gather) _(ge) _(gt) _(index_select) _(isnan) _(le) _(log2) _(lt) _(matmul) _(maximum) _(mean) _(minimum) \
  _(mm) _(mul) _(narrow) _(ne) _(neg) _(permute) _(pow) _(repeat_interleave) _(reshape) _(round) _(select) _(sign) \
  _(slice) _(sqrt) _(squeeze) _(sub) _(sum) _(t) _(transpose) _(unflatten) _(unsqueeze) _(where)
#define MXV_TENSOR_METHODS(_) \
  _(contiguous) _(cpu) _(cuda) _(expand) _(expand_as) _(masked_fill) _(max) _(min) _(new_empty) _(new_full) \
  _(new_ones) _(new_zeros) _(pin_memory) _(repeat) _(reshape_as) _(to) _(type_as) _(view) _(view_as)
#define MXV_TENSOR_MUTATORS(_) \
  _(add_) _(clamp_) _(copy_) _(div_) _(fill_) _(masked_fill_) _(mul_) _(normal_) _(resize_) _(squeeze_) _(sub_) \
  _(unsqueeze_) _(zero_)
// clang-format on

#define MXV_PARAMETERS                                                                                           \
  const torch_stand_in::Value &a = {}, const torch_stand_in::Value &b = {}, const torch_stand_in::Value &c = {}, \
                              const torch_stand_in::Value &d = {}, const torch_stand_in::Value &e = {}

namespace at {

using namespace c10;

class Scalar {
 public:
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Scalar(T number) : value_(number) {}
  explicit Scalar(const torch_stand_in::Value& value) : value_(value) {}

  template <class T>
  T to() const {
    if constexpr (std::is_integral_v<T>) return static_cast<T>(value_.integer());
    return static_cast<T>(value_.real());
  }
  int toInt() const { return to<int>(); }
  int64_t toLong() const { return to<int64_t>(); }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }
  bool toBool() const { return to<bool>(); }
  const torch_stand_in::Value& python_value() const { return value_; }

 private:
  torch_stand_in::Value value_;
};

/// A snapshot, which serves to tell whether two tensors share memory.
struct Storage {
  struct Pointer {
    void* get() const { return address; }
    void* address;
  };
  const Pointer& data_ptr() const { return pointer; }
  const void* data() const { return pointer.get(); }
  size_t nbytes() const { return size; }

  Pointer pointer;
  size_t size;
};

class Tensor {
  using Value = torch_stand_in::Value;

 public:
  Tensor() = default;
  static Tensor of(const Value& value) {
    Tensor tensor;
    tensor.value_ = value;
    return tensor;
  }
  const Value& python_value() const { return value_; }

  bool defined() const { return !value_.is_none(); }
  void reset() { value_ = Value(); }
  bool is_same(const Tensor& other) const { return value_.get() == other.value_.get(); }
  /// Serves as an identity only.
  void* unsafeGetTensorImpl() const { return value_.get(); }
  int64_t _version() const { return attribute("_version").integer(); }

  int64_t dim() const { return method("dim").integer(); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const { return defined() ? method("numel").integer() : 0; }
  int64_t size(int64_t dim) const { return method("size", {dim}).integer(); }
  int64_t stride(int64_t dim) const { return method("stride", {dim}).integer(); }
  IntArrayRef sizes() const { return integers(method("size")); }
  IntArrayRef strides() const { return integers(method("stride")); }
  int64_t storage_offset() const { return method("storage_offset").integer(); }
  int64_t element_size() const { return method("element_size").integer(); }
  size_t itemsize() const { return element_size(); }
  size_t nbytes() const { return numel() * element_size(); }
  bool is_contiguous(MemoryFormat = MemoryFormat::Contiguous) const { return method("is_contiguous").integer() != 0; }
  bool is_floating_point() const { return method("is_floating_point").integer() != 0; }
  bool equal(const Tensor& other) const { return method("equal", {other}).integer() != 0; }
  bool requires_grad() const { return false; }

  ScalarType scalar_type() const { return torch_stand_in::scalar_type_of(attribute("dtype")); }
  TypeMeta dtype() const { return {scalar_type()}; }
  bool is_cuda() const { return defined() && attribute("is_cuda").integer() != 0; }
  bool is_cpu() const { return !is_cuda(); }
  Device device() const { return is_cuda() ? kCUDA : kCPU; }
  DeviceIndex get_device() const { return device().index(); }
  Layout layout() const { return kStrided; }
  TensorOptions options() const { return TensorOptions(scalar_type()).device(device()); }

  void* data_ptr() const { return reinterpret_cast<void*>(method("data_ptr").integer()); }
  template <class T>
  T* data_ptr() const {
    constexpr ScalarType wanted = CppTypeToScalarType<std::remove_const_t<T>>::value;
    TORCH_CHECK(scalar_type() == wanted, "expected scalar type ", wanted, " but found ", scalar_type());
    return static_cast<T*>(data_ptr());
  }
  void* mutable_data_ptr() const { return data_ptr(); }
  template <class T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  const void* const_data_ptr() const { return data_ptr(); }
  template <class T>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  T* data() const {
    return data_ptr<T>();
  }

  Storage storage() const {
    const Value place = torch_stand_in::call("storage", {value_});
    return {{reinterpret_cast<void*>(place[0].integer())}, static_cast<size_t>(place[1].integer())};
  }
  bool is_alias_of(const Tensor& other) const { return storage().data() == other.storage().data(); }
  template <class Stream>
  void record_stream(const Stream& /*stream*/) const {}

  std::vector<Tensor> chunk(int64_t count, int64_t dim = 0) const { return tensors(method("chunk", {count, dim})); }
  std::vector<Tensor> split(const Value& sizes, int64_t dim = 0) const {
    return tensors(method("split", {sizes, dim}));
  }
  std::vector<Tensor> unbind(int64_t dim = 0) const { return tensors(method("unbind", {dim})); }

  Scalar item() const { return Scalar(method("item")); }
  template <class T>
  T item() const {
    return item().to<T>();
  }
  Tensor toType(ScalarType type) const { return to(type); }
  Tensor operator[](int64_t index) const { return select(0, index); }
  Tensor index(const Value& indices) const { return of(torch_stand_in::call("get_item", {value_, indices})); }
  const Tensor& index_put_(const Value& indices, const Value& values) const {
    torch_stand_in::call("set_item", {value_, indices, values});
    return *this;
  }

#define MXV_METHOD(name) \
  Tensor name(MXV_PARAMETERS) const { return of(method(#name, {a, b, c, d, e})); }
  MXV_TENSOR_FUNCTIONS(MXV_METHOD)
  MXV_TENSOR_METHODS(MXV_METHOD)
#undef MXV_METHOD

#define MXV_MUTATOR(name)              \
  Tensor& name(MXV_PARAMETERS) const { \
    method(#name, {a, b, c, d, e});    \
    return const_cast<Tensor&>(*this); \
  }
  MXV_TENSOR_MUTATORS(MXV_MUTATOR)
#undef MXV_MUTATOR

  Tensor operator-() const { return neg(); }
  Tensor& operator+=(const Value& other) { return add_(other); }
  Tensor& operator-=(const Value& other) { return sub_(other); }
  Tensor& operator*=(const Value& other) { return mul_(other); }
  Tensor& operator/=(const Value& other) { return div_(other); }

 private:
  Value method(const char* name, std::initializer_list<Value> arguments = {}) const {
    return torch_stand_in::call("method", {name, value_, Value(arguments)});
  }
  Value attribute(const char* name) const { return torch_stand_in::call("attribute", {value_, name}); }
  static std::vector<Tensor> tensors(const Value& sequence) {
    std::vector<Tensor> values;
    for (size_t i = 0; i < sequence.size(); ++i) values.push_back(of(sequence[i]));
    return values;
  }
  static IntArrayRef integers(const Value& sequence) {
    IntArrayRef values;
    for (size_t i = 0; i < sequence.size(); ++i) values.push_back(sequence[i].integer());
    return values;
  }

  Value value_;
};

using TensorBase = Tensor;
using TensorList = ArrayRef<Tensor>;

#define MXV_OPERATOR(op, name)                                                      \
  inline Tensor operator op(const Tensor& a, const Tensor& b) { return a.name(b); } \
  inline Tensor operator op(const Tensor& a, const Scalar& b) { return a.name(b); } \
  inline Tensor operator op(const Scalar& a, const Tensor& b) { return b.new_full(b.sizes(), a).name(b); }
MXV_OPERATOR(+, add)
MXV_OPERATOR(-, sub)
MXV_OPERATOR(*, mul)
MXV_OPERATOR(/, div)
MXV_OPERATOR(&, bitwise_and)
MXV_OPERATOR(|, bitwise_or)
MXV_OPERATOR(==, eq)
MXV_OPERATOR(!=, ne)
MXV_OPERATOR(<, lt)
MXV_OPERATOR(>, gt)
#undef MXV_OPERATOR

inline std::ostream& operator<<(std::ostream& out, const Tensor& tensor) { return out << tensor.python_value().text(); }

}  // namespace at
