#pragma once

#include <stdexcept>

namespace mxv {

/// Something that checking needs is missing: a device, a compiler, an entry point. It is never the kernel's failure.
class CannotCheck : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace mxv
