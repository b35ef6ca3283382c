#include "io/source.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "support/descriptor.hpp"
#include "support/error.hpp"

namespace mxv::io {
namespace {

/// Open only for a moment, so that a checkpoint may have more shards than a process has descriptors.
class OpenFile {
 public:
  explicit OpenFile(const std::filesystem::path& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (!descriptor_.is_open()) throw InputError(std::generic_category().message(errno));
  }

  std::size_t size() const {
    struct stat status{};
    if (fstat(descriptor_.number(), &status) != 0 || !S_ISREG(status.st_mode))
      throw InputError("it is not a regular file");
    return status.st_size;
  }

  Bytes map(std::size_t offset, std::size_t size) const {
    if (offset + size > this->size()) throw InputError("it shrank while it was being read");
    const std::size_t lead = offset % sysconf(_SC_PAGESIZE);
    const std::size_t length = lead + size;
    void* address =
        mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor_.number(), static_cast<off_t>(offset - lead));
    if (address == MAP_FAILED) {
      const std::string cause = std::generic_category().message(errno);
      throw InputError(fmt::format("cannot map {} bytes: {}", size, cause));
    }
    return {{static_cast<const std::byte*>(address) + lead, size},
            std::shared_ptr<void>(address, [length](void* mapped) { munmap(mapped, length); })};
  }

 private:
  Descriptor descriptor_;
};

}  // namespace

Bytes Bytes::owning(std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return {*owner, owner};
}

Source::Source(const Bytes& bytes)
    : Source(bytes.span.size(), [bytes](std::size_t offset, std::size_t size) {
        return Bytes{bytes.span.subspan(offset, size), bytes.owner};
      }) {}

Source Source::of_file(const std::filesystem::path& path) {
  return {OpenFile(path).size(),
          [path](std::size_t offset, std::size_t size) { return OpenFile(path).map(offset, size); }};
}

Source Source::part(std::size_t offset, std::size_t size) const {
  if (offset > size_ || size > size_ - offset) {
    throw InputError(fmt::format(
        "it is truncated or damaged: {} bytes are needed at offset {}, but there are {} in all", size, offset, size_));
  }
  Source part = *this;
  part.offset_ += offset;
  part.size_ = size;
  return part;
}

std::size_t checked_sum(std::size_t a, std::size_t b) {
  std::size_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw InputError("a size is absurdly large");
  return sum;
}

std::size_t checked_product(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw InputError("a size is absurdly large");
  return product;
}

}  // namespace mxv::io
