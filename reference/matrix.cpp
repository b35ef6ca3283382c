#include "reference/matrix.hpp"

#include <cstdlib>
#include <new>

#include "support/memory.hpp"

namespace mxv::reference::detail {

void* allocate_bulk(std::size_t rows, std::size_t cols, std::size_t element_size) {
  constexpr std::size_t kCacheLine = 64;
  require_memory(static_cast<double>(rows) * static_cast<double>(cols) * static_cast<double>(element_size),
                 "a matrix of that size");
  const std::size_t bytes = rows * cols * element_size;
  if (bytes == 0) return nullptr;
  void* memory = nullptr;
  if (posix_memalign(&memory, kCacheLine, bytes) != 0) throw std::bad_alloc();
  return memory;
}

void free_bulk(void* memory) noexcept { std::free(memory); }

}  // namespace mxv::reference::detail
