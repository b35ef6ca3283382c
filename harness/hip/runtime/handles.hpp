#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "hip/runtime/error.hpp"

namespace mxv::hip {

/// The objects that a program holds by `Handle`. A stale or made-up handle is an error, never a crash.
template <class Handle, class Object>
class Handles {
 public:
  Handle add(Object object) {
    objects_.push_back(std::make_shared<Object>(std::move(object)));
    return reinterpret_cast<Handle>(objects_.back().get());
  }

  std::shared_ptr<Object> at(Handle handle) const { return *find(handle); }
  void remove(Handle handle) { objects_.erase(find(handle)); }

  /// Oldest first.
  std::vector<std::shared_ptr<Object>> all() const { return objects_; }

 private:
  auto find(Handle handle) const {
    const auto found =
        std::ranges::find(objects_, reinterpret_cast<Object*>(handle), [](auto& each) { return each.get(); });
    require(found != objects_.end(), hipErrorInvalidHandle);
    return found;
  }

  std::vector<std::shared_ptr<Object>> objects_;
};

}  // namespace mxv::hip
