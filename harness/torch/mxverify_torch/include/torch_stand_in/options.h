// Sizes, devices and TensorOptions.
#pragma once

#include <torch_stand_in/scalar_types.h>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

namespace c10 {

using std::make_optional;
using std::nullopt;
using std::optional;

/// Unlike torch's, it owns its elements, so it cannot dangle.
template <class T>
struct ArrayRef : std::vector<T> {
  ArrayRef() = default;
  ArrayRef(const T& only) : std::vector<T>(1, only) {}
  ArrayRef(const T* data, size_t size) : std::vector<T>(data, data + size) {}
  ArrayRef(std::initializer_list<T> values) : std::vector<T>(values) {}
  ArrayRef(const std::vector<T>& values) : std::vector<T>(values) {}
  template <size_t N>
  ArrayRef(const std::array<T, N>& values) : ArrayRef(values.data(), N) {}
  template <size_t N>
  ArrayRef(const T (&values)[N]) : ArrayRef(values, N) {}

  std::vector<T> vec() const { return *this; }
  bool equals(const ArrayRef& other) const { return *this == other; }
  ArrayRef slice(size_t start, size_t count) const { return ArrayRef(this->data() + start, count); }
  ArrayRef slice(size_t start) const { return slice(start, this->size() - start); }
};
using IntArrayRef = ArrayRef<int64_t>;

template <class T>
std::ostream& operator<<(std::ostream& out, const ArrayRef<T>& values) {
  out << '[';
  for (size_t i = 0; i < values.size(); ++i) out << (i > 0 ? ", " : "") << values[i];
  return out << ']';
}

enum class DeviceType { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU;
constexpr DeviceType kCUDA = DeviceType::CUDA;
using DeviceIndex = int8_t;

/// There is one GPU, so the index never matters.
class Device {
 public:
  Device(DeviceType type, int64_t /*index*/ = -1) : type_(type) {}
  Device(const std::string& name) : type_(name == "cpu" ? kCPU : kCUDA) {}

  DeviceType type() const { return type_; }
  DeviceIndex index() const { return is_cuda() ? 0 : -1; }
  bool has_index() const { return is_cuda(); }
  bool is_cuda() const { return type_ == kCUDA; }
  bool is_cpu() const { return type_ == kCPU; }
  std::string str() const { return is_cuda() ? "cuda:0" : "cpu"; }
  bool operator==(const Device& other) const { return type_ == other.type_; }
  bool operator!=(const Device& other) const { return type_ != other.type_; }

 private:
  DeviceType type_;
};

inline std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.str(); }

struct DeviceGuard {
  DeviceGuard() = default;
  template <class AnyDevice>
  explicit DeviceGuard(const AnyDevice& /*device*/) {}
  void set_index(int64_t /*index*/) {}
};
using OptionalDeviceGuard = DeviceGuard;

enum class Layout { Strided };
constexpr Layout kStrided = Layout::Strided;
enum class MemoryFormat { Contiguous, Preserve };

/// What `Tensor::dtype` gives.
struct TypeMeta {
  ScalarType type;
  operator ScalarType() const { return type; }
  ScalarType toScalarType() const { return type; }
  size_t itemsize() const { return elementSize(type); }
  const char* name() const { return toString(type); }
};

struct TensorOptions {
  TensorOptions() = default;
  TensorOptions(ScalarType type) : given_type(type) {}
  TensorOptions(TypeMeta type) : given_type(type) {}
  TensorOptions(Device device) : given_device(device) {}
  TensorOptions(DeviceType device) : given_device(device) {}

  TensorOptions dtype(ScalarType type) const { return with(&TensorOptions::given_type, type); }
  template <class T>
  TensorOptions dtype() const {
    return dtype(CppTypeToScalarType<T>::value);
  }
  TensorOptions device(Device device) const { return with(&TensorOptions::given_device, device); }
  TensorOptions device(DeviceType type, int64_t /*index*/ = -1) const { return device(Device(type)); }
  TensorOptions device(const char* name) const { return device(Device(name)); }
  TensorOptions layout(Layout) const { return *this; }
  TensorOptions memory_format(MemoryFormat) const { return *this; }
  TensorOptions requires_grad(bool) const { return *this; }
  TensorOptions pinned_memory(bool) const { return *this; }

  TypeMeta dtype() const { return {given_type.value_or(kFloat)}; }
  Device device() const { return given_device.value_or(kCPU); }

  optional<ScalarType> given_type;
  optional<Device> given_device;

 private:
  template <class T>
  TensorOptions with(optional<T> TensorOptions::* member, T value) const {
    TensorOptions changed = *this;
    changed.*member = value;
    return changed;
  }
};

inline TensorOptions dtype(ScalarType type) { return type; }
template <class T>
TensorOptions dtype() {
  return CppTypeToScalarType<T>::value;
}
inline TensorOptions device(Device device) { return device; }
inline TensorOptions requires_grad(bool = true) { return {}; }

}  // namespace c10

namespace caffe2 {
using c10::TypeMeta;
}
