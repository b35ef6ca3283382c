#include "worker/protocol/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace mxv::worker {

SharedMemory::SharedMemory() : file_(memfd_create("mxverify", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  if (!file_.is_open()) throw_errno("cannot make shared memory");
  fcntl(descriptor(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL);
}

SharedMemory::~SharedMemory() {
  if (mapping_ != nullptr) munmap(mapping_, size_);
}

void SharedMemory::clear() { madvise(mapping_, size_, MADV_REMOVE); }

uint8_t* SharedMemory::map(std::size_t size) {
  if (size > size_) {
    // Untouched pages cost nothing, and generous steps keep the touched ones mapped.
    constexpr std::size_t kStep = 32 << 20;
    size = (size + kStep - 1) / kStep * kStep;
    struct stat status{};
    if (fstat(descriptor(), &status) != 0 ||
        (static_cast<std::size_t>(status.st_size) < size && ftruncate(descriptor(), static_cast<off_t>(size)) != 0)) {
      throw_errno("cannot grow shared memory");
    }
    void* larger = mmap(nullptr, size, writable_ ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, descriptor(), 0);
    if (larger == MAP_FAILED) throw_errno("cannot map shared memory");
    if (mapping_ != nullptr) munmap(mapping_, size_);
    mapping_ = larger;
    size_ = size;
  }
  return static_cast<uint8_t*>(mapping_);
}

}  // namespace mxv::worker
