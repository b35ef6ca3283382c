#pragma once

#include <stdexcept>

namespace mxv {

/// Bad usage or unreadable input. The message names the cause; the command line exits with 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace mxv
