#pragma once

#include <cstddef>
#include <cstdint>

#include "support/descriptor.hpp"

namespace mxv::worker {

/// Memory that two processes map. It only grows, so neither can take pages from under the other.
class SharedMemory {
 public:
  /// New and empty.
  SharedMemory();
  /// Another process's.
  SharedMemory(Descriptor file, bool writable) : file_(std::move(file)), writable_(writable) {}
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  int descriptor() const { return file_.number(); }

  /// At least `size` bytes. Growing moves them.
  uint8_t* map(std::size_t size);
  /// Makes it all zeros, which take no memory.
  void clear();

 private:
  Descriptor file_;
  bool writable_ = true;
  void* mapping_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace mxv::worker
