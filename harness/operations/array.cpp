#include "operations/array.hpp"

#include <sys/mman.h>

namespace mxv::operations {

Array Array::sparse(io::DType dtype, io::Dims shape, std::vector<std::size_t> held,
                    const std::function<void(std::size_t index, std::uint8_t* to)>& fill) {
  const std::size_t size = io::element_count(shape) * size_of(dtype);
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> owner(pages, [size](void* start) { munmap(start, size); });
  madvise(pages, size, MADV_NOHUGEPAGE);
  auto* bytes = static_cast<std::uint8_t*>(pages);
  for (const std::size_t index : held) fill(index, bytes + index * (size / shape[0]));
  return {dtype, std::move(shape), {bytes, size}, owner, std::move(held)};
}

}  // namespace mxv::operations
