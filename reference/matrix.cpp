#include "reference/matrix.hpp"

#include <cstdlib>

#include "support/memory.hpp"

namespace mxv::reference::detail {

void* allocate_bulk(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  require_memory(static_cast<double>(bytes), "a matrix of that size");
  void* memory = nullptr;
  if (posix_memalign(&memory, kCacheLine, bytes) != 0) throw std::bad_alloc();
  return memory;
}

void free_bulk(void* memory) noexcept { std::free(memory); }

}  // namespace mxv::reference::detail
