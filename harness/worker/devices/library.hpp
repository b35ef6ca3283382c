#pragma once

#include <dlfcn.h>

#include <string>

#include "support/cannot_check.hpp"

namespace mxv::worker {

/// The function `name` of a loaded library, or of any global one for RTLD_DEFAULT. Throws CannotCheck.
template <class Function>
Function* require_function(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) throw CannotCheck(std::string("the GPU runtime has no function ") + name);
  return reinterpret_cast<Function*>(address);
}

/// The same, with the type that a header declares.
#define MXV_FUNCTION_OF(library, name) ::mxv::worker::require_function<decltype(name)>(library, #name)

}  // namespace mxv::worker
