#include "reference/matrix.hpp"

#include <sys/mman.h>

#include <cstdlib>

namespace mxv::reference::detail {

void* allocate_bulk(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  // Smaller blocks are recycled by malloc, and in a virtual machine a fresh huge page can cost more than small ones.
  const bool huge = bytes >= 16 * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, bytes) != 0) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void free_bulk(void* memory) noexcept { std::free(memory); }

}  // namespace mxv::reference::detail
