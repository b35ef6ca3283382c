#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace mxv::worker {

/// A call into a GPU's runtime failed. After a kernel's fault every call does.
class DriverError : public std::runtime_error {
 public:
  explicit DriverError(const std::string& message, int status = 0) : std::runtime_error(message), status_(status) {}

  /// HIP and CUDA give this the same number.
  bool is_bad_address() const { return status_ == 700; }

 private:
  int status_;
};

/// The few calls that the checker needs of a GPU's runtime. Each has finished when it returns, or throws DriverError.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Such as "NVIDIA H100 80GB HBM3".
  virtual std::string device_name() = 0;
  /// Aligned to 256 bytes.
  virtual void* allocate(std::size_t size) = 0;
  virtual void release(void* pointer) = 0;
  virtual void upload(void* to, const void* from, std::size_t size) = 0;
  virtual void download(void* to, const void* from, std::size_t size) = 0;
  virtual void fill(void* to, uint8_t byte, std::size_t size) = 0;
  /// Waits for the work of every stream.
  virtual void synchronize() = 0;
};

/// Loads the CUDA driver and takes the first GPU. Throws CannotCheck, saying which of the two is missing.
std::unique_ptr<Driver> open_cuda_driver();

}  // namespace mxv::worker
