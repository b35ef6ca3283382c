#pragma once

#include <cstddef>
#include <utility>

namespace mxv::sanitizer {

/// Shared ownership within one thread. The atomic counts of std::shared_ptr are too slow for every LDS access.
template <class T>
class Counted {
 public:
  Counted() = default;
  explicit Counted(T value) : node_(new Node{1, std::move(value)}) {}
  Counted(const Counted& other) : node_(other.node_) {
    if (node_ != nullptr) ++node_->owners;
  }
  Counted(Counted&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Counted& operator=(Counted other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Counted() {
    if (node_ != nullptr && --node_->owners == 0) delete node_;
  }

  explicit operator bool() const { return node_ != nullptr; }
  T& operator*() const { return node_->value; }
  T* operator->() const { return &node_->value; }
  bool operator==(const Counted&) const = default;

 private:
  struct Node {
    std::size_t owners;
    T value;
  };

  Node* node_ = nullptr;
};

}  // namespace mxv::sanitizer
